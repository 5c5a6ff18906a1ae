"""One measurement of all objects, and the scale on which they are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask


@dataclass(frozen=True, eq=False)
class Scale:
    """A measurement such as size, which is compared as it is. NaN is an unknown value."""

    name: str
    values: Array

    def position(self, values: Array) -> Array:
        """Return where values lie on the scale."""
        return np.asarray(values, float)

    def value(self, positions: Array) -> Array:
        """Return the values that lie at positions."""
        return np.asarray(positions, float)

    @cached_property
    def positions(self) -> Array:
        """Those of the objects. One that has no value counts as the weakest."""
        positions = self.position(self.values)
        is_known = np.isfinite(positions)
        return np.where(is_known, positions, positions[is_known].min() if is_known.any() else 0)


@dataclass(frozen=True, eq=False)
class Signal(Scale):
    """A stain or a channel, which an object may lack.

    Its scale is linear within `floor` of the background, and logarithmic beyond. Objects of one
    kind differ by at least `spread` on it. If all objects are of one kind, those above `level`
    are positive. `limits` are the values between which positive objects can begin. Only the
    objects in `sound` show how many kinds there are.
    """

    background: float
    floor: float
    spread: float
    sound: Mask
    level: float = np.inf
    limits: tuple[float, float] = (-np.inf, np.inf)

    def position(self, values: Array) -> Array:
        return np.arcsinh((np.asarray(values, float) - self.background) / self.floor)

    def value(self, positions: Array) -> Array:
        return self.background + self.floor * np.sinh(positions)
