"""Thresholds from a Gaussian mixture, class uncertainty and fuzzy similarity (Guo 2013)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.image.background import Background, Polarity
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import draw_sample
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import ClassMethod
from napari_fuzzyseg.methods.result import Result, classify
from napari_fuzzyseg.methods.threshold.energy import (
    Cuts,
    Histogram,
    cut_objects,
    cut_tissues,
    find_tissues,
)
from napari_fuzzyseg.methods.threshold.explanation import threshold_chart
from napari_fuzzyseg.methods.threshold.flattening import choose_flattening, find_polarity
from napari_fuzzyseg.methods.threshold.levels import (
    Denoising,
    brightness_of,
    neighborhood_reach,
    sharpened,
    similarity,
)
from napari_fuzzyseg.methods.threshold.mixture import Mixture
from napari_fuzzyseg.methods.threshold.otsu import ThresholdModel, otsu_means, otsu_thresholds
from napari_fuzzyseg.methods.threshold.subsample import Subsample

SIMILARITY = "similarity"
# Objects that glow differ widely in brightness, so their faint edges must count. Objects that
# absorb are all about as dark, and faint edges among them are stains or show-through.
_TOLERANCES = {1: 1.65, -1: 3.0}
_TABLE_STEPS = 2048  # posteriors are tabulated at this many levels per intensity range


@dataclass(frozen=True, eq=False)
class _Thresholding:
    """The histogram of the levels that are thresholded, and how it was made."""

    histogram: Histogram
    n_classes: int
    cut: Callable[[Mixture], Cuts]
    similarity_scale: float
    denoising: Denoising
    polarity: Polarity | None = None
    background: Background | None = None


class GMMThreshold(ClassMethod):
    """Threshold a Gaussian mixture where the pixels that it leaves uncertain lie on edges.

    References
    ----------
    .. [1] Guo Hong (2013). Thresholding by a Gaussian mixture model and similarity (in
       Chinese). 电视技术 37(3).

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.blurred_tissues()
    >>> result = fs.segment(image, fs.GMMThreshold(n_classes=4))
    >>> print((result.labels == truth).mean() > 0.95)
    True
    """

    name = "gmm-threshold"
    title = "Mixture threshold"
    good_for = "Brightness classes with blurred edges, unequal areas or an uneven background."
    maps = (SIMILARITY,)
    working_bytes = 28

    n_classes: parameters.NClasses = 2
    flatten: Annotated[
        bool,
        parameters.basic(
            "Even out background",
            "With two classes, take away an uneven background if the image has one.",
        ),
    ] = True
    use_neighbors: Annotated[
        bool,
        parameters.advanced(
            "Use neighbours",
            "Smooth away noise, and let the pixels around a doubtful one decide it. "
            "Without this, a pixel's class depends on its level alone.",
        ),
    ] = True
    n_gaussians: Annotated[
        int,
        parameters.advanced(
            "Gaussians", "The size of the mixture. It grows if the classes need more.", ge=2, le=64
        ),
    ] = 7
    seed: parameters.Seed = 0

    def fit(self, frames: Sequence[Frame]) -> "GMMThresholdModel":
        sample = draw_sample(frames, self.seed)
        encoder = Encoder.fit(frames, sample, "grey")
        levels = encoder.brightness(sample.values)
        denoising = Denoising.fit(frames, encoder, self.seed)
        found = self._as_tissues(frames, encoder, denoising, np.unique(levels))
        if found is None:
            contrast = float(np.ptp(otsu_means(levels, sample.weights, 2, levels)))
            denoising = denoising.for_two_classes(contrast)
            found = self._as_objects(frames, encoder, denoising)

        histogram, n_gaussians = found.histogram, max(self.n_gaussians, found.n_classes)
        mixture, solution = Mixture.fit(histogram.levels, histogram.counts, n_gaussians)
        cuts = found.cut(mixture)
        n_classes = len(cuts.thresholds) + 1
        otsu = otsu_thresholds(levels, sample.weights, n_classes)
        return GMMThresholdModel(
            method=self,
            encoder=encoder,
            classes=tuple(range(1, n_classes + 1)),
            converged=solution.converged,
            n_iter=solution.n_iter,
            thresholds=tuple(encoder.in_units(cuts.thresholds).tolist()),
            mixture=mixture,
            similarity_scale=found.similarity_scale,
            denoising=found.denoising,
            polarity=found.polarity,
            background=found.background,
            chart=threshold_chart(encoder, histogram, mixture, cuts, otsu),
        )

    def _as_tissues(
        self, frames: Sequence[Frame], encoder: Encoder, denoising: Denoising, distinct: Floats
    ) -> _Thresholding | None:
        """Find the homogeneous levels; None if the classes are objects and background."""
        wanted = self.n_classes if isinstance(self.n_classes, int) else None
        one_level_each = len(distinct) <= (wanted or 2)
        if wanted == 2 and not one_level_each:
            return None
        if one_level_each or not self.use_neighbors:
            denoising = denoising.replace(edge=0)
        subsample = Subsample.of(frames, encoder, denoising)
        histogram = Histogram.of(subsample.denoised, subsample.edgeness)
        tissues = distinct.astype(float) if one_level_each else find_tissues(histogram, wanted)
        if len(tissues) <= 2 and wanted != 1 and not one_level_each:
            return None
        cut = partial(cut_tissues, Histogram.of(subsample.blurred, subsample.edgeness), tissues)
        return _Thresholding(histogram, len(tissues), cut, subsample.similarity_scale, denoising)

    def _as_objects(
        self, frames: Sequence[Frame], encoder: Encoder, denoising: Denoising
    ) -> _Thresholding:
        if not self.use_neighbors:
            denoising = denoising.replace(edge=0)
        subsample = Subsample.of(frames, encoder, denoising)
        polarity = find_polarity(subsample)
        subsample = replace(subsample, tolerance=_TOLERANCES[polarity])
        best = choose_flattening(subsample, polarity, allowed=self.flatten)
        histogram = Histogram.of(subsample.denoised - best.excess, subsample.edgeness)

        def cut(mixture: Mixture) -> Cuts:
            return cut_objects(best.histogram, polarity, mixture)[0]

        scale = subsample.similarity_scale
        return _Thresholding(histogram, 2, cut, scale, denoising, polarity, best.background)


class GMMThresholdModel(ThresholdModel):
    """Ascending thresholds in the image's own units. All else is in the encoder's scale."""

    method: GMMThreshold
    mixture: Mixture
    similarity_scale: PositiveFloat
    denoising: Denoising
    polarity: Polarity | None
    """None unless the classes are objects and their background."""
    background: Background | None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if list(self.thresholds) != sorted(self.thresholds):
            raise ValueError("the thresholds must ascend")
        if self.background and not self.polarity:
            raise ValueError("a background needs a polarity")
        return self

    def apply(self, frame: Frame) -> Result:
        brightness = brightness_of(frame, self.encoder)
        blurred = self.denoising.blurred(brightness, frame.spacing)
        levels = self._levels(brightness, blurred, frame.spacing).reshape(-1)
        table = self._posterior_table()

        def posteriors(start: int, stop: int) -> Floats:
            place = (levels[start:stop] + HEADROOM) * _TABLE_STEPS
            return table.take(np.fmin(np.fmax(place, 0), table.shape[1] - 1).astype(np.intp), 1)

        result = classify(self, frame, posteriors)
        gradients = filters.squared_gradient(blurred, frame.spacing)
        similarities = similarity(gradients, self.similarity_scale)
        if frame.valid is not None:
            similarities *= frame.valid
        return replace(result, maps={SIMILARITY: similarities})

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        reach = np.array(self.denoising.reach(spacing)) + 1
        if self.background:
            reach += self.background.reach(spacing)
        if self.polarity:
            reach += neighborhood_reach(spacing)
        return tuple(reach.tolist())

    def _levels(self, brightness: Floats, blurred: Floats, spacing: tuple[float, ...]) -> Floats:
        levels = self.denoising.denoised(brightness, spacing)
        if self.polarity and self.background:
            levels = self.background.flattened(levels, blurred, spacing, self.polarity)
        if self.polarity and self.method.use_neighbors:
            return sharpened(levels, spacing, self.polarity)
        return levels

    def _posterior_table(self) -> Floats:
        steps = np.arange(int((1 + 2 * HEADROOM) * _TABLE_STEPS))
        table = self.mixture.posteriors((steps + 0.5) / _TABLE_STEPS - HEADROOM, self.cuts.tolist())
        return np.where(table < 1e-18, 0, table).astype(np.float32)  # subnormals are slow
