"""Recognises a CT by its values, which few files name as Hounsfield units."""

from typing import Any

import numpy as np

_AIR, _TISSUE = (-1100, -850), (-150, 150)  # Hounsfield units
_LEAST_AIR, _LEAST_TISSUE = 0.005, 0.03  # shares of the pixels
_SAMPLES_PER_AXIS = 32


def is_ct(pixels: Any) -> bool:
    """Tell whether pixels in memory have the Hounsfield values of both air and soft tissue."""
    if not isinstance(pixels, np.ndarray) or pixels.dtype.kind not in "if":
        return False
    sample = pixels[tuple(slice(None, None, n // _SAMPLES_PER_AXIS or 1) for n in pixels.shape)]
    air, tissue = (np.mean((low < sample) & (sample < high)) for low, high in (_AIR, _TISSUE))
    # Signed maps, such as differences or phases, are as often as far above zero.
    mirrored_air = np.mean((-_AIR[1] < sample) & (sample < -_AIR[0]))
    return bool(air > max(_LEAST_AIR, 2 * mirrored_air) and tissue > _LEAST_TISSUE)
