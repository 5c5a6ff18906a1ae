"""An uneven background, estimated by a morphological opening and removed as in a top-hat."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels import filters

_WIDEST = 1023  # pixels: bounds the halo if a model meets a far finer spacing

Polarity = Literal[-1, 1]
"""1 for bright objects on a dark background, -1 for the reverse."""


class Background(Declared):
    """An uneven background: what is left when objects narrower than `2 · radius` are removed."""

    radius: PositiveFloat
    """In the units of the spacing."""
    level: float
    """The one level to which it is brought."""

    def flattened(
        self, levels: Floats, blurred: Floats, spacing: tuple[float, ...], polarity: Polarity
    ) -> Floats:
        """Take the background of `blurred` from `levels`, in place: a smoothed top-hat."""
        radii = self._radii(spacing)
        levels -= soften(without_objects(blurred, radii, polarity), radii)
        levels += self.level
        return levels

    def reach(self, spacing: tuple[float, ...]) -> Array:
        """Return how many pixels `flattened` reaches along each axis."""
        radii = np.array(self._radii(spacing))
        return 2 * radii + radii // 2

    def _radii(self, spacing: tuple[float, ...]) -> list[int]:
        return [round(min(self.radius / step, _WIDEST)) for step in spacing]


def without_objects(blurred: Floats, radii: Sequence[int], polarity: Polarity) -> Floats:
    """Return the opening by a box, or for dark objects the closing."""
    return (filters.opening if polarity > 0 else filters.closing)(blurred, radii)


def soften(opened: Floats, radii: Sequence[int]) -> Floats:
    """Blur away the corners that the box leaves."""
    return filters.triangle_blur(opened, [radius // 2 for radius in radii])
