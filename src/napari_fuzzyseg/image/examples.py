"""Outlined example objects: which pixels make each one, and windows that show them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from skimage import measure

from napari_fuzzyseg.arrays import Array, Mask, Window

_FRAGMENT = 0.25  # of a piece nearby with the same number
_FEW_SLICES = 3
_STROKE_POINTS = 16


@dataclass(frozen=True, eq=False)
class Example:
    """One outlined object. `flat_axis` crosses its slices, if it was outlined on only a few."""

    box: Window
    inside: Mask
    flat_axis: int | None
    number: int
    """As painted. Several may share one."""


def split_examples(painting: Array | None, spacing: Sequence[float]) -> list[Example]:
    """Return each connected patch of one number, with the fragments beside it.

    So unnumbered blobs are separate examples. A patch that is only a closed line is filled.
    """
    if painting is None or not (
        painted := scipy.ndimage.find_objects((painting > 0).view(np.uint8))
    ):
        return []
    values = painting[painted[0]]
    patches = measure.label(values)
    boxes = scipy.ndimage.find_objects(patches)
    sizes = np.bincount(patches.ravel())[1:]
    numbers = np.zeros(len(boxes) + 1, values.dtype)
    numbers[patches] = values
    owners = np.arange(len(boxes) + 1)
    for index in np.argsort(-sizes, kind="stable") + 1:
        if owners[index] == index:
            box = boxes[index - 1]
            around = patches[grown(box, [(s.stop - s.start) // 2 for s in box], patches.shape)]
            near = np.unique(around[around > 0])
            small = sizes[near - 1] < _FRAGMENT * sizes[index - 1]
            owners[near[small & (numbers[near] == numbers[index]) & (owners[near] == near)]] = index
    patches, examples = owners[patches], []
    for index, box in enumerate(scipy.ndimage.find_objects(patches), 1):
        if box is not None:
            inside = patches[box] == index
            axis = _flat_axis(inside.shape, spacing)
            placed = shifted(box, [part.start for part in painted[0]])
            filled = _filled(inside, values[box] == 0, axis)
            examples.append(Example(placed, filled, axis, int(numbers[index])))
    return examples


def cropped(examples: Sequence[Example], window: Window) -> list[Example]:
    """Return the parts of examples that lie in a window, counted from its corner."""
    parts = []
    for example in examples:
        shared = tuple(
            slice(max(a.start, b.start), min(a.stop, b.stop))
            for a, b in zip(example.box, window, strict=True)
        )
        if all(part.start < part.stop for part in shared):
            inside = example.inside[shifted(shared, [-part.start for part in example.box])]
            box = shifted(shared, [-part.start for part in window])
            parts.append(replace(example, box=box, inside=inside))
    return [part for part in parts if part.inside.any()]


def grown(box: Window, margins: Iterable[int], shape: Sequence[int]) -> Window:
    """Return a box with a margin along each axis, as far as a shape has room."""
    return tuple(
        slice(max(part.start - margin, 0), min(part.stop + margin, end))
        for part, margin, end in zip(box, margins, shape, strict=True)
    )


def box_at(pixel: Iterable[int]) -> Window:
    return tuple(slice(at, at + 1) for at in pixel)


def shifted(box: Window, offsets: Iterable[int]) -> Window:
    return tuple(slice(s.start + by, s.stop + by) for s, by in zip(box, offsets, strict=True))


def size_of(box: Window) -> int:
    return math.prod(part.stop - part.start for part in box)


def contains(outer: Window, inner: Window) -> bool:
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def covering_windows(
    boxes: Iterable[Window],
    sides: Sequence[int],
    shape: Sequence[int],
    earlier: Sequence[Window] = (),
) -> list[Window]:
    """Return a window of at least `sides` around each box that no earlier window contains."""
    windows: list[Window] = []
    for box in boxes:
        if not any(contains(window, box) for window in (*earlier, *windows)):
            windows.append(tuple(map(_widened, box, sides, shape)))
    return windows


def stroke_points(strokes: Array | None) -> list[Window]:
    """Return a few pixels from all along the strokes, as boxes."""
    if strokes is None:
        return []
    pixels = np.flatnonzero(strokes)
    picks = pixels[np.linspace(0, len(pixels) - 1, _STROKE_POINTS).astype(int)]
    points = np.column_stack(np.unravel_index(picks, strokes.shape)).tolist()
    return list(map(box_at, points))


def _widened(part: slice, side: int, end: int) -> slice:
    side = min(max(side, part.stop - part.start), end)
    start = min(max((part.start + part.stop - side) // 2, 0), end - side)
    return slice(start, start + side)


def _flat_axis(shape: tuple[int, ...], spacing: Sequence[float]) -> int | None:
    if len(shape) == 2:
        return None
    axis, lengths = int(np.argmin(shape)), np.multiply(shape, spacing)
    is_thin = shape[axis] <= _FEW_SLICES and 2 * lengths[axis] < np.delete(lengths, axis).min()
    return axis if shape[axis] == 1 or is_thin else None


def _filled(inside: Mask, free: Mask, flat_axis: int | None) -> Mask:
    """Fill a patch, slice by slice, if it is mostly a line around a hole."""
    in_plane = scipy.ndimage.generate_binary_structure(inside.ndim, 1)
    if inside.ndim == 3:
        np.moveaxis(in_plane, flat_axis or 0, 0)[::2] = False
    holes = scipy.ndimage.binary_fill_holes(inside, in_plane) & free
    return inside | holes if 2 * np.count_nonzero(holes) > np.count_nonzero(inside) else inside
