"""The grid on which strokes grow: the box around the mask, in blocks of pixels if it is large."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Window
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.interpolation import enlarged_rows

_MOST_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class BlockGrid:
    """Cells of `steps` pixels, which fill `box`."""

    box: Window
    steps: tuple[int, ...]

    @classmethod
    def over(cls, frame: Frame) -> Self:
        """Choose the finest cells that are few enough, as near to cubes as they can be."""
        box = bounding_box(frame)
        lengths, steps = np.array([part.stop - part.start for part in box]), np.ones(len(box), int)
        while (counts := -(-lengths // steps)).prod() > _MOST_CELLS:
            widths = np.where(counts > 1, (steps + 1) * frame.spacing, np.inf)
            steps += widths == widths.min()
        return cls(box, tuple(steps.tolist()))

    def shrink(self, frame: Frame) -> Frame:
        """Return the mean of the valid pixels in each cell."""
        frame = replace(frame, scribbles=None).crop(self.box)
        valid = None if frame.valid is None or frame.valid.all() else frame.valid
        if max(self.steps) == 1:
            return replace(frame, valid=valid)
        if valid is None:
            widths = [
                _sums(np.ones(n), (step,)) for n, step in zip(frame.shape, self.steps, strict=True)
            ]
            pixels, counts = frame.pixels, math.prod(np.ix_(*widths), start=np.ones(1))
        else:
            pixels, counts = np.where(valid[..., None], frame.pixels, 0), _sums(valid, self.steps)
        return replace(
            frame,
            pixels=_sums(pixels, self.steps) / counts.clip(1)[..., None],
            valid=None if counts.all() else counts > 0,
            spacing=tuple(np.multiply(frame.spacing, self.steps).tolist()),
        )

    def cells_at(self, positions: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
        """Return the indices of the cells that hold these flat positions in a frame."""
        axes = zip(np.unravel_index(positions, shape), self.box, self.steps, strict=True)
        return tuple((index - part.start) // step for index, part, step in axes)

    def enlarge(self, planes: Floats, start: int, stop: int) -> Floats:
        """Interpolate planes of cells linearly, at a range of the box's pixels."""
        if max(self.steps) == 1:
            return planes.reshape(len(planes), -1)[:, start:stop].copy()
        shape = [part.stop - part.start for part in self.box]
        return enlarged_rows(planes, self.steps, shape, start, stop)


def bounding_box(frame: Frame) -> Window:
    """Return the smallest window that holds all the valid pixels."""
    box, valid = [slice(0, length) for length in frame.shape], frame.valid
    if valid is not None:
        for axis in range(valid.ndim):
            others = tuple(other for other in range(valid.ndim) if other != axis)
            held = np.flatnonzero(valid[tuple(box)].any(axis=others))
            box[axis] = slice(int(held[0]), int(held[-1]) + 1)
    return tuple(box)


def _sums(array: Array, steps: tuple[int, ...]) -> Array:
    """Add up blocks along the first axes. The last block of each may be short."""
    for axis, step in enumerate(steps):
        before = (slice(None),) * axis
        totals = array[*before, ::step].astype(np.result_type(array.dtype, np.float32))
        for offset in range(1, step):
            part = array[*before, offset::step]
            totals[*before, : part.shape[axis]] += part
        array = totals
    return array
