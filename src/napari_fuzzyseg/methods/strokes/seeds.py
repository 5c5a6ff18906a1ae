"""What the strokes say on a region graph: where the classes are, and how each looks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods.strokes.affinity import RegionGraph
from napari_fuzzyseg.methods.strokes.appearance import Appearance
from napari_fuzzyseg.methods.strokes.paint import thinned

_AS_WIDESPREAD = 0.4  # of the most widespread class, which is a tie
_FEW_LOOKALIKES = 0.35  # of the surround's paint
_COLOUR_RANGE = (0.02, 0.98)  # quantiles of a class's paint
_COMPACT = (2.2, 7.0)  # ratios of the paint's spreads, over which the weight below comes in
_UNFAMILIAR = 3.0
_ROUND = (0.2, 0.4)  # the breadth of paint over its length, from a line to a patch
_BROAD = (2.5, 5.0)  # its breadth in pixels, from a dab to a patch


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


def class_scores(graph: RegionGraph, seeds: Seeds, seed: int) -> tuple[Floats, int]:
    """Return how much each region looks like each class, and which class is the background."""
    painted = [graph.features[:, thinned(seeds.of_class(n))] for n in range(len(seeds.counts))]
    if seeds.spreads.all():
        widest = _most_widespread(seeds.spreads**2)
        painted[widest] = _without_lookalikes(painted, widest, graph.values)
    appearance = Appearance.learned(painted, graph.sample, graph.values, seed)
    if seeds.spreads.all():
        score, rim = appearance.scorer(), graph.features[:, thinned(graph.rim)]
        areas = sum(score(each).mean(axis=1) for each in (graph.sample, rim) if each.size)
        surround = _most_widespread(areas * seeds.spreads)
        appearance = appearance.with_unfamiliar(_claims(graph, seeds, surround))
    else:
        surround = int(seeds.spreads.argmin())
    score = appearance.scorer()
    parts = map_chunks(lambda start, stop: score(graph.features[:, start:stop]), graph.n_regions)
    return np.hstack(parts), surround


def _most_widespread(extents: Array) -> int:
    """Return the first of those that tie, or each new stroke could tip the choice."""
    return int(np.argmax(extents >= _AS_WIDESPREAD * extents.max()))


def _without_lookalikes(painted: list[Floats], surround: int, values: Array) -> Floats:
    """Return the surround's features, without the few that have another class's colour.

    A stroke on a twin of the structure says where the structure is not. As a lesson in looks, it
    would teach that the structure's own rim is background.
    """
    kept = painted[surround]
    for other in painted[:surround] + painted[surround + 1 :]:
        low, high = np.quantile(other[values], _COLOUR_RANGE, axis=1, keepdims=True)
        is_alike = ((low <= kept[values]) & (kept[values] <= high)).all(axis=0)
        if is_alike.mean() < _FEW_LOOKALIKES:
            kept = kept[:, ~is_alike]
    return kept


def _claims(graph: RegionGraph, seeds: Seeds, surround: int) -> Array:
    """Return each class's claim to what looks like no stroke, by the area that its paint spans.

    Strokes that huddle together mark something small, and have shown all its looks. A single line
    or dab says nothing of size.
    """
    spreads, others = seeds.spreads, [n for n in range(len(seeds.spreads)) if n != surround]
    patchiness = np.mean([_patchiness(graph.centres[:, seeds.of_class(n)]) for n in others])
    ratio = spreads[surround] / np.exp(np.log(spreads[others]).mean())
    weight = patchiness * np.interp(np.log(ratio), np.log(_COMPACT), (0, _UNFAMILIAR))
    return weight * np.where(np.arange(len(spreads)) == surround, 1, ratio**-2)


def _patchiness(places: Floats) -> float:
    """Return 1 for paint that ranges over a patch, and down to 0 for a line or a dab."""
    breadth, length = np.sqrt(1 + np.linalg.eigvalsh(np.cov(places, bias=True))[-2:])
    return float(np.interp(breadth / length, _ROUND, (0, 1)) * np.interp(breadth, _BROAD, (0, 1)))
