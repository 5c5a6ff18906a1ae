"""How many pixels each label of one image shares with each label of another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask

_MOST_BINS = 1 << 22
_SAME_OBJECT_IOU = 0.5  # above a half, an object can have only one partner


@dataclass(frozen=True, eq=False)
class Overlap:
    """The pairs of labels that occur, so that memory does not grow with objects squared.

    `rows` and `columns` index the ascending values `first` and `second`.
    """

    first: Array
    second: Array
    rows: Array
    columns: Array
    counts: Array

    @classmethod
    def of(cls, first: Array, second: Array) -> Self:
        """Count two equally shaped arrays of non-negative integers below 2³¹."""
        width = int(second.max(initial=0)) + 1
        starts = _run_starts(first, second)
        lengths = np.diff(starts, append=first.size)
        keys = first.ravel()[starts].astype(np.int64) * width + second.ravel()[starts]
        if (int(first.max(initial=0)) + 1) * width <= _MOST_BINS:
            bins = np.bincount(keys, lengths)
            pairs = np.flatnonzero(bins)
            counts = bins[pairs].astype(np.int64)
        else:
            pairs, places = np.unique(keys, return_inverse=True)
            counts = np.bincount(places, lengths).astype(np.int64)
        first_values, rows = np.unique(pairs // width, return_inverse=True)
        second_values, columns = np.unique(pairs % width, return_inverse=True)
        return cls(first_values, second_values, rows, columns, counts)

    def table(self) -> Array:
        """Return the counts as a dense (first, second) table."""
        table = np.zeros((len(self.first), len(self.second)), np.int64)
        table[self.rows, self.columns] = self.counts
        return table

    def sizes(self) -> tuple[dict[int, float], ...]:
        """Return the number of pixels of each label in the first image, and in the second."""
        return tuple(
            dict(zip(values.tolist(), np.bincount(places, self.counts).tolist(), strict=True))
            for values, places in ((self.first, self.rows), (self.second, self.columns))
        )

    def dice(self) -> Array:
        """Return the Dice coefficient of every pair as a dense table."""
        table = self.table()
        return 2 * table / np.add.outer(table.sum(axis=1), table.sum(axis=0))

    def same_objects(self) -> tuple[Array, Array]:
        """Return the non-zero labels that are one object in both images, pair by pair."""
        areas = np.bincount(self.rows, self.counts)[self.rows]
        areas += np.bincount(self.columns, self.counts)[self.columns]
        first, second = self.first[self.rows], self.second[self.columns]
        same = (self.counts > _SAME_OBJECT_IOU * (areas - self.counts)) & (first > 0) & (second > 0)
        return first[same], second[same]


def values_in(labels: Array) -> Array:
    """Return the non-zero values of a label image, ascending."""
    if labels.max(initial=0) < _MOST_BINS:
        return np.flatnonzero(np.bincount(labels.ravel()[_run_starts(labels)])[1:]) + 1
    return np.unique(labels[labels > 0])


def _run_starts(*images: Array) -> Array:
    """Return where any of the flattened images changes. Labels have far fewer runs than pixels."""
    changes = np.zeros(images[0].size, bool)
    changes[:1] = True
    for flat in map(np.ravel, images):
        changes[1:] |= flat[1:] != flat[:-1]
    return np.flatnonzero(changes)


def within(array: Array, where: Mask | None) -> Array:
    """Return the selected pixels in a row; with None, all of them."""
    return array.ravel() if where is None else array[where]
