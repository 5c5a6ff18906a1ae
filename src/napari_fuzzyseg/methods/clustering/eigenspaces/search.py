"""Finds clusters where nothing is painted, by fuzzy c-means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import nearest_centres, to_memberships
from napari_fuzzyseg.methods.clustering.eigenspaces.clusters import (
    Clusters,
    Lighting,
    class_memberships,
    directed_distances,
)
from napari_fuzzyseg.methods.clustering.loop import iterate
from napari_fuzzyseg.methods.clustering.starts import quick_k_means, starting_centres
from napari_fuzzyseg.methods.clustering.validity import silhouette

_DARK = 0.05  # below this length a colour's direction is mostly noise
_RANKING_FUZZINESS = 1.5  # fixed, so that the choice of lighting does not follow the user's


@dataclass(frozen=True, eq=False)
class Points:
    """Weighted features (feature, point) that stand for the image."""

    features: Floats
    weights: Floats

    def where(self, kept: Array) -> "Points":
        return Points(self.features.compress(kept, axis=1), self.weights[kept])


@dataclass(frozen=True, eq=False)
class Found:
    """Clusters, the index of the class that owns each, and how they were reached."""

    clusters: Clusters
    owners: Array
    lighting: Lighting
    n_iter: int = 0
    converged: bool = True

    def memberships(self, points: Points) -> Floats:
        whitenings = self.clusters.whitenings(self.lighting)
        squared = directed_distances(points.features, self.clusters.centres, whitenings)
        return class_memberships(squared, self.owners, _RANKING_FUZZINESS)

    def doubt(self, points: Points) -> float:
        """Return how far the points' highest memberships fall short of 1, on average."""
        return float(np.average(1 - self.memberships(points).max(axis=0), weights=points.weights))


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

        solution = iterate(step, clusters.centres, self.max_iter, self.tol)
        return Found(
            clusters, np.arange(len(clusters)), lighting, solution.n_iter, solution.converged
        )


def _chromaticity(points: Points, black: float) -> Points:
    """Return the colours' directions from black, the dark and noisy ones with little weight."""
    rays = points.features - np.float32(black)
    lengths = np.maximum(np.linalg.norm(rays, axis=0), np.float32(_DARK))
    return replace(points, features=rays / lengths, weights=points.weights * lengths**2)


def _hard_clusters(points: Points, members: Array) -> Clusters:
    return Clusters.of(
        points.features, np.equal.outer(np.unique(members), members) * points.weights
    )
