"""The energy of a threshold: how badly the pixels that it leaves uncertain match the edges."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.methods.threshold.mixture import Mixture
from napari_fuzzyseg.methods.threshold.otsu import otsu_means

BINS = 512
_BAND = 0.04  # the step in level, over the classes' contrast, that changes the log odds by 1
_PLAUSIBLE = (0.1, 0.67)  # of the way from the background's mean to the objects'
_BEYOND_CHANCE = 1.2  # a cut through plain noise reaches about 1.1
_LEEWAY = 0.07  # of the distance between two tissues, either side of halfway

_PEAK_SMOOTHING = BINS / 100
_FAINT_PEAK, _CLEAR_PEAK = 0.01, 0.04  # of the highest, in the root of the counts
_CLEAR_VALLEY = 0.85
_COUNTING_NOISE = 0.8  # in the root of the smoothed counts: what a handful of pixels can raise


@dataclass(frozen=True, eq=False)
class Histogram:
    """For each of `BINS` even levels, the number of pixels and the sum of their 1 - μ."""

    levels: Array
    counts: Array
    edges: Array

    @classmethod
    def of(cls, values: Floats, edgeness: Floats) -> Self:
        low = float(values.min())
        width = max(float(values.max()) - low, 1e-3) / (BINS - 1)
        bins = ((values - low) / width + 0.5).astype(np.intp)
        counts = np.bincount(bins, minlength=BINS).astype(float)
        return cls(low + width * np.arange(BINS), counts, np.bincount(bins, edgeness, BINS))

    def energy(self, contrast: float) -> Array:
        """Return Q = Σ Hμ + (1 - H)(1 - μ) for a threshold at each level, over its chance value.

        H is the class uncertainty between two equally wide classes that lie `contrast` apart. The
        result is 0 if the uncertain pixels are exactly the edges, and 1 if they are unrelated.
        """
        distances = np.arange(1 - BINS, BINS) * (self.levels[1] - self.levels[0])
        uncertainty = _uncertainty(distances, contrast)
        uncertain = np.convolve(uncertainty, self.counts, "valid")
        return self._over_chance(uncertain, np.convolve(uncertainty, self.edges, "valid"))

    def mixture_energy(self, mixture: Mixture, contrast: float, at: Array) -> Array:
        """Return the energy for thresholds at some indices of the levels, with H from a mixture.

        Its log odds are brought to one slope, or Q would compare the widths of the uncertain bands
        instead of their places.
        """
        reach = int(2 * _BAND * contrast / (self.levels[1] - self.levels[0])) + 1
        odds = np.abs(mixture.even_log_odds(self.levels, at, reach))
        odds *= _ENTROPY_STEPS / (_BAND * contrast)
        uncertainty = _ENTROPIES.take(np.minimum(odds + 0.5, len(_ENTROPIES) - 1).astype(np.intp))
        return self._over_chance(
            *(np.vecdot(uncertainty, each) for each in (self.counts, self.edges))
        )

    def _over_chance(self, uncertain: Array, both: Array) -> Array:
        """Return Q over its chance value, given ΣH and ΣH(1 - μ)."""
        edges = self.edges.sum()
        chance = uncertain * edges / self.counts.sum()
        return (uncertain + edges - 2 * both + 1e-9) / (uncertain + edges - 2 * chance + 1e-9)

    def has_edges_at(self, threshold: float, contrast: float) -> bool:
        """Tell whether the pixels that a threshold leaves uncertain are on edges beyond chance."""
        uncertainty = _uncertainty(self.levels - threshold, contrast)
        chance = np.sum(uncertainty * self.counts) * self.edges.sum() / self.counts.sum()
        return bool(np.sum(uncertainty * self.edges) > _BEYOND_CHANCE * chance)

    def otsu_means(self, n_classes: int) -> Array:
        """Return the mean levels of Otsu's classes."""
        return otsu_means(np.linspace(0, 1, BINS), self.counts, n_classes, self.levels)


def _uncertainty(distances: Array, contrast: float) -> Array:
    posterior = scipy.special.expit(distances / (_BAND * contrast))
    return (scipy.special.entr(posterior) + scipy.special.entr(1 - posterior)) / np.log(2)


_ENTROPY_STEPS = 64  # per unit of log odds
_ENTROPIES = _uncertainty(np.arange(24 * _ENTROPY_STEPS) / _ENTROPY_STEPS, 1 / _BAND)


@dataclass(frozen=True, eq=False)
class Cuts:
    """Thresholds, and the energy that they minimise at each level."""

    thresholds: tuple[float, ...]
    levels: Array
    energy: Array


def cut_objects(
    histogram: Histogram, polarity: int, mixture: Mixture | None = None
) -> tuple[Cuts, float, float]:
    """Return the best plausible cut between objects and background, its energy, their contrast.

    Without a mixture the classes are taken as equally wide, which is enough to rank backgrounds.
    """
    levels, counts = histogram.levels, histogram.counts
    means = histogram.otsu_means(2)
    if len(means) == 1:
        return Cuts((), levels, np.ones(BINS)), 1.0, 0.0
    contrast = means[1] - means[0]
    mass, moment = np.cumsum(counts), np.cumsum(counts * levels)
    dark, bright = moment / mass, (moment[-1] - moment) / np.maximum(mass[-1] - mass, 1)
    background, objects = (dark, bright)[::polarity]
    with np.errstate(divide="ignore", invalid="ignore"):
        way = (levels - background) / (objects - background)
    plausible = (mass < mass[-1]) & (way > _PLAUSIBLE[0]) & (way < _PLAUSIBLE[1])
    plausible &= polarity * (levels - means[::polarity][0]) > 0  # not in a dark rim or a halo
    halfway = np.searchsorted(levels, means.mean())
    at = np.flatnonzero(plausible) if plausible.any() else np.array([halfway])
    if mixture is None:
        energy = histogram.energy(contrast)[at]
    else:
        energy = histogram.mixture_energy(mixture, contrast, at)
    best, score = at[energy.argmin()], float(energy.min())
    if not histogram.has_edges_at(levels[best], contrast):
        best, score = halfway, 1.0  # the classes never meet, so the energy follows only the noise
    return Cuts((float(levels[best]),), levels[at], energy), score, float(bright[best] - dark[best])


def cut_tissues(histogram: Histogram, tissues: Array, mixture: Mixture) -> Cuts:
    """Return the best cut between each two neighbouring tissues."""
    levels, curve, thresholds = histogram.levels, np.ones(BINS), []
    for dark, bright in pairwise(tissues):
        at = np.flatnonzero((levels >= dark) & (levels <= bright))
        middle, near = (dark + bright) / 2, _LEEWAY * (bright - dark)
        if (candidates := at[np.abs(levels[at] - middle) <= near]).size:
            curve[at] = histogram.mixture_energy(mixture, bright - dark, at)
            middle = levels[candidates[curve[candidates].argmin()]]
        thresholds.append(float(middle))
    return Cuts(tuple(thresholds), levels, curve)


def find_tissues(histogram: Histogram, n_tissues: int | None) -> Array:
    """Return the levels at which the image is homogeneous; with None, all the clear ones.

    They are the peaks of Σμ. Ranking them by their prominence in its root, where counting noise
    is even, lets a rare tissue beat a ripple on a common one.
    """
    inside = scipy.ndimage.gaussian_filter1d(
        histogram.counts - histogram.edges, _PEAK_SMOOTHING, mode="constant"
    )
    heights = np.sqrt(inside.clip(0) / inside.max())
    peaks, prominences = _peaks(heights)
    if n_tissues is None:
        clear = prominences > np.maximum(_CLEAR_PEAK, (1 - _CLEAR_VALLEY) * heights[peaks])
        clear &= prominences * np.sqrt(inside.max()) > _COUNTING_NOISE
        n_tissues = max(2, int(clear.sum()))
    if np.count_nonzero(prominences > _FAINT_PEAK) < n_tissues:
        return histogram.otsu_means(n_tissues)
    return histogram.levels[np.sort(peaks[np.argsort(-prominences)[:n_tissues]])]


def _peaks(heights: Array) -> tuple[Array, Array]:
    peaks, properties = scipy.signal.find_peaks(np.pad(heights, 1), prominence=0)
    return peaks - 1, properties["prominences"]
