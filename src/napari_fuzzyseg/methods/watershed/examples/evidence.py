"""How real a boundary is, and how like the examples an object is, as log odds.

Sizes and shapes are relative to the examples'. The weights are those of logistic regressions.
"""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.methods.watershed.examples.appearance import Form
from napari_fuzzyseg.methods.watershed.objects.basins import Basins
from napari_fuzzyseg.methods.watershed.objects.debris import Candidates
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions
from napari_fuzzyseg.methods.watershed.objects.measuring import find_edges
from napari_fuzzyseg.methods.watershed.objects.merging import boundary_features
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_BOUNDARY_WEIGHTS, _BOUNDARY_OFFSET = np.array([3.2, 0.8, 0.8, -0.7, 2.9, 0.9]), -2.3
_OBJECT_WEIGHTS, _OBJECT_OFFSET = np.array([-0.9, -0.7, -0.7, -2, -3, 7.6, 8, -0.5, -0.8]), -9.0

_INDISTINCT, _DISTINCT_RANGE = 1.25, 0.2  # of the memberships of interior and rim, added
_SLIGHT_CONCAVITY = 0.15


def boundary_evidence(regions: Regions, boundaries: Boundaries, volume: float) -> Array:
    """Return the log odds that each boundary is real. `volume` is that of a typical example."""
    features = boundary_features(regions, boundaries, volume)
    return (features * _BOUNDARY_WEIGHTS).sum(axis=1) + _BOUNDARY_OFFSET


def object_evidence(
    basins: Basins, groups: Array, candidates: Candidates, rim: Floats, form: Form, picture: Picture
) -> Array:
    """Return the log odds that each group of basins is an object, given the rims' membership."""
    features = object_features(basins, groups, candidates, rim, form, picture)
    return (features * _OBJECT_WEIGHTS).sum(axis=1) + _OBJECT_OFFSET


def object_features(
    basins: Basins, groups: Array, candidates: Candidates, rim: Floats, form: Form, picture: Picture
) -> Array:
    """Return the columns small, large, thin, long, concave, interior, rim, cut and short."""
    objects, labels = candidates.regions, groups.take(basins.labels)
    outline, contacts = find_edges(labels, picture.valid)
    edge = np.concatenate([outline[0], *contacts])
    owners, n = labels.take(edge), len(objects)
    is_cut = np.zeros(n, bool)
    for face in picture.faces():
        is_cut[labels[face]] = True
    size = np.log(objects.volume / form.volume(picture))
    width = np.log(objects.radius.clip(1e-3) / form.radius)
    tolerance = 0.2 / (_SLIGHT_CONCAVITY + form.concavity)
    interior = objects.height
    lined = np.bincount(owners, rim.take(edge), n) / np.bincount(owners, minlength=n).clip(1)
    # What the border cuts may be small, if it is plain to see or is hemmed in by other objects.
    excused = is_cut * ((interior + lined - _INDISTINCT) / _DISTINCT_RANGE).clip(
        candidates.shared, 1
    )
    length = size - picture.n_dimensions * width
    columns = (
        (-size).clip(0) * (1 - excused),
        size.clip(0),
        (-width).clip(0),
        length.clip(0, 2),
        (objects.concavity - form.concavity).clip(-0.03) * tolerance,
        interior,
        lined,
        is_cut,
        (-length).clip(0, 2) * ~is_cut,
    )
    return np.stack(columns, axis=1)
