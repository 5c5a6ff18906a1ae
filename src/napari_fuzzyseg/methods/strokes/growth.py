"""Competitive fuzzy connectedness on a region graph: from strokes to each region's memberships."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.clustering import normalized
from napari_fuzzyseg.kernels.paths import cheapest_paths, reachable, spanning_forest, votes
from napari_fuzzyseg.kernels.threads import both, parallel_map
from napari_fuzzyseg.methods.strokes.affinity import RegionGraph
from napari_fuzzyseg.methods.strokes.seeds import Seeds, class_scores

# Costs, which are minus the logarithm of an affinity. A plain edge into an unlike region costs 1.
_PER_PIXEL = 0.003
_PER_UNLIKE_PIXEL = 0.03
_UNLIKE = 1.5  # the log odds against a class that make a misfit of 1
_ALIKE_EDGE = 0.3
_UNPAINTED = 1.0  # for the surround to begin in a region that is surely its own
_PER_DOUBT = 15.0  # and for each unit of the odds against that

_HOPELESS = 5  # times the owner's cost
_CLOSE = 4  # times the owner's cost, from which on a rival takes a share
_DOUBT_STEPS = 10
_RULED_OUT = 11  # a misfit
_TIE = 0.9  # of its lead is the most that an owner loses

_VOTES = 4
_LOOK_IN_VOTES = 0.1  # the power of a region's own score
_NEGLIGIBLE = 0.005  # membership


def grow(graph: RegionGraph, seeds: Seeds, likeness: float, seed: int) -> Floats:
    """Return the memberships as (class, region). `likeness` weighs appearance against edges."""
    scores, surround = class_scores(graph, seeds, seed)
    misfits = likeness * (np.log(scores.max(axis=0) / scores) / _UNLIKE) ** 2
    flood = Flood(
        graph,
        base=_PER_PIXEL * graph.lengths + _ALIKE_EDGE * graph.edges,
        extra=_PER_UNLIKE_PIXEL * graph.lengths + (1 - _ALIKE_EDGE) * graph.edges,
        misfits=misfits,
        fixed=np.bincount(seeds.regions, minlength=graph.n_regions) > 0,
    )
    totals, owners = _beginnings(flood, seeds, surround, scores[surround])
    flood.run(np.flatnonzero(totals < np.inf), totals, owners)
    progress.report(0.5)
    rival_totals, rivals = flood.rivals(totals, owners)
    at = np.flatnonzero(rivals != owners)
    winners = flood.snapped(totals, owners, at[misfits[rivals[at], at] < _RULED_OUT])
    ratios = np.zeros_like(totals)
    ratios[at] = np.where(winners[at] == owners[at], totals[at] / rival_totals[at], 1)
    memberships, doubt = both(
        lambda: _voted(graph, winners, scores, seeds.regions), lambda: _diffused(graph, ratios)
    )
    _share(memberships, (owners[at], at), (rivals[at], at), doubt[at])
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

    def snapped(self, totals: Floats, owners: Array, doubtful: Array) -> Array:
        """Return the owners, with the outline moved to the strongest edge among doubtful regions.

        There a path is as strong as its weakest link. Summed costs meet anywhere on a plain.
        """
        links, owners = (self.graph.starts, self.graph.targets), owners.copy()
        free = np.bincount(doubtful, minlength=len(owners)) > 0
        beside = votes(*links, self.graph.lengths, free.astype(np.float32)) > 0
        roots = np.flatnonzero(beside & ~free & (totals < np.inf))
        spanning_forest(*links, self.graph.edges, free, roots, owners)
        return owners


def _diffused(graph: RegionGraph, doubt: Floats) -> Floats:
    """Let doubt cross an outline that has no edge, and fade where it only lines an edge."""
    vote = partial(votes, graph.starts, graph.targets, graph.couplings)
    weights = vote(np.ones_like(doubt))
    for _ in range(_DOUBT_STEPS):
        doubt = vote(doubt) / weights
    return doubt


def _share(
    memberships: Floats, owner: tuple[Array, Array], rival: tuple[Array, Array], ratios: Array
) -> None:
    """Even out two classes' memberships: the more, the nearer the ratio of their costs is to 1."""
    closeness = np.interp(ratios, (1 / _CLOSE, 1), (0, _TIE))
    moved = closeness * (memberships[owner] - memberships[rival]) / 2
    memberships[owner] -= moved
    memberships[rival] += moved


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
