"""`Change`: which pixels get which numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype

_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class Change:
    """The pixels that a gesture alters, by their flat `positions` in labels of `shape`.

    `before` and `after` hold the number of each. All three have the narrowest type that serves.
    """

    shape: tuple[int, ...]
    positions: Array
    before: Array
    after: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], indices: tuple[Any, ...], before: Any, after: Any) -> Self:
        """Take an index array per axis, and numbers for each pixel or for all."""
        positions, before, after = np.broadcast_arrays(
            np.ravel_multi_index(indices, shape), before, after
        )
        differs = before != after
        positions = positions[differs].astype(label_dtype(math.prod(shape)))
        return cls(tuple(shape), positions, _narrow(before[differs]), _narrow(after[differs]))

    @classmethod
    def joined(cls, shape: tuple[int, ...], parts: Sequence[Self]) -> Self:
        """Make one of any number of changes to different pixels."""
        positions, before, after = (
            np.concatenate([np.empty(0, int), *(getattr(part, name) for part in parts)], dtype=int)
            for name in ("positions", "before", "after")
        )
        return cls.of(shape, np.unravel_index(positions, shape), before, after)

    @property
    def indices(self) -> tuple[Array, ...]:
        """The pixels as an index array per axis."""
        return np.unravel_index(self.positions, self.shape)

    @property
    def old_numbers(self) -> list[int]:
        """The objects that lose pixels."""
        return _object_numbers(self.before)

    @property
    def new_numbers(self) -> list[int]:
        """The objects that gain pixels."""
        return _object_numbers(self.after)

    def is_in(self, labels: Array) -> bool:
        """Tell whether labels have its new numbers, by an even sample of its pixels."""
        if labels.shape != self.shape:
            return False
        sample = slice(None, None, len(self.positions) // _SAMPLE + 1)
        found = labels[np.unravel_index(self.positions[sample], self.shape)]
        return np.array_equal(found, self.after[sample])

    def reversed(self) -> Self:
        """Return the change that undoes this one."""
        return replace(self, before=self.after, after=self.before)

    def widened(self, labels: Any) -> Any:
        """Return the labels themselves, or a wider copy if their type cannot hold the numbers."""
        largest = int(self.after.max(initial=0))
        if largest <= np.iinfo(labels.dtype).max:
            return labels
        return np.asarray(labels).astype(np.promote_types(labels.dtype, label_dtype(largest)))


def _narrow(numbers: Array) -> Array:
    if numbers.min(initial=0) < 0:
        return numbers
    return numbers.astype(label_dtype(numbers.max(initial=0)))


def _object_numbers(numbers: Array) -> list[int]:
    return [number for number in np.unique(numbers).tolist() if number]
