"""Groups blobs of one polarity and about one size, by a kernel density of their votes."""

import math
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.watershed.objects.appearance import MAX_RADIUS

SIZE_SPREAD = 0.35  # of the logarithm of the radius, within one population

_LOG_RADII = np.arange(0, math.log(MAX_RADIUS), 0.1)
_NEARNESS = np.exp(-0.5 * ((_LOG_RADII[:, None] - _LOG_RADII) / SIZE_SPREAD) ** 2)


@dataclass(frozen=True, eq=False)
class Population:
    """Blobs of one polarity and about one size."""

    dark: bool
    radius: float
    votes: float
    shares: Array
    """The part of the votes that each blob gave."""


def populations(blobs: Array) -> list[Population]:
    """Return the modes of the votes over polarity and size, the greatest first."""
    found, sizes = [], np.log(blobs["radius"])
    bins = (sizes / _LOG_RADII[1]).round().astype(int).clip(0, len(_LOG_RADII) - 1)
    for dark in (False, True):
        votes = blobs["vote"] * (blobs["dark"] == dark)
        density = (_NEARNESS * np.bincount(bins, votes, len(_LOG_RADII))).sum(axis=1)
        rises = np.diff(density, prepend=0, append=0)
        for mode in np.flatnonzero((rises[:-1] > 0) & (rises[1:] <= 0)):
            shares = _NEARNESS[mode, bins] * votes
            radius = math.exp(np.average(sizes, weights=shares))
            found.append(Population(dark, radius, density[mode], shares))
    return sorted(found, key=lambda population: -population.votes)


def weighted_median(values: Array, weights: Array) -> float:
    """Return the least value up to which half the weight lies, faster than `np.quantile`."""
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])
