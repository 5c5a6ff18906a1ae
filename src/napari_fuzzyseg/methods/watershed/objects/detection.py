"""Finds objects of a known appearance, on a grid no finer than they need."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.basins import Basins, depth_limit, oversegment
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.debris import (
    Candidates,
    measure_candidates,
    object_evidence,
)
from napari_fuzzyseg.methods.watershed.objects.foreground import (
    Foreground,
    find_foreground,
    foreground_reach,
)
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.hierarchy import NEUTRAL_SPLIT, Hierarchy
from napari_fuzzyseg.methods.watershed.objects.merging import Verdict, boundary_evidence, merge
from napari_fuzzyseg.methods.watershed.objects.noise import Noise, without_impulses
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

NEUTRAL_SENSITIVITY = 0.5

_SENSITIVITY_RANGE = 12.0  # log odds, from a sensitivity of 0 to one of 1
_MOST_EASE = 3.0  # the factor by which a sensitivity of 1 lowers the least height
_NEIGHBORHOOD = 10.0  # typical radii: an object and those that touch it
_LARGEST_NEIGHBORHOOD = 4.0  # the same in the largest radius


@dataclass(frozen=True, eq=False)
class Detection:
    """What was found at the points of a grid, debris included."""

    grid: Grid
    picture: Picture
    foreground: Foreground
    basins: Basins
    hierarchy: Hierarchy
    verdict: Verdict
    groups: Array
    """The object of each basin, at the neutral split."""
    candidates: Candidates
    odds: Array
    """The log odds that each of those is an object. Debris is below 0."""

    @property
    def evidence(self) -> Array:
        """That of each boundary within or between objects, when it was decided on."""
        return self.verdict.evidence[(self.odds > 0)[self.groups[self.verdict.sides]].all(axis=0)]

    def objects_basins(self) -> Array:
        """Return the basins, with 0 in place of the debris."""
        numbers = np.arange(len(self.groups), dtype=np.int32) * (self.odds > 0)[self.groups]
        return numbers.take(self.basins.labels)


def detection_reach(look: Appearance) -> float:
    """Return how far from a pixel the image bears on its label."""
    clump = max(_NEIGHBORHOOD * look.radius, _LARGEST_NEIGHBORHOOD * look.largest)
    return foreground_reach(look) + depth_limit(look.radius, look.largest) + clump


def ease_of(sensitivity: float) -> float:
    """Return the factor by which a sensitivity lowers the least contrast."""
    return _MOST_EASE ** (2 * (sensitivity - NEUTRAL_SENSITIVITY))


def detect(
    picture: Picture, look: Appearance, clusters: Clusters, sensitivity: float = NEUTRAL_SENSITIVITY
) -> Detection:
    """Find the foreground, over-segment it, merge the basins and weigh each object."""
    picture = without_impulses(picture) if look.impulses else picture
    grid, bias = Grid.spaced(picture, look.sampling), sensitivity - NEUTRAL_SENSITIVITY
    noise = partial(Noise(look.noise).after, picture)
    smoothed = max(grid.steps) / 2 if grid.is_coarse else 0
    picture = grid.shrink(smoothed) if grid.is_coarse else picture
    found = find_foreground(picture, look, noise, smoothed, ease_of(sensitivity))
    progress.report(0.3)
    height = None if look.binary else found.height
    basins = oversegment(picture, found.mask, height, look.radius, look.largest)
    progress.report(0.6)
    evidence_of = partial(boundary_evidence, volume=picture.ball_volume(look.radius))
    boundaries = basins.boundaries
    verdict = merge(basins.regions, boundaries, evidence_of, clusters)
    hierarchy = Hierarchy(
        basins.labels,
        len(basins.regions) - 1,
        boundaries.first,
        boundaries.second,
        verdict.strength,
    )
    groups = hierarchy.groups(NEUTRAL_SPLIT)
    candidates = measure_candidates(basins, groups, found.height, picture.spacing)
    odds = object_evidence(candidates, look) + _SENSITIVITY_RANGE * bias
    if look.binary:
        odds[:] = np.inf
    odds[0] = -np.inf
    return Detection(grid, picture, found, basins, hierarchy, verdict, groups, candidates, odds)
