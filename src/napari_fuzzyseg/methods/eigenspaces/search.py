"""Finds clusters: under the scribbles, and by fuzzy c-means where nothing is painted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import nearest_centres, to_memberships
from napari_fuzzyseg.methods.clustering.loop import iterate
from napari_fuzzyseg.methods.clustering.starts import quick_k_means, starting_centres
from napari_fuzzyseg.methods.clustering.validity import silhouette
from napari_fuzzyseg.methods.eigenspaces.clusters import Clusters, Lighting, directed_distances

_MOST_PAINTED = 4096  # pixels of one class
_MOST_PARTS = 4  # colours of one class
_CLEAR_SPLIT = 0.8  # the share of the variance that two colours explain; one Gaussian gives 0.64
_WIDE_SPLIT = 0.7  # of the distance to the nearest other class
_LONE_GAP = 0.2  # stands in for that distance if one class is painted
_LEAST_PART = 4  # pixels
_DARK = 0.05  # below this length a colour's direction is mostly noise
_FOREIGN = 3.0  # standard deviations from every painted cluster
_FRINGE, _FRINGE_SHARE = 7.0, 0.1  # a cluster this near and this small is a tail
_LEAST_FOREIGN = 0.005  # share of the pixels


@dataclass(frozen=True, eq=False)
class Points:
    """Weighted features (feature, point) that stand for the image."""

    features: Floats
    weights: Floats

    def where(self, kept: Array) -> "Points":
        return Points(self.features.compress(kept, axis=1), self.weights[kept])


@dataclass(frozen=True, eq=False)
class Found:
    """Free clusters, and how fuzzy c-means reached them."""

    clusters: Clusters
    lighting: Lighting
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Search:
    """Fuzzy c-means with a direction per cluster (Gustafson and Kessel)."""

    fuzziness: float
    max_iter: int
    tol: float
    seed: int

    def run(self, points: Points, lightings: Sequence[Lighting], n_clusters: int) -> Found:
        """Cluster points under the lighting that gives the clearest start."""
        starts = [self._start(points, lighting, n_clusters) for lighting in lightings]
        best = max(range(len(starts)), key=lambda index: starts[index][0])
        return self._iterate(points, lightings[best], starts[best][1])

    def cover(self, points: Points, n_clusters: int) -> tuple[Clusters, Array]:
        """Describe points by a few hard clusters and their masses, when only the union matters."""
        rng = np.random.default_rng(self.seed)
        centres = quick_k_means(points.features, points.weights, n_clusters, rng)
        members = nearest_centres(points.features, centres)[0]
        masses = np.bincount(members, points.weights)
        return _hard_clusters(points, members), masses[masses > 0]

    def _start(
        self, points: Points, lighting: Lighting, n_clusters: int
    ) -> tuple[tuple[int, float], Clusters]:
        """Return hard clusters, of chromaticity if shade is discounted, after their merit."""
        view = _chromaticity(points, lighting.black) if lighting.shade else points
        centres = starting_centres(view.features, view.weights, n_clusters, self.seed)
        clarity = silhouette(view.features, view.weights, centres) if len(centres) > 1 else 0.0
        clusters = _hard_clusters(points, nearest_centres(view.features, centres)[0])
        return (len(clusters), clarity), clusters

    def _iterate(self, points: Points, lighting: Lighting, clusters: Clusters) -> Found:
        def step(_: Array) -> Array:
            nonlocal clusters
            whitenings = clusters.whitenings(lighting, volume_share=1)
            squared = directed_distances(points.features, clusters.centres, whitenings)
            memberships = to_memberships(squared, self.fuzziness).astype(float)
            shares = memberships**self.fuzziness * points.weights
            clusters = Clusters.of(points.features, shares)
            return clusters.centres

        outcome = iterate(step, clusters.centres, self.max_iter, self.tol)
        return Found(clusters, lighting, outcome.n_iter, outcome.converged)


def painted_clusters(painted: Sequence[Floats]) -> tuple[Clusters, list[int]]:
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


def foreign_points(points: Points, painted: Clusters, lighting: Lighting) -> Points | None:
    """Return the points that no painted cluster explains, or None if there are hardly any."""
    foreign = _deviations(points.features, painted, lighting) > _FOREIGN
    enough = points.weights[foreign].sum() > _LEAST_FOREIGN * points.weights.sum()
    return points.where(foreign) if enough else None


def without_fringes(
    rest: Clusters, shares: Array, painted: Clusters, lighting: Lighting
) -> Clusters:
    """Drop the clusters that are only the painted colour's own tails, unless all are.

    `shares` are the clusters' masses over the mass that the painted ones explain.
    """
    deviations = _deviations(rest.centres.T.astype(np.float32, order="C"), painted, lighting)
    kept = deviations > np.where(shares < _FRINGE_SHARE, _FRINGE, _FOREIGN)
    return Clusters(rest.centres[kept], rest.covariances[kept]) if kept.any() else rest


def furthest_points(points: Points, painted: Clusters) -> Points | None:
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


def _chromaticity(points: Points, black: float) -> Points:
    """Return the colours' directions from black, the dark and noisy ones with little weight."""
    rays = points.features - np.float32(black)
    lengths = np.maximum(np.linalg.norm(rays, axis=0), np.float32(_DARK))
    return replace(points, features=rays / lengths, weights=points.weights * lengths**2)


def _hard_clusters(points: Points, members: Array) -> Clusters:
    return Clusters.of(
        points.features, np.equal.outer(np.unique(members), members) * points.weights
    )
