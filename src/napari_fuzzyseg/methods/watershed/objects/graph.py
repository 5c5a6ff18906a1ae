"""Regions and the boundaries between them, described by numbers that add up when they merge."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csgraph

from napari_fuzzyseg.arrays import Array

_PIXEL_VARIANCE = 1 / 12
# An ellipsoid's volume over the root of its covariance's determinant, by number of dimensions.
_ELLIPSOID_VOLUMES = (1, math.sqrt(12), 4 * math.pi, 4 / 3 * math.pi * 5**1.5)


@dataclass(frozen=True, eq=False)
class Regions:
    """One row per label, the background included. `radius` is that of the largest ball inside."""

    totals: Array
    radius: Array
    n_dimensions: int

    @property
    def volume(self) -> Array:
        return self.totals[:, 0]

    @property
    def height(self) -> Array:
        """The mean height, in which the middle counts most."""
        return self.totals[:, 11] / self.totals[:, 10]

    @property
    def ellipsoid_volume(self) -> Array:
        """That of the ellipsoid with the same moments. It exceeds the volume of any other shape."""
        z, y, x, zz, zy, zx, yy, yx, xx = self.totals[:, 1:10].T / self.volume
        zz, yy, xx = (m - mean * mean + _PIXEL_VARIANCE for m, mean in ((zz, z), (yy, y), (xx, x)))
        zy, zx, yx = zy - z * y, zx - z * x, yx - y * x
        determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
        determinant /= _PIXEL_VARIANCE ** (3 - self.n_dimensions)
        return _ELLIPSOID_VOLUMES[self.n_dimensions] * np.sqrt(determinant)

    def __len__(self) -> int:
        return len(self.radius)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.totals[rows], self.radius[rows], self.n_dimensions)

    def __add__(self, other: Self) -> Self:
        radius = np.maximum(self.radius, other.radius)
        return type(self)(self.totals + other.totals, radius, self.n_dimensions)

    def pooled(self, groups: Array) -> Self:
        """Return the unions of the regions that have the same group number."""
        totals = np.stack([np.bincount(groups, column) for column in self.totals.T], axis=1)
        return type(self)(totals, greatest(groups, self.radius, len(totals)), self.n_dimensions)


@dataclass(frozen=True, eq=False)
class Boundaries:
    """One entry per pair of touching regions.

    `neck` is the greatest distance from the background along the boundary; `weight` and `weighted`
    are the sums of distance and of distance·height. `ends` counts its pixels on the outline, and
    `cover` sums the foreground's share of their surroundings.
    """

    first: Array
    second: Array
    neck: Array
    weight: Array
    weighted: Array
    ends: Array
    cover: Array

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def pooled(self, groups: Array) -> tuple[Self, Array]:
        """Return the boundaries between groups of regions, and which one each entry is now part of.

        Entries inside a group must have been removed.
        """
        a, b = groups[self.first].astype(np.int64), groups[self.second].astype(np.int64)
        pairs, part_of = np.unique(np.minimum(a, b) << 32 | np.maximum(a, b), return_inverse=True)
        neck = greatest(part_of, self.neck, len(pairs))
        sums = (
            np.bincount(part_of, values)
            for values in (self.weight, self.weighted, self.ends, self.cover)
        )
        return type(self)(pairs >> 32, pairs & 0xFFFFFFFF, neck, *sums), part_of


def connected_groups(count: int, first: Array, second: Array) -> Array:
    """Number the groups that links join `count` nodes into, in the order of their first nodes."""
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def greatest(groups: Array, values: Array, count: int) -> Array:
    """Return the greatest of each group's values, and at least 0."""
    result = np.zeros(count, values.dtype)
    np.maximum.at(result, groups, values)
    return result
