"""Tells objects apart by a hash of their pixels, which is computed from run lengths."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array

FINGERPRINT_BITS = 48  # so that any reader of JSON keeps them exact


@dataclass(frozen=True, eq=False)
class Runs:
    """The stretches of one object along the last axis of a frame, as ranges of flat positions."""

    shape: tuple[int, ...]
    numbers: Array
    """Of the objects, ascending."""
    owners: Array
    """The place of each run's object in `numbers`."""
    starts: Array
    stops: Array

    @classmethod
    def of(cls, labels: Array) -> Self:
        flat = labels.reshape(-1)
        is_start = np.empty(flat.size, bool)
        np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
        is_start[:: labels.shape[-1]] = True
        starts = np.flatnonzero(is_start)
        stops, values = np.append(starts[1:], flat.size), flat[starts].astype(np.int64)
        in_object = values != 0
        numbers, owners = np.unique(values[in_object], return_inverse=True)
        return cls(labels.shape, numbers, owners, starts[in_object], stops[in_object])

    def fingerprints(self) -> dict[int, int]:
        """Return a hash of each object's pixels, by its number. Stored reviews depend on it."""
        sums = np.zeros(len(self.numbers), np.uint64)
        np.add.at(sums, self.owners, _scrambled(self.stops) - _scrambled(self.starts))
        hashes = sums >> np.uint64(64 - FINGERPRINT_BITS)
        return dict(zip(self.numbers.tolist(), hashes.tolist(), strict=True))

    def dense_labels(self) -> Array:
        """Return the labels with the objects numbered 1..n, as int32."""
        steps = np.zeros(np.prod(self.shape) + 1, np.int32)
        steps[self.starts] = self.owners + 1
        steps[self.stops] -= self.owners + 1
        return steps[:-1].cumsum(dtype=np.int32).reshape(self.shape)

    def boxes(self) -> tuple[Array, Array]:
        """Return where each bounding box starts and where it stops, as (object, axis)."""
        shape = len(self.shape), len(self.numbers)
        starts, stops = np.full(shape, max(self.shape)), np.zeros(shape, int)
        firsts, lasts = (np.unravel_index(at, self.shape) for at in (self.starts, self.stops - 1))
        for start, stop, first, last in zip(starts, stops, firsts, lasts, strict=True):
            np.minimum.at(start, self.owners, first)
            np.maximum.at(stop, self.owners, last + 1)
        return starts.T, stops.T

    def inner_points(self) -> Array:
        """Return a central pixel of each object: the middle of a run, nearest to the centroid."""
        middles = np.array(np.unravel_index((self.starts + self.stops - 1) // 2, self.shape))
        lengths = self.stops - self.starts
        sums = np.array([np.bincount(self.owners, lengths * along) for along in middles])
        centroids = sums / np.bincount(self.owners, lengths)
        distances = ((middles - centroids[:, self.owners]) ** 2).sum(axis=0)
        order = np.lexsort((distances, self.owners))
        return middles.T[order[self.owners[order].searchsorted(np.arange(len(self.numbers)))]]


def _scrambled(positions: Array) -> Array:
    """Hash integers by the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
