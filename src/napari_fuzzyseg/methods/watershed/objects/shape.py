"""Shape from moments: rows that start with the sums of 1, z, y, x, zz, zy, zx, yy, yx and xx."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.moments import PIXEL_VARIANCE, covariances
from napari_fuzzyseg.methods.watershed.objects.picture import BALL_VOLUMES

# An ellipsoid's volume over the root of its covariance's determinant, by number of dimensions.
_ELLIPSOID_VOLUMES = (1, math.sqrt(12), 4 * math.pi, 4 / 3 * math.pi * 5**1.5)


def concavity(moments: Array, n_dimensions: int) -> Array:
    """Return how far a shape falls short of the ellipsoid with its moments, as a share of that.

    It is 0 for any ellipsoid, about 0.04 for a rod or a square, and 0.13 for two discs that touch.
    """
    determinant = covariances(moments)[1] / PIXEL_VARIANCE ** (3 - n_dimensions)
    return (1 - moments[:, 0] / (_ELLIPSOID_VOLUMES[n_dimensions] * np.sqrt(determinant))).clip(0)


def half_width(moments: Array, spacing: Array, n_dimensions: int) -> Array:
    """Return the shortest semi-axis of the same ellipsoid.

    `spacing` is along z, y and x, for all the shapes or for each.
    """
    matrices = covariances(moments)[0] * (spacing[..., None] * spacing[..., None, :])
    is_plane = n_dimensions < 3 and not spacing[..., 0].any()
    variances = np.linalg.eigvalsh(matrices[:, 1:, 1:] if is_plane else matrices)  # 2×2 is quicker
    return np.sqrt((n_dimensions + 2) * variances[:, -max(n_dimensions, 1)])


def length_in_balls(volume: Array, radius: Array, n_dimensions: int) -> Array:
    """Return a volume over that of a ball: 1 for the ball, and more for a rod as wide."""
    return volume / (BALL_VOLUMES[n_dimensions] * radius**n_dimensions)
