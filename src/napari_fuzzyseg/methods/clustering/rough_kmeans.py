"""K-means whose number of classes and starting means come from rough sets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.neighbors import CENTRE, local_medians, neighborhoods
from napari_fuzzyseg.kernels.clustering import distances
from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.methods.clustering.kmeans import KMeans
from napari_fuzzyseg.methods.clustering.problem import Problem
from napari_fuzzyseg.methods.clustering.starts import add_centres, coreset
from napari_fuzzyseg.methods.clustering.validity import MOST_CLASSES

_SAMPLE_SIZE = 1 << 13
_TOLERANCE = 0.15  # of the features' spread: closer values are indiscernible
_NEARLY_EMPTY = 0.005  # of the pixels
_LEAST_ROUGHNESS = 0.2  # of at most 0.5; values that only occur on edges have about none
_VALLEY = 0.6  # two peaks are classes if the histon between them dips to this share of the lower


class RoughKMeans(KMeans):
    """Start k-means from the peaks of the histon, a histogram that favours uniform regions.

    References
    ----------
    .. [1] Zhu Danqing (2014). Thesis on image segmentation by cluster analysis.
    .. [2] Mushrif and Ray (2008). Paper on colour segmentation by rough sets and the histon.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(5, color=True)
    >>> result = fs.segment(image, fs.RoughKMeans())
    >>> result.n_classes
    5
    """

    name = "rough-kmeans"
    title = "Rough-set k-means"
    good_for = "Flat regions whose number you do not know: it finds the classes itself."

    def start(self, problem: Problem, clean: Floats | None = None) -> tuple[Array, Chart | None]:
        granules = Granules.of(problem, self.seed)
        candidates = coreset(granules.features, granules.upper_weights)[0][:, ::8].T
        peaks = granules.significant_peaks(candidates)[:MOST_CLASSES]
        n_classes = max(len(peaks), 2) if self.n_classes == "auto" else self.n_classes
        centres = granules.spread_out(peaks, candidates, n_classes)
        chart = _chart(granules, centres, problem) if problem.encoder.n_channels == 1 else None
        rng = np.random.default_rng(self.seed)
        return add_centres(problem.features, problem.weights, centres, n_classes, rng), chart


@dataclass(frozen=True, eq=False)
class Granules:
    """Sampled pixels' features, and whether each pixel's neighbours are like it."""

    features: Floats
    uniform: Array
    tolerance: float

    @classmethod
    def of(cls, problem: Problem, seed: int) -> Self:
        around = neighborhoods(problem.frames, _SAMPLE_SIZE, seed)
        features = problem.encoder.encode(local_medians(around))
        planes = np.stack([problem.encoder.encode(values) for values in np.moveaxis(around, -1, 0)])
        variation = np.sqrt(((planes - planes[CENTRE]) ** 2).sum(axis=1).mean(axis=0))
        noise, spread = np.median(variation), np.sqrt(features.var(axis=1).sum())
        tolerance = max(float(_TOLERANCE * spread), float(noise / 2), 1e-6)
        return cls(features, variation <= 3 * tolerance, tolerance)

    @property
    def upper_weights(self) -> Floats:
        return self.uniform + np.float32(1)

    def approximations(self, values: Array) -> tuple[Array, Array]:
        """Return the histogram (lower approximation) and histon (upper) at each of the values."""
        near = distances(self.features, values) <= self.tolerance**2
        lower = np.array([np.count_nonzero(row) for row in near])  # faster than along an axis
        upper = lower + [np.count_nonzero(row) for row in near & self.uniform]
        return lower / len(self.uniform), upper / len(self.uniform)

    def significant_peaks(self, candidates: Array) -> Array:
        """Return the candidates that a valley parts from every stronger one, strongest first."""
        lower, upper = self.approximations(candidates)
        significant = (lower >= _NEARLY_EMPTY) & (1 - lower / upper >= _LEAST_ROUGHNESS)
        order = np.argsort(-upper, kind="stable")
        candidates, upper, significant = candidates[order], upper[order], significant[order]
        apart = distances(candidates.T.copy(), candidates)
        peaks = [0]
        for index in np.flatnonzero(significant[1:]) + 1:
            stronger = apart[index, :index].argmin()
            if apart[index, stronger] > (2 * self.tolerance) ** 2:
                between = np.linspace(candidates[index], candidates[stronger], 9)
                if self.approximations(between)[1].min() < _VALLEY * upper[index]:
                    peaks.append(int(index))
        return candidates[peaks]

    def spread_out(self, peaks: Array, candidates: Array, n_classes: int) -> Array:
        """Pick up to `n_classes` peaks, then candidates, that best cover the pixels."""
        centres, nearest = peaks[:1], distances(self.features, peaks[:1])[0]
        for pool in (peaks, candidates):
            if len(centres) >= n_classes:
                break
            squared = distances(self.features, pool)
            while len(centres) < n_classes:
                gains = (np.maximum(nearest - squared, 0) * self.upper_weights).sum(axis=1)
                best = gains.argmax()
                if gains[best] == 0:
                    break
                centres, nearest = (
                    np.vstack([centres, pool[best]]),
                    np.minimum(nearest, squared[best]),
                )
        return centres


def _chart(granules: Granules, centres: Array, problem: Problem) -> Chart:
    levels, encoder = np.linspace(0, 1, 128), problem.encoder
    lower, upper = granules.approximations(levels[:, None])
    values = encoder.in_units(levels)
    curves = [Curve("all pixels", values, lower, "area"), Curve("flat areas twice", values, upper)]
    starts = VerticalLines("class", encoder.in_units(centres[:, 0]))
    caption = "A class starts at each brightness that large, flat areas have."
    return Chart("intensity", "share of pixels", curves, [starts], caption)
