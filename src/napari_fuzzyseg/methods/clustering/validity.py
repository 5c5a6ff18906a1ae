"""Chooses the number of classes by a validity index on a denoised sample."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.neighbors import local_medians, neighborhoods
from napari_fuzzyseg.kernels.clustering import distances, strongest
from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.methods.clustering.starts import add_centres, coreset, refine_centres

MOST_CLASSES = 10
_SAMPLE_SIZE = 1 << 14
_CLEARLY_BETTER = 0.06
_STRAY_SHARE = 0.002
_NEAR_BEST = 0.02  # of two numbers that score alike, the larger tells the user more
_CONTINUUM = 0.7  # about the most that a smooth ramp scores, whatever the number
_CAPTION = "Auto took the number at which the classes differ most. If others score alike, try them."


def denoised_features(frames: Sequence[Frame], encoder: Encoder, seed: int) -> Floats:
    """Return the features of a sample of local medians."""
    return encoder.encode(local_medians(neighborhoods(frames, _SAMPLE_SIZE, seed)))


def choose_class_count(features: Floats, seed: int, usual: int | None = None) -> tuple[int, Chart]:
    """Return the number of classes with the best silhouette, and the curve that shows it.

    The usual number, if there is one, gives way only to a clearly better one.
    """
    scores = silhouettes(features, MOST_CLASSES, seed)
    best = max(scores.values(), default=0.0)
    leeway = _NEAR_BEST if best > _CONTINUUM else 0
    chosen = max((k for k, score in scores.items() if score >= best - leeway), default=2)
    if usual in scores and scores[usual] >= best - _CLEARLY_BETTER:
        chosen = usual
    curve = Curve("tried", list(scores), list(scores.values()), style="points")
    lines = [VerticalLines("chosen", [chosen])]
    return chosen, Chart("number of classes", "how distinct", [curve], lines, _CAPTION)


def silhouettes(features: Floats, most_classes: int, seed: int) -> dict[int, float]:
    """Return the silhouette for each number of classes, adding one centre at a time."""
    features, weights = coreset(features, np.ones(features.shape[1], np.float32))
    rng = np.random.default_rng(seed)
    centres, scores = features[:, :1].T, {}
    for n_classes in range(2, most_classes + 1):
        centres = add_centres(features, weights, centres, n_classes, rng)
        if len(centres) < n_classes:
            break
        centres = refine_centres(features, weights, centres)
        scores[n_classes] = silhouette(features, weights, centres)
    return scores


def silhouette(features: Floats, weights: Floats, centres: Array) -> float:
    """Return the simplified silhouette: 1 - (distance to the nearest centre) / (to the next).

    Each class counts equally, so that a large background cannot hide how the rest is split. A
    handful of stray pixels scores 0.
    """
    squared = distances(features, centres)
    members = strongest(-squared)
    nearest, second = np.sqrt(np.partition(squared, 1, axis=0)[:2])
    widths = 1 - nearest / np.maximum(second, 1e-12)
    masses = np.bincount(members, weights, len(centres))
    totals = np.bincount(members, weights * widths, len(centres))
    is_class = masses >= _STRAY_SHARE * masses.sum()
    return float((totals[is_class] / masses[is_class]).sum() / len(centres))
