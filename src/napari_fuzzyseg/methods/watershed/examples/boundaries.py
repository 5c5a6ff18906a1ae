"""What the examples' own inner and outer boundaries say of spurious and real ones."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.examples import Example
from napari_fuzzyseg.kernels.objects import connected_groups
from napari_fuzzyseg.methods.watershed.examples.outlines import mostly_within
from napari_fuzzyseg.methods.watershed.objects.basins import Basins
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.merging import Evidence, merge

FIRMNESS = 1.0
"""Priors that examples have anchored count as much as all the image's boundaries."""

_MERGE_ALL = 1e3  # log odds
_LEAST_NEIGHBOUR = 0.3  # of an example's volume; a sliver may be the outline's own inaccuracy
_SHIFTS = np.linspace(-6, 6, 121)
_STIFFNESS = 0.9  # in log likelihood, for each unit by which the priors shift


def known_boundaries(
    basins: Basins, examples: Sequence[Example], evidence_of: Evidence
) -> tuple[Array, Array]:
    """Return the evidence of the boundaries inside the examples, and of those around them."""
    regions, boundaries = basins.regions, basins.boundaries
    owner = np.zeros(len(regions), int)
    for number, example in enumerate(examples, 1):
        owner[mostly_within(example, basins.labels)] = number
    first, second = owner[boundaries.first], owner[boundaries.second]
    inside = (first == second) & (first > 0)
    inner = merge(regions, boundaries[inside], evidence_of, Clusters.around(_MERGE_ALL)).evidence
    groups = connected_groups(len(regions), boundaries.first[inside], boundaries.second[inside])
    apart = (first != second) & (groups[boundaries.first] != groups[boundaries.second])
    regions, around = regions.pooled(groups), boundaries[apart].pooled(groups)[0]
    volumes = np.sort([regions.volume[around.first], regions.volume[around.second]], axis=0)
    return inner, evidence_of(regions, around[volumes[0] >= _LEAST_NEIGHBOUR * volumes[1]])


def anchored_priors(inner: Array, outer: Array) -> Clusters:
    """Shift the prior centres until their midpoint parts the inner boundaries from the outer.

    The shift is a logistic regression's intercept under a Laplace prior. So it is 0 unless the
    examples contradict the priors, as do lobed objects that were outlined whole.
    """
    margins = np.concatenate([inner[:, None] - _SHIFTS, _SHIFTS - outer[:, None]])
    losses = np.logaddexp(0, margins).sum(axis=0) + _STIFFNESS * np.abs(_SHIFTS)
    return Clusters.around(float(_SHIFTS[losses.argmin()]))
