"""Competitive fuzzy connectedness on a region graph: from strokes to each region's memberships."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.clustering import normalized
from napari_fuzzyseg.kernels.paths import cheapest_paths, reachable, votes
from napari_fuzzyseg.kernels.threads import map_chunks, parallel_map
from napari_fuzzyseg.methods.strokes.affinity import RegionGraph
from napari_fuzzyseg.methods.strokes.appearance import Appearance
from napari_fuzzyseg.methods.strokes.paint import thinned

# Costs, which are minus the logarithm of an affinity. A plain edge into an unlike region costs 1.
_PER_PIXEL = 0.003
_PER_UNLIKE_PIXEL = 0.03
_UNLIKE = 1.5  # the log odds against a class that make a misfit of 1
_ALIKE_EDGE = 0.4
_UNPAINTED = 1.0  # for the surround to begin in a region that is surely its own
_PER_DOUBT = 15.0  # and for each unit of the odds against that


_HOPELESS = 3
_TIE = 0.9  # of its lead is the most that an owner loses

_VOTES = 4
_LOOK_IN_VOTES = 0.1  # the power of a region's own score
_NEGLIGIBLE = 0.005  # membership


@dataclass(frozen=True, eq=False)
class Seeds:
    """The painted regions, and how many pixels of each class they hold, as (class, region)."""

    regions: Array
    counts: Array
    spreads: Array
    """How far each class's paint lies from its middle, or 0 if it has none."""

    @classmethod
    def of(cls, graph: RegionGraph, regions: Array, classes: Array, n_classes: int) -> Self:
        """Take the region and the class index of each painted pixel."""
        painted, index = np.unique(regions, return_inverse=True)
        counts = np.bincount(classes * len(painted) + index, minlength=n_classes * len(painted))
        places = [graph.centres[:, regions[classes == n]] for n in range(n_classes)]
        spreads = [np.sqrt(1 + each.var(axis=1).sum()) if each.size else 0 for each in places]
        return cls(painted, counts.reshape(n_classes, -1), np.array(spreads))

    def of_class(self, index: int) -> Array:
        """Return the region of each of a class's pixels."""
        return self.regions.repeat(self.counts[index])


def grow(graph: RegionGraph, seeds: Seeds, likeness: float, seed: int) -> Floats:
    """Return the memberships as (class, region). `likeness` weighs appearance against edges."""
    scores, areas = _scores(graph, seeds, seed)
    misfits = likeness * (np.log(scores.max(axis=0) / scores) / _UNLIKE) ** 2
    flood = Flood(
        graph,
        base=_PER_PIXEL * graph.lengths + _ALIKE_EDGE * graph.edges,
        extra=_PER_UNLIKE_PIXEL * graph.lengths + (1 - _ALIKE_EDGE) * graph.edges,
        misfits=misfits,
        fixed=np.bincount(seeds.regions, minlength=graph.n_regions) > 0,
    )
    surround = _surround(seeds, areas)
    totals, owners = _beginnings(flood, seeds, surround, scores[surround])
    flood.run(np.flatnonzero(totals < np.inf), totals, owners)
    progress.report(0.5)
    memberships = _voted(graph, owners, scores, seeds.regions)
    _share_with_rivals(memberships, flood, totals, owners)
    return memberships


@dataclass(frozen=True, eq=False)
class Flood:
    """The costs of a graph's links, as `cheapest_paths` takes them."""

    graph: RegionGraph
    base: Floats
    extra: Floats
    misfits: Floats
    fixed: Mask

    def run(self, beginnings: Array, totals: Floats, owners: Array) -> None:
        """Lower the totals and set the owners, in place."""
        costs = self.graph.starts, self.graph.targets, self.base, self.extra, self.misfits
        cheapest_paths(*costs, self.fixed, beginnings, totals, owners)

    def rivals(self, totals: Floats, owners: Array) -> tuple[Floats, Array]:
        """Let each class grow on past its border. Return each region's best rival and its cost.

        A rival stops where it costs `_HOPELESS` times as much as the owner.
        """
        starts, targets = self.graph.starts, self.graph.targets
        borders = np.flatnonzero(owners.repeat(np.diff(starts)) != owners.take(targets))
        left, entered = starts.searchsorted(borders, "right") - 1, targets[borders]
        costs = self.base[borders] + self.extra[borders] * self.misfits[owners[left], entered]
        costs += np.where(self.fixed[entered], np.inf, totals[left])
        rival_totals, rivals = _HOPELESS * totals, owners.copy()
        np.minimum.at(rival_totals, entered, costs)
        is_best = (costs == rival_totals[entered]) & (costs < np.inf)
        rivals[entered[is_best]] = owners[left[is_best]]
        within = replace(self, base=self.base.copy())
        within.base[borders] = np.inf
        within.run(np.flatnonzero(rivals != owners), rival_totals, rivals)
        return rival_totals, rivals


def _share_with_rivals(memberships: Floats, flood: Flood, totals: Floats, owners: Array) -> None:
    """Move part of each owner's lead to its rival: the more, the nearer their costs."""
    rival_totals, rivals = flood.rivals(totals, owners)
    at = np.flatnonzero(rivals != owners)
    owner, rival = (owners[at], at), (rivals[at], at)
    closeness = np.interp(totals[at] / rival_totals[at], (1 / _HOPELESS, 1), (0, _TIE))
    moved = closeness * (memberships[owner] - memberships[rival]).clip(0) / 2
    memberships[owner] -= moved
    memberships[rival] += moved


def _scores(graph: RegionGraph, seeds: Seeds, seed: int) -> tuple[Floats, Array]:
    """Return how much each region looks like each class, and the share that looks like each."""
    painted = [graph.features[:, thinned(seeds.of_class(n))] for n in range(len(seeds.counts))]
    score = Appearance.learned(painted, graph.sample, graph.values, seed).scorer()
    parts = map_chunks(lambda start, stop: score(graph.features[:, start:stop]), graph.n_regions)
    return np.hstack(parts), score(graph.sample).mean(axis=1)


def _surround(seeds: Seeds, areas: Array) -> int:
    """Return the class that is the background: unpainted, or else widespread in look and paint."""
    return int(np.argmax(areas * seeds.spreads) if seeds.spreads.all() else seeds.spreads.argmin())


def _beginnings(flood: Flood, seeds: Seeds, surround: int, score: Floats) -> tuple[Floats, Array]:
    """Return the cost and the class with which a path may begin in each region.

    Strokes begin for nothing. The surround may also begin wherever it looks at home, since nobody
    paints every gap between the leaves. A region that holds two classes' paint passes on neither,
    and goes to the more widespread, which may be a ring around the other.
    """
    graph, is_pure = flood.graph, np.count_nonzero(seeds.counts, axis=0) == 1
    may_begin = score > 0.5
    if seeds.spreads[surround]:
        own = seeds.regions[is_pure & (seeds.counts[surround] > 0)]
        may_begin &= reachable(graph.starts, graph.targets, own, flood.fixed)
    totals = np.where(may_begin, _UNPAINTED + _PER_DOUBT * (1 - score) / score, np.float32(np.inf))
    totals[seeds.regions] = np.where(is_pure, 0, np.inf)
    owners = np.full(graph.n_regions, surround, np.int32)
    owners[seeds.regions] = ((seeds.counts > 0) * seeds.spreads[:, None]).argmax(axis=0)
    return totals, owners


def _voted(graph: RegionGraph, owners: Array, scores: Floats, painted: Array) -> Floats:
    """Smooth the outline by a few votes among neighbours, which hardly cross an edge."""
    memberships = np.equal.outer(range(len(scores)), owners).astype(np.float32)
    looks, as_painted = (scores + 0.05) ** _LOOK_IN_VOTES, memberships[:, painted]
    vote = partial(votes, graph.starts, graph.targets, graph.couplings)
    for _ in range(_VOTES):
        memberships = normalized(np.stack(parallel_map(vote, list(memberships))) * looks)
        memberships[:, painted] = as_painted
    memberships *= memberships >= min(_NEGLIGIBLE, 0.5 / len(memberships))
    return normalized(memberships)
