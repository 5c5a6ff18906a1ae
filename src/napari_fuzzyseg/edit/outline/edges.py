"""Matched filters that answer to an object's edge, from the slopes along a ray."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.edit.outline.stars import LOG_RADII, STEP

_HALF = 8
PROFILE = STEP * np.arange(-_HALF, _HALF + 1)
"""The samples that a filter sees, relative to the outline."""

TAPS = (PROFILE[1:] + PROFILE[:-1]) / 2
"""Where the slopes between those samples lie. A filter is (channel, tap)."""

_STEP_WIDTH = 0.105


def bell(width: float) -> Array:
    """Return Gaussian weights for the taps."""
    return np.exp(-0.5 * (TAPS / width) ** 2)


def normalised(filters: Array) -> Array:
    """Give each filter the length 1, so that their responses can be compared."""
    lengths = np.linalg.norm(filters, axis=(-2, -1), keepdims=True)
    return np.asarray(filters / np.where(lengths > 0, lengths, 1))


def step_filters(slopes: Floats) -> Array:
    """Return a filter for each shape: a step in the colour by which its surroundings differ."""
    colours = (slopes.mean(axis=1) * np.exp(-2 * LOG_RADII[1:] ** 2)).sum(axis=-1)
    return normalised(colours[..., np.newaxis] * bell(_STEP_WIDTH))


def responses(slopes: Floats, filters: Array) -> Floats:
    """Correlate each shape's slopes with its filter, and return (shape, ray, radius)."""
    n_shapes, n_rays, _, n_steps = slopes.shape
    tap = np.arange(n_steps)[:, np.newaxis] - np.arange(n_steps + 1) + _HALF
    is_tap = (tap >= 0) & (tap < len(TAPS))
    bands = filters.astype(np.float32)[..., tap * is_tap] * is_tap
    flat = slopes.reshape(n_shapes, n_rays, -1)
    return np.asarray(flat @ bands.reshape(n_shapes, -1, n_steps + 1), np.float32)
