"""`Contrast`: how the colour inside an outline differs from that outside."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array

_MOST_SAMPLES = 2000
_MAD_TO_SIGMA = 1.48


@dataclass(frozen=True, eq=False)
class Contrast:
    """The median colours of both sides, and each side's noise as a share of their difference."""

    inner: Array
    outer: Array
    inner_noise: float = 0
    outer_noise: float = 0

    @classmethod
    def between(cls, inside: Array, outside: Array) -> Self | None:
        """Compare pixels given as (pixel, channel). None if a side has none, or they are alike."""
        if not len(inside) or not len(outside):
            return None
        sides = [
            side[:: math.ceil(len(side) / _MOST_SAMPLES)].astype(float)
            for side in (inside, outside)
        ]
        inner, outer = (np.median(side, axis=0) for side in sides)
        if np.array_equal(inner, outer):
            return None
        shares = [cls(inner, outer).shares(side) for side in sides]
        noises = (_MAD_TO_SIGMA * np.median(np.abs(each)) for each in (shares[0] - 1, shares[1]))
        return cls(inner, outer, *map(float, noises))

    def shares(self, values: Array) -> Array:
        """Return 1 for the inner colour and 0 for the outer, from (..., channel)."""
        step = self.inner - self.outer
        return np.asarray((values - self.outer) @ (step / (step @ step)))
