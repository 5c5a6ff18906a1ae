"""Doubt in an object: a logistic function of how it differs from the image's typical one."""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np
from scipy.special import expit

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.doubt.scene import Scene
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import squared_gradient
from napari_fuzzyseg.methods.watershed.objects.graph import greatest, pair_codes
from napari_fuzzyseg.methods.watershed.objects.measuring import find_edges

WEIGHTS = {
    "large": 3.2,
    "concave": 1.4,
    "small": 1.2,
    "thin": 0.9,
    "no valley": 0.7,
    "contact": 1.9,
    "weak outline": 2.4,
    "faint": 1.6,
    "ragged image": 2.3,
}
"""The log odds of a wrong object for each unit of a cue. `benchmarks.doubt` fits them."""
OFFSET = -6.0

_SLIGHT_CONCAVITY = {2: 0.02, 3: 0.05}  # under half that of a square, and of a cube
_WEAK_EDGE = 0.5  # of a typical outline's gradient
_SLIGHT_SEPARATION = 0.3
_TINY = 1e-6  # of the image's range

Cues = Mapping[str, Array]


class Kind(StrEnum):
    """What is probably wrong at a place."""

    MERGED = "merged"
    SPLIT = "split"
    FALSE = "false"
    MISSED = "missed"


def object_doubts(frame: Frame, labels: Array) -> dict[int, float]:
    """Return the doubt in each object of a frame, by its number."""
    runs = Runs.of(labels)
    doubts = doubt_of(measure_cues(Scene.of(frame, runs)))[1:].tolist() if labels.any() else []
    return dict(zip(runs.numbers.tolist(), doubts, strict=True))


def measure_cues(scene: Scene) -> Cues:
    """Return each cue for each object. All but the last are about 0 for a typical one."""
    outline, contacts = find_edges(scene.labels, scene.picture.valid)
    rim = np.hstack([outline, contacts, contacts[::-1]])
    inside, around = _grey_moments(scene, scene.labels), _grey_moments(scene, scene.rings)
    contrast = inside[0] - around[0]
    separation = contrast / np.sqrt(inside[1] + around[1] + _TINY**2)
    faint = -np.log(separation.clip(0) + _SLIGHT_SEPARATION)
    return {
        **_shape_cues(scene),
        **_contact_cues(scene, rim, inside[0], contrast),
        "weak outline": _weak_share(scene, rim),
        "faint": faint - scene.typical(faint),
    }


def doubt_of(cues: Cues) -> Array:
    """Return how likely each object is to be wrong."""
    return np.asarray(expit(OFFSET + _log_odds(cues, *WEIGHTS)))


def kinds_of(cues: Cues) -> list[Kind]:
    """Return the fault that explains most of each object's doubt."""
    undersized = _log_odds(cues, "small", "thin")
    odds = {
        Kind.FALSE: _log_odds(cues, "weak outline", "faint") + undersized,
        Kind.MERGED: _log_odds(cues, "large", "concave") - undersized,
        Kind.SPLIT: np.where(
            cues["no valley"] > 0, _log_odds(cues, "no valley", "contact") + undersized, -np.inf
        ),
    }
    kinds = list(odds)
    return [kinds[index] for index in np.argmax(list(odds.values()), axis=0)]


def _log_odds(cues: Cues, *names: str) -> Array:
    return np.asarray(sum(WEIGHTS[name] * cues[name] for name in names))


def _shape_cues(scene: Scene) -> Cues:
    volume = scene.regions.volume
    size = np.log(volume / scene.typical(volume))
    is_whole = np.ones(len(size), bool)
    for face in scene.picture.faces():
        is_whole[scene.labels[face]] = False
    slight = _SLIGHT_CONCAVITY[max(scene.regions.n_dimensions, 2)]
    concavity = np.log1p(scene.regions.concavity / slight)
    return {
        "large": size.clip(0),
        "small": (-size).clip(0) * is_whole,
        "thin": np.log(scene.radius / scene.half_widths).clip(0),
        "concave": concavity - scene.typical(concavity),
        "ragged image": np.full(len(size), scene.typical(concavity)),
    }


def _contact_cues(scene: Scene, rim: Array, level: Array, contrast: Array) -> Cues:
    """Measure each object's shallowest valley towards a neighbour, and its longest contact."""
    codes, pair, faces = np.unique(pair_codes(*scene.sides), False, True, True)
    ends = np.stack([codes >> 32, codes & 0xFFFFFFFF])
    floor = np.bincount(pair, scene.picture.grey.take(scene.contacts).mean(axis=0)) / faces
    least_contrast = max(scene.typical(contrast) / 10, _TINY)
    depth = (level[ends].min(axis=0) - floor) / contrast[ends].min(axis=0).clip(least_contrast)
    lengths = np.bincount(scene.labels.take(rim[0]), minlength=len(level)).clip(1)
    contact = greatest(ends.ravel(), (faces / lengths[ends]).ravel().clip(max=1), len(level))
    return {
        "no valley": greatest(ends.ravel(), np.tile(1 - depth, 2).clip(max=2), len(level)),
        "contact": contact - scene.typical(contact),
    }


def _weak_share(scene: Scene, rim: Array) -> Array:
    """Return the share of each outline that follows no edge in the image."""
    squares = squared_gradient(scene.picture.grey, scene.picture.spacing)
    owners, slopes = scene.labels.take(rim[0]), np.sqrt(squares.take(rim)).mean(axis=0)
    return scene.means(owners, slopes < _WEAK_EDGE * scene.typical(scene.means(owners, slopes)))


def _grey_moments(scene: Scene, labels: Array) -> tuple[Array, Array]:
    """Return the mean and the variance under each label."""
    positions = np.flatnonzero(labels)
    owners, grey = labels.take(positions), scene.picture.grey.take(positions).astype(float)
    mean = scene.means(owners, grey)
    return mean, (scene.means(owners, grey**2) - mean**2).clip(0)
