"""The sums from which measurements follow. Those of an image's windows add up to the whole's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.moments import TALLIES, add_coordinate_moments, add_value_totals

_NO_VALUES = np.array([0, 0, 0, np.inf, -np.inf])
_LOWER = np.tril_indices(4, -1)
_CHUNK = 1 << 20  # pixels that are held as float64 at a time


@dataclass(frozen=True, eq=False)
class LabelTotals:
    """One row per non-zero label, ascending.

    `moments` holds Σ p·pᵀ for p = (1, z, y, x) in pixels, with z = 0 in 2D. `values` holds the
    count, sum, sum of squares, minimum and maximum of each named image.
    """

    labels: Array
    moments: Array
    values: Mapping[str, Array]

    @classmethod
    def of(cls, labels: Array, images: Mapping[str, Array], origin: Sequence[int] = ()) -> Self:
        """Sum up one frame, or a window that starts at `origin`."""
        numbers, rows = dense_rows(labels)
        moments = np.zeros((len(numbers), 4, 4))
        start = np.array([0, 0, 0, *origin][-3:], float)
        add_coordinate_moments(rows.reshape((1, *labels.shape)[-3:]), start, moments)
        moments[:, *_LOWER] = moments[:, *_LOWER[::-1]]
        counts = moments[:, 0, 0]
        present = (counts > 0) & (numbers != 0)
        values = {
            name: _value_totals(rows.ravel(), image.reshape(-1), counts)[present]
            for name, image in images.items()
        }
        return cls(numbers[present], moments[present], values)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Add up the totals of windows that do not overlap. Label 0 is left out."""
        if len(parts) == 1 and (np.diff(parts[0].labels, prepend=0) > 0).all():
            return parts[0]
        numbers, rows = np.unique(np.concatenate([p.labels for p in parts]), return_inverse=True)
        moments = np.zeros((len(numbers), 4, 4))
        np.add.at(moments, rows, np.concatenate([part.moments for part in parts]))
        values = {}
        for name in parts[0].values:
            listed = np.concatenate([part.values[name] for part in parts])
            values[name] = totals = np.tile(_NO_VALUES, (len(numbers), 1))
            np.add.at(totals[:, :3], rows, listed[:, :3])
            np.minimum.at(totals[:, 3], rows, listed[:, 3])
            np.maximum.at(totals[:, 4], rows, listed[:, 4])
        kept = numbers != 0  # joining tiles may drop an object
        return cls(numbers[kept], moments[kept], {name: v[kept] for name, v in values.items()})


def dense_rows(labels: Array) -> tuple[Array, Array]:
    """Return a list of labels and each pixel's place in it, without a row for each unused id."""
    largest = int(labels.max())
    if largest < max(labels.size // 16, 256):
        return np.arange(largest + 1), np.array(labels, np.uint32, order="C")
    numbers, rows = np.unique(labels, return_inverse=True)
    return numbers.astype(np.int64), np.array(rows, np.uint32, order="C")


def _value_totals(rows: Array, values: Array, counts: Array) -> Array:
    sums, others = np.zeros((len(counts), TALLIES, 2)), np.zeros((len(counts), 3))
    others[:, :2] = np.inf, -np.inf
    is_usual = values.dtype.isnative and values.dtype.char in "BHhf"
    for start in range(0, len(rows), _CHUNK):
        part = values[start : start + _CHUNK]
        add_value_totals(
            rows[start : start + _CHUNK], part if is_usual else part.astype(float), sums, others
        )
    return np.column_stack([counts - others[:, 2], sums.sum(axis=1), others[:, :2]])
