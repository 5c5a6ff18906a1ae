"""Shape from moments: rows that start with the sums of 1, z, y, x, zz, zy, zx, yy, yx and xx."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.watershed.objects.picture import BALL_VOLUMES

_PIXEL_VARIANCE = 1 / 12
# An ellipsoid's volume over the root of its covariance's determinant, by number of dimensions.
_ELLIPSOID_VOLUMES = (1, math.sqrt(12), 4 * math.pi, 4 / 3 * math.pi * 5**1.5)


def concavity(moments: Array, n_dimensions: int) -> Array:
    """Return how far a shape falls short of the ellipsoid with its moments, as a share of that.

    It is 0 for any ellipsoid, about 0.04 for a rod or a square, and 0.13 for two discs that touch.
    """
    zz, zy, zx, yy, yx, xx = _covariances(moments)
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    determinant /= _PIXEL_VARIANCE ** (3 - n_dimensions)
    return (1 - moments[:, 0] / (_ELLIPSOID_VOLUMES[n_dimensions] * np.sqrt(determinant))).clip(0)


def half_width(moments: Array, spacing: Array, n_dimensions: int) -> Array:
    """Return the shortest semi-axis of the same ellipsoid. `spacing` is along z, y and x."""
    matrices = np.stack(_covariances(moments), axis=1)[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
    variances = np.linalg.eigvalsh(matrices * np.outer(spacing, spacing))
    return np.sqrt((n_dimensions + 2) * variances[:, -max(n_dimensions, 1)])


def _covariances(moments: Array) -> tuple[Array, ...]:
    z, y, x, zz, zy, zx, yy, yx, xx = moments[:, 1:10].T / moments[:, 0]
    zz, yy, xx = (m - mean * mean + _PIXEL_VARIANCE for m, mean in ((zz, z), (yy, y), (xx, x)))
    return zz, zy - z * y, zx - z * x, yy, yx - y * x, xx


def length_in_balls(
    volume: Array, radius: Array, spacing: tuple[float, ...], n_dimensions: int
) -> Array:
    """Return a volume in pixels over that of a ball: 1 for the ball, and more for a rod as wide."""
    return volume * math.prod(spacing) / (BALL_VOLUMES[n_dimensions] * radius**n_dimensions)
