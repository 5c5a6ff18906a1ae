"""How real each boundary is: fuzzy c-means on evidence from shape and brightness."""

from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.clustering.loop import Solution, iterate
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions, connected_groups

Centres = tuple[float, float]
"""The evidence of a typical spurious boundary, and of a typical real one."""

PRIOR: Centres = (-1.0, 1.0)
_PRIOR_BOUNDARIES = 10  # what a prior centre counts as, on top of as many as its cluster has
_ROUNDS = 16  # which bounds the time, and how far one merge can sway another

# The weights of the evidence.
_NECK = 3.0
_NOTCH = 4.5
_DIP = 1.5
_CONCAVITY = 7.0
_STEP = 0.5
_SMALLNESS = 0.3
_OFFSET = -0.34

_SLIGHT_NOTCH = 0.65  # the foreground's share around a point of the outline; a straight one has 0.5
_TINY = 1e-3


@dataclass(frozen=True, eq=False)
class Verdict:
    """Each boundary's strength, and the evidence of every decision that led to them."""

    strength: Array
    evidence: Array


def membership(values: Array, low: float, high: float) -> Array:
    """Return the c-means membership (m = 2) of the higher of two centres; 0 or 1 beyond them."""
    share = ((values - low) / (high - low)).clip(0, 1)
    return share**2 / (share**2 + (1 - share) ** 2)


def fit_centres(evidence: Array) -> Solution:
    """Cluster the evidence in two. Priors hold the centres apart where only one kind exists."""
    prior = np.array(PRIOR)
    evidence = evidence.clip(*prior * 1.5)

    def step(centres: Array) -> Array:
        real = membership(evidence, *centres)
        weights = np.stack([1 - real, real]) ** 2
        mass = weights.sum(axis=1)
        anchor = mass + _PRIOR_BOUNDARIES
        return ((weights * evidence).sum(axis=1) + anchor * prior) / (mass + anchor)

    return iterate(step, prior, max_iter=100, tol=1e-5)


def judge(regions: Regions, boundaries: Boundaries, volume: float, centres: Centres) -> Verdict:
    """Merge across spurious boundaries, weakest first, and judge the rest again after each merge.

    A boundary keeps the strength that it had when it vanished, or that of an earlier merge on
    either side if that is greater. So any cut of the strengths undoes merges in reverse order.
    `volume` is that of a typical object.
    """
    n = len(regions)
    regions = regions[np.arange(n)]
    clump = connected_groups(n, boundaries.first, boundaries.second)
    strength, inner, decisions = np.zeros(len(boundaries)), np.zeros(n), []
    originals = part_of = np.arange(len(boundaries))
    for rounds_left in reversed(range(_ROUNDS)):
        progress.report()
        a, b = boundaries.first, boundaries.second
        evidence = _evidence(regions, boundaries, volume)
        current = np.maximum(membership(evidence, *centres), np.maximum(inner[a], inner[b]))
        strength[originals] = current[part_of]
        merging = (current < 0.5) & _weakest_of_both(a, b, evidence, n) & (rounds_left > 0)
        kept, gone = a[merging], b[merging]
        going_on = np.isin(clump[a], clump[kept], kind="table") & ~merging
        decisions.append(evidence[~going_on])
        if not going_on.any():
            break
        union = regions[kept] + regions[gone]
        regions.totals[kept], regions.radius[kept] = union.totals, union.radius
        inner[kept] = current[merging]
        groups = np.arange(n)
        groups[gone] = kept
        boundaries, renumbered = boundaries[going_on].pooled(groups)
        originals, part_of = originals[going_on[part_of]], part_of[going_on[part_of]]
        part_of = renumbered[np.cumsum(going_on)[part_of] - 1]
    return Verdict(strength, np.concatenate(decisions))


def _evidence(regions: Regions, boundaries: Boundaries, volume: float) -> Array:
    """Return how strongly each boundary looks real: above 0 for most that are."""
    a, b = regions[boundaries.first], regions[boundaries.second]
    union = a + b
    dimmer, brighter = np.sort([a.height, b.height], axis=0).clip(_TINY)
    neck = 1 - boundaries.neck / np.minimum(a.radius, b.radius)
    notch = (boundaries.cover - _SLIGHT_NOTCH * boundaries.ends) / boundaries.ends.clip(1)
    dip = 1 - boundaries.weighted / boundaries.weight / dimmer
    concavity = (union.ellipsoid_volume - (a.ellipsoid_volume + b.ellipsoid_volume)) / union.volume
    smallness = np.log(volume / np.minimum(a.volume, b.volume))
    return (
        _NECK * neck
        + _DIP * dip.clip(-0.3, 1)
        + _CONCAVITY * concavity.clip(-0.2, 0.2)
        + _STEP * (1 - dimmer / brighter)
        - _SMALLNESS * smallness.clip(-0.3, 3)
        + _NOTCH * notch.clip(-0.1, 0.3)
        + _OFFSET
    )


def _weakest_of_both(a: Array, b: Array, evidence: Array, n_regions: int) -> Array:
    """Tell which boundaries are the weakest of both their regions. Of equals, the first is."""
    rank = np.empty(len(evidence), np.intp)
    rank[np.argsort(evidence, kind="stable")] = np.arange(len(rank))
    weakest = np.full(n_regions, len(rank))
    np.minimum.at(weakest, a, rank)
    np.minimum.at(weakest, b, rank)
    return (rank == weakest[a]) & (rank == weakest[b])
