"""The seeds of a frame, numbered 1..n for the work, and their size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy
import skimage

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import dilate, distance_inside
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_LARGEST_NUMBER = np.iinfo(np.uint32).max
_LEAST_RADIUS = 2.5  # pixels; smaller seeds are points, which say nothing of the nuclei's size
_MOST_CLASSES, _MOST_PIECES = 4, 2  # the latter of a seed, on average
_RADII_APART = 5.0  # the distance that is then assumed between neighbours


@dataclass(frozen=True, eq=False)
class Seeds:
    """`labels` are indices into `numbers`, which starts with 0 and ascends."""

    labels: Array
    numbers: Array

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Take those of a frame that has some."""
        assert frame.seeds is not None
        inside = frame.seeds > 0
        values = frame.seeds[inside]
        numbers = np.unique(values)
        if numbers[-1] > _LARGEST_NUMBER:
            raise InputError(f"The seeds' numbers exceed {_LARGEST_NUMBER:,}. Number them from 1.")
        labels = np.zeros(frame.shape, np.int32)
        labels[inside] = numbers.searchsorted(values) + 1
        return cls(labels, np.insert(numbers.astype(np.promote_types(values.dtype, "u2")), 0, 0))

    @cached_property
    def inside(self) -> Mask:
        return self.labels > 0

    @cached_property
    def pixels(self) -> tuple[Array, Array]:
        """The coordinates of their pixels as (axis, pixel), and the label of each."""
        flat = np.flatnonzero(self.inside)
        return np.array(np.unravel_index(flat, self.labels.shape)), self.labels.take(flat)

    def means(self, values: Array) -> Array:
        """Return each seed's mean of values that are given for its `pixels`."""
        labels, count = self.pixels[1], len(self.numbers)
        sizes = np.bincount(labels, minlength=count)
        return (np.bincount(labels, values, count) / sizes.clip(1))[1:]

    @cached_property
    def centres(self) -> Array:
        """As (seed, axis)."""
        return np.column_stack([self.means(along) for along in self.pixels[0]])

    def on_grid(self, grid: Grid) -> Self:
        """Return them at the points of a grid. One that falls between those gets the nearest."""
        if not grid.is_coarse:
            return self
        labels = grid.sample(self.labels)
        lost = np.flatnonzero(np.bincount(labels.ravel(), minlength=len(self.numbers))[1:] == 0)
        if len(lost):
            places = enumerate(self.centres[lost].T)
            labels[tuple(grid.nearest_points(axis, at) for axis, at in places)] = lost + 1
        return type(self)(labels, self.numbers)

    def within(self, picture: Picture, distance: float) -> Mask:
        """Tell which pixels are at most so far from a seed."""
        return distance_inside(~self.inside, distance + 1, picture.spacing) <= distance

    def widened(self, picture: Picture, width: float) -> Array:
        """Return the labels with a ring around each. Where two meet, the higher label wins."""
        rings = dilate(self.labels.astype(np.float32), picture.radii(max(width, 1)))
        return np.where(self.inside, self.labels, rings.astype(np.int32))


def plane_axes(frame: Frame) -> list[int]:
    """Return the two axes that are sampled most finely. Of equals, the last."""
    order = sorted(
        range(len(frame.shape)), key=lambda a: (frame.full_shape[a] == 1, frame.spacing[a], -a)
    )
    return sorted(order[:2])


def typical_radius(frames: Sequence[Frame], seeds: Sequence[Seeds]) -> float:
    """Return the median radius of the discs with the seeds' moments, in the finest pixels."""
    radii, gaps = [], []
    _check_numbered(seeds)
    for frame, own in zip(frames, seeds, strict=True):
        steps, at = np.divide(frame.spacing, min(frame.spacing)), own.pixels[0]
        spreads = [
            (own.means(at[axis] ** 2) - own.centres[:, axis] ** 2) * steps[axis] ** 2
            for axis in plane_axes(frame)
        ]
        radii.append(np.sqrt(2 * np.sum(spreads, axis=0).clip(0)))
        gaps.append(
            scipy.spatial.KDTree(own.centres * steps).query(own.centres * steps, [2])[0][:, 0]
        )
    radius, gap = (float(np.median(np.concatenate(each))) for each in (radii, gaps))
    if radius < _LEAST_RADIUS and np.isfinite(gap):
        radius = max(radius, min(gap / _RADII_APART, 4 * _LEAST_RADIUS))
    return max(radius, _LEAST_RADIUS)


def _check_numbered(seeds: Sequence[Seeds]) -> None:
    """Refuse classes, and a mask that was too large to be numbered."""
    for own in seeds:
        if (n_numbers := len(own.numbers) - 1) > _MOST_CLASSES:
            continue
        if (count := skimage.measure.label(own.labels).max()) > _MOST_PIECES * n_numbers:
            raise InputError(
                f"The seeds are {count} separate objects that share {n_numbers} number(s), as in "
                "classes or a mask. Number them first: Touching objects (WatershedFCM) takes a "
                "mask or a class as its image."
            )
