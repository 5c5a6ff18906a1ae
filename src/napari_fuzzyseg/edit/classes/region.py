"""`Region`: an island of a class or all of it, and what lies around it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import ndimage as ndi
from skimage.segmentation import flood

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, box_of
from napari_fuzzyseg.errors import InputError

_ENCLOSING = 0.9  # of a region's outline
_STEP_PRECISION = 8  # distances are whole eighths of the finest pixel
_BACKGROUND_AT_BORDER = 0.25  # the least share of the border at which class 1 is the background


@dataclass(frozen=True, eq=False)
class Region:
    """The pixels `inside` a window of the canvas, which has a margin around them."""

    canvas: Canvas
    number: int
    window: Window
    inside: Mask

    @classmethod
    def at(cls, canvas: Canvas, click: Array, *, whole_class: bool, margin: float = 1) -> Self:
        """Return the island under a click, in which pixels may touch by a corner, or its class."""
        if not (number := int(canvas.labels[tuple(click)])):
            raise InputError(f"There is no class at {canvas.name(click)}. Click on a label.")
        inside = canvas.labels == number
        if not whole_class:
            inside = flood(inside.view(np.uint8), tuple(click))
        window = canvas.grown(box_of(inside), margin)
        return cls(canvas, number, window, inside[window])

    @property
    def labels(self) -> Array:
        return self.canvas.labels[self.window]

    @cached_property
    def usable(self) -> Mask:
        return usable_in(self.canvas, self.window)

    @cached_property
    def holes(self) -> Mask:
        return holes_in(self.inside)

    def yielding(self) -> Mask:
        """Return where it may grow: over 0, the background, and a class that it lies within."""
        around = self.labels[_rim(self.inside) & ~self.holes & self.usable]
        numbers, lengths = np.unique(around, return_counts=True)
        enclosing = numbers[lengths >= _ENCLOSING * len(around)].tolist()
        found = self.labels == 0
        for number in {_background(self.canvas), *enclosing}:
            found |= self.labels == number
        return np.asarray(found & self.usable)

    def heirs(self, lost: Mask) -> Array:
        """Return the nearest label around the region, for each pixel that it loses."""
        rim = _rim(self.inside) & self.usable
        around = self.labels[rim]
        if not len(around):
            raise InputError(
                f"Nothing borders on this part of class {self.number} that could take its place. "
                "Paint over it instead."
            )
        if (around == around[0]).all():
            return np.full(np.count_nonzero(lost), around[0])
        return np.asarray(_nearest_labels(self.labels, rim, self.canvas.steps)[lost])


def usable_in(canvas: Canvas, window: Window) -> Mask:
    """Return the pixels that may get a class: not those that are 0 for being outside the mask."""
    labels, valid = canvas.labels[window], canvas.image.frame(canvas.index, window).valid
    return np.ones(labels.shape, bool) if valid is None else valid | (labels != 0)


def holes_in(mask: Mask) -> Mask:
    """Return what a mask cuts off from the border. A volume of one slice counts as a plane."""
    pieces, count = ndi.label(~mask)
    is_hole = np.arange(count + 1) > 0
    for axis in np.flatnonzero(np.array(mask.shape) > 1):
        is_hole[pieces.take([0, -1], axis)] = False
    return np.asarray(is_hole[pieces])


def _nearest_labels(labels: Array, sources: Mask, steps: Array) -> Array:
    """Return the label of each pixel's nearest source, by the city-block distance transform.

    It takes two sweeps along each axis, over keys that hold the
    distance and then the label's rank.
    """
    numbers, ranks = np.unique(labels[sources], return_inverse=True)
    costs = np.rint(steps * _STEP_PRECISION).astype(int) * len(numbers)
    far = int(costs @ labels.shape)
    keys = np.full(labels.shape, far, np.min_scalar_type(2 * far))
    keys[sources] = ranks
    for cost in costs[::-1].tolist():
        keys = np.ascontiguousarray(np.moveaxis(keys, -1, 0))  # so that each plane is contiguous
        for planes in (keys, keys[::-1]):
            for previous, plane in pairwise(planes):
                np.minimum(plane, previous + cost, out=plane)
    return np.asarray(numbers[keys % len(numbers)])


def _rim(mask: Mask) -> Mask:
    """Return the pixels that share a face with a mask."""
    grown = mask.copy()
    for axis in range(mask.ndim):
        source, target = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown & ~mask


def _background(canvas: Canvas) -> int:
    """Return 0 if the labels use it so. Otherwise 1, unless another class fills the border."""
    labels = canvas.labels
    if canvas.image.mask is None and not labels.all():
        return 0
    border = np.r_[labels[..., [0, -1]].ravel(), labels[..., [0, -1], :].ravel()]
    if np.count_nonzero(border == 1) >= _BACKGROUND_AT_BORDER * np.count_nonzero(border):
        return 1
    numbers, lengths = np.unique(border[border != 0], return_counts=True)
    return int(numbers[lengths.argmax()])
