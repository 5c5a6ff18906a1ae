"""Tells objects from what merely passes the threshold: specks, scratches and patches of glow."""

import math
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.filters import squared_gradient
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.basins import Basins
from napari_fuzzyseg.methods.watershed.objects.graph import Regions
from napari_fuzzyseg.methods.watershed.objects.shape import length_in_balls

# The log odds that a candidate is an object, by `object_features`.
_WEIGHTS = np.array([-1.7, 4.2, 3.0, 3.1, -30, 6.8, 7.5, -1.5, -20])
_OFFSET = -1.1

_LONG = 3.0  # balls
_SLIGHT_CONCAVITY = 0.05
_SLIGHT_TEXTURE = 0.03  # of the height
_PLAIN_CONCAVITY = 0.08  # from which a shape is not round at all
_LEAST_SLOPE = 1e-3  # of the typical height, per pixel


@dataclass(frozen=True, eq=False)
class Candidates:
    """Groups of basins, the background first, and what their outlines are like."""

    regions: Regions
    slope: Array
    """How fast the height falls across the outline, on average."""
    evenness: Array
    """The logarithm of the geometric over the arithmetic mean of that slope: at most 0."""
    shared: Array
    """The share of the outline that touches other candidates."""
    length: Array
    """The volume over that of the largest ball inside."""


def measure_candidates(
    basins: Basins, groups: Array, height: Floats, spacing: tuple[float, ...]
) -> Candidates:
    """Measure the unions of the basins that have the same group number."""
    regions, boundaries = basins.regions.pooled(groups), basins.boundaries
    n, owners = len(regions), groups[basins.labels.take(basins.outline[0])]
    slopes = np.sqrt(squared_gradient(height, spacing).take(basins.outline)).mean(axis=0)
    slopes = (slopes + _LEAST_SLOPE) / min(spacing)
    free = np.bincount(owners, minlength=n).clip(1)
    slope = np.bincount(owners, slopes, n).clip(_LEAST_SLOPE / min(spacing)) / free
    evenness = np.bincount(owners, np.log(slopes / slope[owners]), n) / free
    sides = groups[np.stack([boundaries.first, boundaries.second])]
    shared = np.bincount(sides.ravel(), np.tile(boundaries.faces * (sides[0] != sides[1]), 2), n)
    length = length_in_balls(
        regions.volume * math.prod(spacing), regions.radius.clip(min(spacing)), regions.n_dimensions
    )
    return Candidates(regions, slope, evenness, shared / (shared + free), length)


def object_evidence(candidates: Candidates, look: Appearance) -> Array:
    """Return the log odds that each candidate is an object."""
    return (object_features(candidates, look) * _WEIGHTS).sum(axis=1) + _OFFSET


def object_features(candidates: Candidates, look: Appearance) -> Array:
    """Return the columns that docs/methods/watershed-fcm.md lists for objects.

    Each stops at the value of a typical object, so that none is held to be too large or too bright.
    """
    regions, shared = candidates.regions, candidates.shared
    height, width = regions.height.clip(1e-3), regions.radius.clip(1e-3) / look.radius
    free = (1 - 2 * shared).clip(0)
    roundness = (1 - regions.concavity / _PLAIN_CONCAVITY).clip(0)
    distinct = roundness * (2 * height - 0.4).clip(0, 1) * free
    columns = (
        np.log(regions.concavity + _SLIGHT_CONCAVITY),
        np.log(height).clip(-1, 0),
        np.log(width * look.radius / look.detail).clip(-1.5, 0),
        np.log(width).clip(-1.5, 0) * (1 - distinct),
        shared * (1 - np.minimum(width, height)).clip(0),
        np.log(candidates.slope * look.radius / height.clip(max=1)).clip(-2, 0.3) * free,
        candidates.evenness.clip(-1, 0),
        np.log(regions.texture / height + _SLIGHT_TEXTURE),
        np.log(candidates.length / _LONG).clip(0, 2) * (1 - width).clip(0),
    )
    return np.stack(columns, axis=1)
