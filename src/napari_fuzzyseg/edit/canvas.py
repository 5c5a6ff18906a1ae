"""`Canvas`: the frame that a gesture acts on, with its labels as they are now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image

Point = Sequence[float]
"""An index along each axis of the labels."""


@dataclass(frozen=True, eq=False)
class Canvas:
    """One frame of an image and its labels. It lasts for one gesture, so it cannot go stale.

    The `lifted` object, if there is one, is seen as background.
    """

    image: Image
    all_labels: Any
    index: int
    lifted: int = 0

    @classmethod
    def under(
        cls, image: Image, labels: Any, points: Sequence[Point], *, may_leave: bool = False
    ) -> tuple[Self, Array]:
        """Return the frame of some points, and their pixels in it as (point, spatial axis).

        A drag `may_leave` the image, and a click may not.
        """
        pixels = _rounded(points, image)
        outside = ((pixels < 0) | (pixels >= image.label_shape)).any(axis=1)
        if outside.any() and not may_leave:
            raise InputError(
                f"The point {tuple(pixels[outside][0].tolist())} is outside the image, whose "
                f"labels have the shape {image.label_shape}. Click inside it."
            )
        axis = image.label_frame_axis
        if axis is None:
            return cls(image, labels, 0), pixels
        index, *others = np.unique(pixels[:, axis]).tolist()
        if others or not 0 <= index < image.n_frames:
            raise InputError(
                f"The points lie in the frames {[index, *others]}, but a gesture acts on one of "
                f"the frames 0 to {image.n_frames - 1}. Give them all the same."
            )
        return cls(image, labels, index), np.delete(pixels, axis, axis=1)

    @cached_property
    def labels(self) -> Array:
        """The labels of this frame, which are never written to."""
        labels = np.asarray(self.all_labels[self.image.label_key(self.index, self.whole)])
        return labels * (labels != self.lifted) if self.lifted else labels

    @property
    def whole(self) -> Window:
        return tuple(slice(0, length) for length in self.image.spatial_shape)

    @cached_property
    def steps(self) -> Array:
        """The pixel size along each spatial axis, in units of the finest."""
        return np.divide(self.image.spacing, min(self.image.spacing))

    def number_at(self, pixel: Array) -> int:
        """Return the object under a click, and refuse a click on the background."""
        if number := int(self.labels[tuple(pixel)]):
            return number
        raise InputError(f"There is no object at {self.name(pixel)}. Click on an object.")

    def name(self, pixel: Array) -> str:
        """Return a pixel as the user gave it."""
        return str(self.image.label_key(self.index, pixel.tolist()))

    def free_number(self) -> int:
        """Return a number that no frame uses: the next, or a gap if the type has no next."""
        largest = max(int(np.max(self.all_labels)), 0)
        if largest < np.iinfo(self.labels.dtype).max:
            return largest + 1
        used = np.unique(self.all_labels)
        used = used[used > 0]
        gaps = np.flatnonzero(used != np.arange(1, len(used) + 1))
        return int(gaps[0]) + 1 if len(gaps) else largest + 1

    def window_of(self, numbers: Sequence[int], margin: float = 0) -> Window:
        """Return the box around some objects, all their pieces included."""
        found = np.zeros(self.labels.shape, bool)
        for number in numbers:
            found |= self.labels == number
        return self.grown(box_of(found), margin)

    def grown(self, window: Window, margin: float) -> Window:
        """Return a window with a margin, in units of the finest pixel, as far as the frame goes."""
        reach = np.ceil(margin / self.steps).astype(int).tolist()
        return tuple(
            slice(max(part.start - extra, 0), min(part.stop + extra, length))
            for part, extra, length in zip(window, reach, self.labels.shape, strict=True)
        )

    def around(self, pixels: Array, margin: float) -> Window:
        """Return the box of some pixels, given as (pixel, axis), with a margin."""
        first, last = np.clip(
            [pixels.min(axis=0), pixels.max(axis=0)], 0, np.subtract(self.labels.shape, 1)
        ).astype(int)
        return self.grown(tuple(map(slice, first.tolist(), (last + 1).tolist())), margin)

    def values(self, window: Window) -> Array:
        """Return a window of the image as (*spatial, channel), with NaN where it is not valid."""
        frame = self.image.frame(self.index, window)
        # scipy's filters take no half floats.
        pixels = frame.pixels.astype("f4") if frame.pixels.dtype.char == "e" else frame.pixels
        if frame.valid is None:
            return pixels
        return np.where(frame.valid[..., np.newaxis], pixels, np.float32(np.nan))

    def free(self, window: Window) -> Mask:
        """Return the pixels of a window that a new object may take: valid, and in no other."""
        valid, unlabelled = self.image.frame(self.index, window).valid, self.labels[window] == 0
        return np.asarray(unlabelled if valid is None else unlabelled & valid)

    def change(self, window: Window, where: Mask, numbers: Any) -> Change:
        """Return the change that gives pixels of a window one number, or a number each."""
        pixels = [at + part.start for at, part in zip(np.nonzero(where), window, strict=True)]
        indices = self.image.label_key(self.index, pixels)
        return Change.of(self.image.label_shape, indices, self.labels[window][where], numbers)


def box_of(mask: Mask) -> Window:
    """Return the bounding box of a mask that is not empty."""
    box: list[slice] = []
    for _ in range(mask.ndim):
        filled = np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1))
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
        mask = np.asarray(mask[box[-1]].any(axis=0))
    return tuple(box)


def corner(window: Window) -> Array:
    """Return the first pixel of a window."""
    return np.array([part.start for part in window])


def placed(box: Window, window: Window) -> Window:
    """Return a box within a window as a window of the frame."""
    starts = corner(window).tolist()
    return tuple(slice(at + n.start, at + n.stop) for at, n in zip(starts, box, strict=True))


def _rounded(points: Sequence[Point], image: Image) -> Array:
    axes = image.label_axes
    try:
        values = np.array(points, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or values.shape[1] != len(axes) or not (np.abs(values) < 2**31).all():
        raise InputError(
            f"A point needs an index along each of the axes {axes}, such as "
            f"{(0,) * len(axes)}, but the points are {points!r:.80}."
        )
    return np.rint(values).astype(np.intp)
