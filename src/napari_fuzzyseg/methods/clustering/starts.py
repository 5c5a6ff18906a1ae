"""Starting centres: the best of several quick k-means runs on a coreset of the pixels."""

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import distances, lloyd, nearest_centres
from napari_fuzzyseg.kernels.color import mix

_CORESET_SIZE = 2048
_RESTARTS = 6
_CANDIDATES = 8
_SAME_POINT = 1e-12  # a squared distance that rounding alone can cause


def starting_centres(features: Floats, weights: Floats, n_classes: int, seed: int) -> Array:
    """Return `n_classes` well-placed centres, or as many as there are distinct points."""
    points, masses = coreset(features, weights)
    rng = np.random.default_rng(seed)
    tries = [quick_k_means(points, masses, n_classes, rng) for _ in range(_RESTARTS)]
    best = min(tries, key=lambda centres: inertia(points, masses, centres))
    return add_centres(features, weights, best, n_classes, rng)  # any that the coreset missed


def coreset(features: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return a lightweight coreset: a few weighted points for all, rare and distant ones too.

    Points are picked at even steps after sorting, so the coreset does not depend on the order of
    the pixels, nor on whether equal ones were counted together.
    """
    direction = np.sqrt(np.arange(2, len(features) + 2))  # irrational ratios rarely tie
    order = mix(direction[None], features)[0].argsort()
    mean = np.einsum("fi,i->f", features, weights, dtype=float) / weights.sum(dtype=float)
    spread = distances(features, mean[None])[0]
    importance = spread + np.float32(np.average(spread, weights=weights) + _SAME_POINT)
    cumulative = np.cumsum((weights * importance)[order], dtype=float)
    steps = (np.arange(_CORESET_SIZE) + 0.5) * (cumulative[-1] / _CORESET_SIZE)
    picked = order[np.searchsorted(cumulative, steps)]
    return features.take(picked, axis=1), importance.min() / importance[picked]


def quick_k_means(
    features: Floats, weights: Floats, n_classes: int, rng: np.random.Generator
) -> Array:
    """Return the centres that a short k-means run reaches from a k-means++ start."""
    first = features[:, _draw(weights, 1, rng)].T
    return refine_centres(features, weights, add_centres(features, weights, first, n_classes, rng))


def refine_centres(features: Floats, weights: Floats, centres: Array) -> Array:
    """Return the centres after a short k-means run."""
    progress.report()
    return lloyd(features, weights, centres, 30, 1e-3)


def add_centres(
    features: Floats, weights: Floats, centres: Array, n_classes: int, rng: np.random.Generator
) -> Array:
    """Add centres by greedy k-means++ until there are `n_classes`, or one on every point."""
    if len(centres) >= n_classes:
        return centres
    nearest = nearest_centres(features, centres)[1]
    while len(centres) < n_classes and nearest.max() > _SAME_POINT:
        chances = weights * nearest * (nearest > _SAME_POINT)
        candidates = features[:, _draw(chances, _CANDIDATES, rng)].T
        options = np.minimum(distances(features, candidates), nearest)
        best = (options * weights).sum(axis=1).argmin()
        centres, nearest = np.vstack([centres, candidates[best]]), options[best]
    return centres


def inertia(features: Floats, weights: Floats, centres: Array) -> float:
    """Return the weighted sum of squared distances to the nearest centre."""
    return float((weights * nearest_centres(features, centres)[1]).sum(dtype=float))


def _draw(chances: Floats, count: int, rng: np.random.Generator) -> Array:
    cumulative = np.cumsum(chances, dtype=float)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right")
