"""Colour conversions on planes: float32 arrays of shape (channel, pixel), changed in place."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.elementary import HALF, f32, power
from napari_fuzzyseg.kernels.jit import kernel


@kernel
def linearize_srgb(planes: Floats) -> None:
    """Undo the sRGB transfer curve (IEC 61966-2-1)."""
    for channel in range(len(planes)):
        plane = planes[channel]
        for i in range(len(plane)):
            value = plane[i]
            curved = power((value + f32(0.055)) * f32(1 / 1.055), f32(2.4))
            plane[i] = curved if value > f32(0.04045) else value * f32(1 / 12.92)


@kernel
def compress_lightness(planes: Floats) -> None:
    """Apply CIE's cube root, less its value at black, so that L* is 116 times the result."""
    for channel in range(len(planes)):
        plane = planes[channel]
        for i in range(len(plane)):
            value = plane[i]
            root = power(value, f32(1 / 3)) - f32(16 / 116)
            plane[i] = root if value > f32(0.008856) else value * f32(7.787)


@kernel
def _mix(matrix: Floats, planes: Floats, mixed: Floats) -> None:
    for row in range(len(mixed)):
        target = mixed[row]
        for column in range(len(planes)):
            weight, plane = matrix[row, column], planes[column]
            for i in range(len(target)):
                target[i] += weight * plane[i]


def mix(matrix: Array, planes: Floats) -> Floats:
    """Return `matrix @ planes`. Unlike BLAS, it rounds the same wherever a pixel stands."""
    mixed = np.zeros((len(matrix), planes.shape[1]), np.float32)
    _mix(np.array(matrix, np.float32, order="C"), planes, mixed)
    return mixed


@kernel
def hue_vectors(rgb: Floats, full_chroma: f32, out: Floats) -> None:
    """Write hue as a point on a circle of diameter 1, drawn inward below `full_chroma`.

    On a circle, 359° lies beside 1°. Near grey and black, where hue is noise, points gather at
    the centre.
    """
    red, green, blue, cosine, sine = rgb[0], rgb[1], rgb[2], out[0], out[1]
    for i in range(len(red)):
        x = red[i] - HALF * (green[i] + blue[i])
        y = f32(0.75**0.5) * (green[i] - blue[i])
        chroma = np.sqrt(x * x + y * y)
        scale = HALF / (chroma if chroma > full_chroma else full_chroma)
        cosine[i], sine[i] = x * scale, y * scale
