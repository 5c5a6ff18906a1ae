"""`Clump`: a shape that is to be divided, with the seams that the image shows in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.coarse import depth_in
from napari_fuzzyseg.edit.outline.stars import ball_radius

_SEAM_WIDTH = 1 / 12
_NOISE_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Clump:
    """Lengths are in radii of a ball of half its volume. The maps' mean square is up to 1.

    `valleys` are high on lines that have the colour of its rim, be that dark or bright.
    """

    inside: Mask
    steps: Array
    valleys: Array
    slopes: Array

    @classmethod
    def of(cls, inside: Mask, values: Array, steps: Array) -> Self:
        ndim = inside.ndim
        steps = steps / ball_radius(inside.sum() / 2, steps)
        depth = depth_in(inside, steps)
        valid, grey = inside & np.isfinite(values).all(axis=-1), np.zeros(inside.shape)
        if valid.any():
            grey[valid] = _core_colour(values[valid].astype(float), depth[valid])
        sigma = max(0.7 * steps.min(), _SEAM_WIDTH) / steps
        fine, wide = (
            ndi.gaussian_filter(grey, width) / (ndi.gaussian_filter(1.0 * valid, width) + 1e-9)
            for width in (sigma, 3 * sigma)
        )
        gradient = [ndi.correlate1d(fine, [-1, 0, 1], axis) / steps[axis] for axis in range(ndim)]
        valleys, slopes = wide - fine, np.linalg.norm(gradient, axis=0)
        # Or mere noise would count as much as a seam.
        noise = _NOISE_SHARE * _rms((grey - fine) * valid, inside)
        valleys /= np.hypot(_rms(valleys, inside), noise)
        slopes /= np.hypot(_rms(slopes, inside), noise / steps.min())
        return cls(inside, steps, valleys, slopes)

    @cached_property
    def points(self) -> Array:
        """Where each pixel lies, as (*spatial, axis)."""
        return np.asarray(np.moveaxis(np.indices(self.inside.shape), 0, -1) * self.steps)


def _core_colour(values: Array, depth: Array) -> Array:
    """Mix the channels into one that is high deep inside and low at the rim."""
    values = values - np.median(values, axis=0)
    spread = values.std(axis=0)
    scores = values / np.where(spread > 0, spread, np.inf)
    weights = (depth - depth.mean()) @ scores
    return np.asarray(scores @ weights / (np.linalg.norm(weights) or 1))


def _rms(values: Array, inside: Mask) -> float:
    return float(np.sqrt(np.mean(values[inside] ** 2)) + 1e-6)
