"""Clusters from scribbles: those under them, and those for the classes that are not painted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import nearest_centres
from napari_fuzzyseg.methods.clustering.eigenspaces.clusters import (
    Clusters,
    Lighting,
    directed_distances,
)
from napari_fuzzyseg.methods.clustering.eigenspaces.search import Found, Points, Search

_MOST_PAINTED = 4096  # pixels of one class
_MOST_PARTS = 4  # colours of one class
_CLEAR_SPLIT = 0.8  # the share of the variance that two colours explain; one Gaussian gives 0.64
_WIDE_SPLIT = 0.7  # of the distance to the nearest other class
_LONE_GAP = 0.2  # stands in for that distance if one class is painted
_LEAST_PART = 4  # pixels
_FOREIGN = 3.0  # standard deviations from every painted cluster
_FRINGE, _FRINGE_SHARE = 7.0, 0.1  # a cluster this near and this small is a tail
_LEAST_FOREIGN = 0.005  # share of the pixels
_REST_CLUSTERS = 6  # that describe everything that is not painted
_NEAR_BEST = 1.15  # a shade discount has to lessen the doubt by more than this factor


def guided(
    search: Search,
    points: Points,
    scribbled: Sequence[Floats],
    lightings: Sequence[Lighting],
    n_classes: int,
) -> Found:
    """Hold the painted clusters still, under the first lighting that leaves about the least doubt.

    The painted classes come first. Others are added until there are `n_classes`.
    """
    painted, owners = _painted_clusters(scribbled)
    options = [Found(painted, np.array(owners), lighting) for lighting in lightings]
    if n_classes > len(scribbled):
        unpainted = [_foreign_points(points, painted, lighting) for lighting in lightings]
        unpainted[0] = unpainted[0] or _furthest_points(points, painted)
        options = progress.staged_map(
            lambda pair: _completed(search, points, *pair, n_classes - len(scribbled)),
            list(zip(options, unpainted, strict=True)),
        )
    most = max(option.owners.max() for option in options)
    doubts = {option: option.doubt(points) for option in options if option.owners.max() == most}
    return next(o for o, doubt in doubts.items() if doubt <= _NEAR_BEST * min(doubts.values()))


def _completed(
    search: Search, points: Points, painted: Found, unpainted: Points | None, n_more: int
) -> Found:
    if unpainted is None:
        return painted
    if n_more > 1:
        found = search.run(unpainted, [painted.lighting], n_more)
    else:
        rest, masses = search.cover(unpainted, _REST_CLUSTERS)
        explained = max(points.weights.sum() - masses.sum(), 1e-9)
        rest = _without_fringes(rest, masses / explained, painted.clusters, painted.lighting)
        found = Found(rest, np.zeros(len(rest), int), painted.lighting)
    owners = np.r_[painted.owners, painted.owners.max() + 1 + found.owners]
    return replace(found, clusters=painted.clusters + found.clusters, owners=owners)


def _painted_clusters(painted: Sequence[Floats]) -> tuple[Clusters, list[int]]:
    """Return clusters for each class's scribbled features, and which class owns each."""
    painted = [features[:, :: features.shape[1] // _MOST_PAINTED + 1] for features in painted]
    means = np.array([features.mean(axis=1, dtype=float) for features in painted])
    parts, owners = [], []
    for owner, features in enumerate(painted):
        gaps = np.delete(np.linalg.norm(means - means[owner], axis=1), owner)
        colours = _colours(features, _WIDE_SPLIT * (gaps.min() if gaps.size else _LONE_GAP))
        parts += [Clusters.of(colour, np.ones((1, colour.shape[1]))) for colour in colours]
        owners += [owner] * len(colours)
    return reduce(add, parts), owners


def _foreign_points(points: Points, painted: Clusters, lighting: Lighting) -> Points | None:
    """Return the points that no painted cluster explains, or None if there are hardly any."""
    foreign = _deviations(points.features, painted, lighting) > _FOREIGN
    enough = points.weights[foreign].sum() > _LEAST_FOREIGN * points.weights.sum()
    return points.where(foreign) if enough else None


def _without_fringes(
    rest: Clusters, shares: Array, painted: Clusters, lighting: Lighting
) -> Clusters:
    """Drop the clusters that are only the painted colour's own tails, unless all are.

    `shares` are the clusters' masses over the mass that the painted ones explain.
    """
    deviations = _deviations(rest.centres.T.astype(np.float32, order="C"), painted, lighting)
    kept = deviations > np.where(shares < _FRINGE_SHARE, _FRINGE, _FOREIGN)
    return Clusters(rest.centres[kept], rest.covariances[kept]) if kept.any() else rest


def _furthest_points(points: Points, painted: Clusters) -> Points | None:
    """Return the points that are at least half as far from the scribbles as the furthest."""
    squared = nearest_centres(points.features, painted.centres)[1]
    return points.where(squared > squared.max() / 4) if squared.max() > 1e-12 else None


def _deviations(features: Floats, painted: Clusters, lighting: Lighting) -> Floats:
    """Return the distance to the nearest painted cluster, less what more channels add anyway."""
    whitenings = painted.whitenings(lighting, volume_share=0)
    squared = directed_distances(features, painted.centres, whitenings).min(axis=0)
    return np.sqrt(np.maximum(squared - (len(features) - 1), 0))


def _colours(features: Floats, least_gap: float) -> list[Floats]:
    """Split a class that was painted on plainly different colours, such as a mixed background."""
    waiting = [features]
    colours: list[Floats] = []
    while waiting:
        part = waiting.pop(0)
        room = len(waiting) + len(colours) + 2 <= _MOST_PARTS
        if room and (upper := _split(part, least_gap)) is not None:
            waiting += [part[:, upper], part[:, ~upper]]
        else:
            colours.append(part)
    return colours


def _split(features: Floats, least_gap: float) -> Array | None:
    """Return one side of the best cut across the principal axis, if it is clear and wide."""
    n = features.shape[1]
    if n < 2 * _LEAST_PART:
        return None
    whole = Clusters.of(features, np.ones((1, n)))
    variances, axes = np.linalg.eigh(whole.covariances[0])
    along = np.einsum("f,fi->i", axes[:, -1], features - whole.centres.T)
    ordered, below = np.sort(along), np.arange(_LEAST_PART, n - _LEAST_PART + 1)
    gaps = -np.cumsum(ordered)[below - 1] * n / (below * (n - below))
    explained = gaps**2 * below * (n - below) / n**2
    best = explained.argmax()
    upper = along > ordered[below[best] - 1]
    clear = explained[best] > _CLEAR_SPLIT * variances[-1] and gaps[best] > least_gap
    return upper if clear and upper.any() else None
