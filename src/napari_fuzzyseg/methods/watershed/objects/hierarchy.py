"""Basins whose boundaries have a strength, which any value of `split` cuts into objects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask, label_dtype
from napari_fuzzyseg.kernels.objects import connected_groups
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.watershed import number_in_order
from napari_fuzzyseg.methods.watershed.objects.graph import pair_codes
from napari_fuzzyseg.methods.watershed.objects.measuring import find_contacts

NEUTRAL_SPLIT = 0.5

_BARELY_SPURIOUS = 0.499


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Basins 1..n, and the strength of the boundary between each `first` and `second`."""

    basins: Array
    n_basins: int
    first: Array
    second: Array
    strength: Array

    def groups(self, split: float) -> Array:
        """Return the object of each basin. A `split` of 0 joins all that touch, and 1 none."""
        weak = (self.strength < 1 - split) | (split <= 0)
        return connected_groups(self.n_basins + 1, self.first[weak], self.second[weak])

    def objects(self) -> Array:
        """Return the labels at the neutral split."""
        return relabel(self.basins, self.groups(NEUTRAL_SPLIT))

    def redrawn(self, basins: Array) -> tuple[Self, Floats]:
        """Move to another drawing of some of the basins, which is renumbered in place.

        Also returns an image of the strengths, on the pixels beside each boundary. Basins that
        touch only in the new drawing keep the relation that they have at the neutral split.
        """
        numbers = number_in_order(basins.reshape(-1), self.n_basins)
        n_drawn, hidden = int(numbers.max()), numbers < 0
        numbers[hidden] = n_drawn + 1 + np.arange(np.count_nonzero(hidden))
        group = self.groups(NEUTRAL_SPLIT)[numbers.argsort()]
        contacts = find_contacts(basins)
        known, met = (
            pair_codes(numbers[self.first], numbers[self.second]),
            pair_codes(*basins.take(contacts)),
        )
        codes, rows = np.unique(np.append(known, met), return_inverse=True)
        first, second = codes >> 32, codes & 0xFFFFFFFF
        strength = np.where(group[first] == group[second], _BARELY_SPURIOUS, 1.0)
        strength[rows[: len(known)]] = self.strength
        # A basin that is not drawn still holds its own object together, and no other.
        real = (second <= n_drawn) | (group[first] == group[second])
        image = np.zeros(basins.shape, np.float32)
        for side in contacts:
            np.maximum.at(image.reshape(-1), side, strength[rows[len(known) :]].astype(np.float32))
        basins = as_labels(basins, n_drawn)
        return type(self)(basins, self.n_basins, first[real], second[real], strength[real]), image


def as_labels(numbers: Array, largest: int) -> Array:
    """Return numbers in the narrowest of uint16 and uint32."""
    return numbers.astype(np.promote_types(label_dtype(largest), np.uint16))


def relabel(labels: Array, numbers: Array) -> Array:
    """Return `numbers[labels]` as labels."""
    table = as_labels(numbers, numbers.max())
    flat, out = labels.reshape(-1), np.empty(labels.size, table.dtype)
    map_chunks(lambda a, b: table.take(flat[a:b], out=out[a:b], mode="clip"), labels.size)
    return out.reshape(labels.shape)


def only(labels: Array, kept: Mask) -> Array:
    """Return the labels that are kept, numbered 1..n in the same order."""
    kept = kept & (np.arange(len(kept)) > 0)
    return relabel(labels, np.cumsum(kept) * kept)
