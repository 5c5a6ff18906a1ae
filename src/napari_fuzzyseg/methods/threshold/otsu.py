"""Otsu's threshold, for two classes or more."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.image.emptiness import is_empty
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import draw_sample
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import ClassMethod, Model
from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.methods.result import Result

# One threshold is a scan of the bins, so it can afford every 16-bit level. More take all pairs.
_BINS_FOR_TWO = 65535
_BINS_FOR_MORE = 1020
_FEW_VALUES = 4096  # these are sorted sooner than all the bins are scanned
_CHART_BINS = 85
_NEAR = 0.2  # of the distance between the two classes' means: the reach of a triangular window
_CROWDED = 0.11  # of the pixels near the threshold; an even spread has 0.1, and a Gaussian 0.13
_FEW_LEVELS = 32


class Otsu(ClassMethod):
    """Cut the brightness histogram where the variance between the classes is greatest.

    References
    ----------
    .. [1] Otsu (1979). A threshold selection method from gray-level histograms.
       :doi:`10.1109/TSMC.1979.4310076`

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(3)
    >>> result = fs.segment(image, fs.Otsu(n_classes=3))
    >>> print((result.labels == truth).mean() > 0.99)
    True
    """

    name = "otsu"
    title = "Otsu threshold"
    good_for = "Evenly lit images whose classes differ clearly in brightness."
    fuzzy = False
    favours_rare_signal = False  # the criterion stays the textbook's

    n_classes: parameters.FixedNClasses = 2

    def fit(self, frames: Sequence[Frame]) -> "ThresholdModel":
        sample = draw_sample(frames, seed=0)
        encoder = Encoder.fit(frames, sample, "grey")
        levels = encoder.brightness(sample.values)
        thresholds = otsu_thresholds(levels, sample.weights, self.n_classes)
        bars = np.minimum((levels * _CHART_BINS).astype(np.intp), _CHART_BINS - 1)
        counts = np.bincount(bars, sample.weights, _CHART_BINS)
        middles = encoder.in_units((np.arange(_CHART_BINS) + 0.5) / _CHART_BINS)
        in_units = encoder.in_units(thresholds)
        return ThresholdModel(
            method=self,
            encoder=encoder,
            classes=tuple(range(1, len(thresholds) + 2)),
            thresholds=tuple(in_units.tolist()),
            notes=_separation_notes(frames, levels, sample.weights, thresholds),
            chart=Chart(
                "intensity",
                "share of pixels",
                [Curve("pixels", middles, counts / counts.sum(), style="area")],
                [VerticalLines("threshold", in_units)],
                "A good threshold lies in a valley between two peaks.",
            ),
        )


class ThresholdModel(Model):
    """Ascending thresholds in the image's own units."""

    thresholds: tuple[float, ...]

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        if len(self.thresholds) != self.n_classes - 1:
            raise ValueError(f"{self.n_classes} classes need {self.n_classes - 1} threshold(s)")
        return self

    @property
    def cuts(self) -> Array:
        """The thresholds in the encoder's scale."""
        return (np.array(self.thresholds) - self.encoder.low) / self.encoder.span

    def _highest_below(self, index: int, cut: float) -> int:
        """Return the last whole value that is not above a cut, as the encoder rounds it."""
        values = math.floor(self.thresholds[index]) + np.arange(-1.0, 2.0)
        levels = self.encoder.encode(values[:, None].astype(np.float32), HEADROOM)[0]
        return int(values[0]) + int(np.count_nonzero(levels <= cut)) - 1

    def apply(self, frame: Frame) -> Result:
        labels = np.ones(frame.size, label_dtype(self.n_classes))

        cuts, dtype = self.cuts.astype(np.float32), frame.pixels.dtype
        is_stored_grey = frame.n_channels == 1 and dtype.kind in "iu" and dtype.itemsize <= 2
        if is_stored_grey:
            cuts = np.array([self._highest_below(at, cut) for at, cut in enumerate(cuts)])

        def fill(start: int, stop: int) -> None:
            if is_stored_grey:
                levels = frame.rows[start:stop, 0]
            else:
                levels = self.encoder.encode_range(frame, start, stop)[0]
            for cut in cuts.tolist():
                labels[start:stop] += levels > cut

        map_chunks(fill, frame.size, chunk=1 << (20 if is_stored_grey else 16))
        labels = labels.reshape(frame.shape)
        return Result(self, labels if frame.valid is None else labels * frame.valid)


def _separation_notes(
    frames: Sequence[Frame], levels: Array, weights: Array, thresholds: Array
) -> tuple[str, ...]:
    """Say if a single threshold lies in no valley of the histogram, or cuts only noise."""
    if len(thresholds) != 1:
        return ()
    offsets = levels - np.float32(thresholds[0])
    sides = (weights * (offsets > 0), weights * (offsets <= 0))
    contrast = sum(np.abs(offsets * side).sum() / side.sum() for side in sides)
    crowd = (weights * (1 - np.abs(offsets) / (_NEAR * contrast)).clip(0)).sum() / weights.sum()
    # Coarse levels leave gaps that look like valleys.
    is_coarse = np.abs(offsets).min() * 2 * _FEW_LEVELS > 1
    if crowd < _CROWDED and not (is_coarse and is_empty(frames)):
        return ()
    return (
        "Otsu's two classes are not separated: the threshold cuts through one peak of the "
        "histogram. For rare or unevenly lit objects, try Mixture threshold (GMMThreshold).",
    )


def otsu_thresholds(levels: Array, weights: Array, n_classes: int) -> Array:
    """Return the best thresholds for weighted levels in 0..1; fewer if there are too few levels.

    Each lies midway between the occupied levels on either side of it.
    """
    bins = np.rint(levels * (_BINS_FOR_TWO if n_classes == 2 else _BINS_FOR_MORE)).astype(np.intp)
    if len(bins) < _FEW_VALUES:
        bins = np.unique(bins, return_inverse=True)[1]
    masses, moments = np.bincount(bins, weights), np.bincount(bins, weights * levels.astype(float))
    occupied = np.flatnonzero(masses > 0)
    masses, moments = masses[occupied], moments[occupied]
    cuts = _best_cuts(masses, moments, min(n_classes, len(masses)))
    means = moments / masses
    return (means[cuts - 1] + means[cuts]) / 2


def otsu_means(levels: Array, weights: Array, n_classes: int, values: Array) -> Array:
    """Return the weighted mean of `values` in each of Otsu's classes of `levels`."""
    members = np.searchsorted(otsu_thresholds(levels, weights, n_classes), levels)
    return np.bincount(members, weights * values) / np.bincount(members, weights)


def _best_cuts(masses: Array, moments: Array, n_classes: int) -> Array:
    """Return where each later class begins, by dynamic programming on Σ moment² / mass."""
    if n_classes == 1:
        return np.empty(0, np.intp)
    mass, moment = np.cumsum(masses), np.cumsum(moments)
    best = moment**2 / mass  # of the classes so far, if they end with each bin
    previous_ends = []
    if n_classes > 2:
        gains = _gain(moment[:, None] - moment, mass[:, None] - mass)
        for _ in range(n_classes - 2):
            progress.report()
            totals = gains + best
            previous_ends.append(totals.argmax(axis=1))
            best = totals.max(axis=1)
    ends = [(best + _gain(moment[-1] - moment, mass[-1] - mass)).argmax()]
    for previous in reversed(previous_ends):
        ends.append(previous[ends[-1]])
    return np.array(ends[::-1]) + 1


def _gain(moment: Array, mass: Array) -> Array:
    return np.divide(moment**2, mass, out=np.full(mass.shape, -np.inf), where=mass > 0)
