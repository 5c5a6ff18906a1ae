"""Merges basins across spurious boundaries, by evidence from shape and brightness."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.objects import connected_groups
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions

Evidence = Callable[[Regions, Boundaries], Array]
"""Tells how strongly each boundary looks real: below 0 for most that are spurious."""

_ROUNDS = 24  # which bounds the time, and how far one merge can sway another

# The log odds that a boundary is real, by `boundary_features`.
_WEIGHTS = np.array([5.6, 4.0, 2.4, -1.2, 2.4, 0.7])
_OFFSET = 0.7
_WAIST = 1.4
_FLAT_GROOVE = -0.35  # what is measured between two flat discs

_SLIGHT_NOTCH = 0.65  # the foreground's share around a point of the outline; a straight one has 0.5
_SLIGHT_CONCAVITY = 0.02
_SLIGHT_TEXTURE = 0.05  # of the height


@dataclass(frozen=True, eq=False)
class Verdict:
    """Each boundary's strength, and the evidence of every decision that led to them."""

    strength: Array
    evidence: Array
    sides: Array
    """A basin on each side of each of those decisions, as (2, decision)."""


def merge(
    regions: Regions, boundaries: Boundaries, evidence_of: Evidence, clusters: Clusters
) -> Verdict:
    """Merge across spurious boundaries, weakest first, and judge the rest again after each merge.

    A boundary keeps the strength that it had when it vanished, or that of an earlier merge on
    either side if that is greater. So any cut of the strengths undoes merges in reverse order.
    """
    n = len(regions)
    regions = regions[np.arange(n)]
    clump = connected_groups(n, boundaries.first, boundaries.second)
    strength, inner, decisions, sides = np.zeros(len(boundaries)), np.zeros(n), [], []
    originals = part_of = np.arange(len(boundaries))
    for rounds_left in reversed(range(_ROUNDS)):
        progress.report()
        a, b = boundaries.first, boundaries.second
        evidence = evidence_of(regions, boundaries)
        current = np.maximum(clusters.membership(evidence), np.maximum(inner[a], inner[b]))
        strength[originals] = current[part_of]
        merging = (current < 0.5) & _weakest_of_both(a, b, evidence, n) & (rounds_left > 0)
        kept, gone = a[merging], b[merging]
        going_on = (np.bincount(clump[kept], minlength=n)[clump[a]] > 0) & ~merging
        decided = ~going_on
        decisions.append(evidence[decided])
        sides.append((a[decided], b[decided]))
        if decided.all():
            break
        union = regions[kept] + regions[gone]
        regions.totals[kept], regions.radius[kept] = union.totals, union.radius
        inner[kept] = current[merging]
        groups = np.arange(n)
        groups[gone] = kept
        boundaries, renumbered = boundaries[going_on].pooled(groups)
        originals, part_of = originals[going_on[part_of]], part_of[going_on[part_of]]
        part_of = renumbered[np.cumsum(going_on)[part_of] - 1]
    return Verdict(strength, np.concatenate(decisions), np.hstack(sides))


def boundary_evidence(regions: Regions, boundaries: Boundaries, volume: float) -> Array:
    """Return the log odds that each boundary is real. `volume` is that of a typical object."""
    features = boundary_features(regions, boundaries, volume)
    heights = regions.height[np.stack([boundaries.first, boundaries.second])].clip(1e-3)
    return (features * _WEIGHTS).sum(axis=1) + _OFFSET + _WAIST * _waist(features, heights)


def _waist(features: Array, heights: Array) -> Array:
    """Tell how much each boundary is like a neck between two round, flat, equally bright objects.

    Such objects have no groove, and the background beside their neck even makes it seem a ridge.
    """
    neck, _, _, concavity, groove, size = features.T
    is_narrow = np.interp(neck, (0, 0.12), (0, 1))
    is_round = np.interp(concavity, (-2.8, -2.4), (1, 0))
    is_flat = np.interp(np.abs(groove - _FLAT_GROOVE), (0.1, 0.3), (1, 0))
    is_alike = np.interp(np.abs(np.log(heights[0] / heights[1])), (0.015, 0.045), (1, 0))
    is_pair = np.interp(size, (0.7, 1), (1, 0))
    return is_narrow * is_round * is_flat * is_alike * is_pair


def boundary_features(regions: Regions, boundaries: Boundaries, volume: float) -> Array:
    """Return the columns neck, notch, concavity of the union and of a part, groove and size."""
    a, b = regions[boundaries.first], regions[boundaries.second]
    union = a + b
    notch = (boundaries.cover - _SLIGHT_NOTCH * boundaries.ends) / boundaries.ends.clip(1)
    texture = np.hypot(union.texture, _SLIGHT_TEXTURE * np.minimum(a.height, b.height).clip(1e-3))
    columns = (
        1 - boundaries.neck / np.minimum(a.radius, b.radius),
        notch.clip(-0.1, 0.3),
        np.log(union.concavity + _SLIGHT_CONCAVITY),
        np.log(np.maximum(a.concavity, b.concavity) + _SLIGHT_CONCAVITY),
        (boundaries.groove / boundaries.faces / texture).clip(-1, 2),
        np.log(union.volume / volume).clip(-1, 1),
    )
    return np.stack(columns, axis=1)


def _weakest_of_both(a: Array, b: Array, evidence: Array, n_regions: int) -> Array:
    """Tell which boundaries are the weakest of both their regions. Of equals, the first is."""
    rank = np.empty(len(evidence), np.intp)
    rank[np.argsort(evidence, kind="stable")] = np.arange(len(rank))
    weakest = np.full(n_regions, len(rank))
    np.minimum.at(weakest, a, rank)
    np.minimum.at(weakest, b, rank)
    return (rank == weakest[a]) & (rank == weakest[b])
