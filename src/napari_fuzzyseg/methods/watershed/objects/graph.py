"""Regions and the boundaries between them, described by numbers that add up when they merge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.watershed.objects.shape import concavity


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
    def concavity(self) -> Array:
        return concavity(self.totals, self.n_dimensions)

    @property
    def texture(self) -> Array:
        """The root mean square of the fine detail."""
        return np.sqrt(self.totals[:, 12] / self.volume)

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

    `neck` is the greatest distance from the background along the boundary. `faces` counts its pairs
    of pixels, and `groove` sums how far they lie below their surroundings. `ends` counts those on
    the outline, and `cover` sums the foreground's share of their surroundings.
    """

    first: Array
    second: Array
    neck: Array
    faces: Array
    groove: Array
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
        codes = pair_codes(groups[self.first], groups[self.second])
        pairs, part_of = np.unique(codes, return_inverse=True)
        neck = greatest(part_of, self.neck, len(pairs))
        sums = (
            np.bincount(part_of, values)
            for values in (self.faces, self.groove, self.ends, self.cover)
        )
        return type(self)(pairs >> 32, pairs & 0xFFFFFFFF, neck, *sums), part_of


def pair_codes(a: Array, b: Array) -> Array:
    """Return one integer for each pair: the lower number in its upper 32 bits, then the higher."""
    return np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)


def greatest(groups: Array, values: Array, count: int) -> Array:
    """Return the greatest of each group's values, and at least 0."""
    result = np.zeros(count, values.dtype)
    np.maximum.at(result, groups, values)
    return result
