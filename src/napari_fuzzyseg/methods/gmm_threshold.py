"""Thresholds from a Gaussian mixture, class uncertainty and fuzzy similarity (Guo 2013)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import Sample, draw_sample
from napari_fuzzyseg.kernels import stencils
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import ClassMethod, Model
from napari_fuzzyseg.methods.chart import Chart, Curve, Markers
from napari_fuzzyseg.methods.otsu import otsu_thresholds
from napari_fuzzyseg.methods.result import Result, classify
from napari_fuzzyseg.methods.thresholding import levels as filters
from napari_fuzzyseg.methods.thresholding.energy import Cuts, Histogram, cut_tissues, find_tissues
from napari_fuzzyseg.methods.thresholding.flattening import choose_flattening, find_polarity
from napari_fuzzyseg.methods.thresholding.levels import Background, Denoising, Polarity
from napari_fuzzyseg.methods.thresholding.mixture import Mixture
from napari_fuzzyseg.methods.thresholding.survey import Survey

SIMILARITY = "similarity"
_SCALE_IN_GRADIENTS = 2.0  # the similarity's σ over the root mean square gradient
_TABLE_STEPS = 2048  # posteriors are tabulated at this many levels per intensity range
_CHART_POOLING = 4


class GMMThreshold(ClassMethod):
    """Put the thresholds where the pixels that they leave uncertain lie on edges."""

    name = "gmm-threshold"
    title = "Mixture threshold (GMM)"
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
            "Gaussians", "The size of the mixture. It grows to two per class.", ge=2, le=64
        ),
    ] = 7
    seed: parameters.Seed = 0

    def fit(self, frames: Sequence[Frame]) -> "GMMThresholdModel":
        sample = draw_sample(frames, self.seed)
        encoder = Encoder.fit(frames, sample, "grey")
        denoising = Denoising.fit(frames, encoder, self.seed)
        if not self.use_neighbors:
            denoising = denoising.replace(edge=0)
        survey = Survey.of(frames, encoder, denoising)
        gradients = survey.points(lambda grid: grid.squared_gradient)
        scale = _SCALE_IN_GRADIENTS * float(np.sqrt(gradients.mean(dtype=float))) or 1.0
        edgeness = 1 - filters.similarity(gradients, scale)
        denoised = survey.points(lambda grid: grid.denoised)
        histogram = Histogram.of(denoised, edgeness)

        tissues = self._tissues(histogram, encoder.brightness(sample.values))
        polarity, background = None, None
        if tissues is None:
            polarity = find_polarity(survey)
            flattening = choose_flattening(survey, edgeness, polarity, allowed=self.flatten)
            background, cuts = flattening.background, flattening.cuts
            histogram = Histogram.of(denoised - flattening.excess, edgeness)
        else:
            blurred = survey.points(lambda grid: grid.blurred)
            cuts = cut_tissues(Histogram.of(blurred, edgeness), tissues)

        n_classes = len(cuts.thresholds) + 1
        n_gaussians = max(self.n_gaussians, 2 * n_classes)
        mixture, outcome = Mixture.fit(histogram.levels, histogram.counts, n_gaussians)
        return GMMThresholdModel(
            method=self,
            encoder=encoder,
            classes=tuple(range(1, n_classes + 1)),
            converged=outcome.converged,
            n_iter=outcome.n_iter,
            thresholds=tuple(encoder.low + encoder.span * cut for cut in cuts.thresholds),
            mixture=mixture,
            similarity_scale=scale,
            denoising=denoising,
            polarity=polarity,
            background=background,
            chart=_chart(encoder, sample, histogram, mixture, cuts),
        )

    def _tissues(self, histogram: Histogram, sampled: Floats) -> Array | None:
        """Return the level of each class, or None for objects on a background."""
        wanted = self.n_classes if isinstance(self.n_classes, int) else None
        if len(distinct := np.unique(sampled)) <= (wanted or 2):
            return distinct.astype(float)
        tissues = None if wanted == 2 else find_tissues(histogram, wanted)
        return tissues if tissues is not None and len(tissues) > 2 else None


class GMMThresholdModel(Model):
    """Ascending thresholds in the image's own units. All else is in the encoder's scale."""

    method: GMMThreshold
    thresholds: tuple[float, ...]
    mixture: Mixture
    similarity_scale: PositiveFloat
    denoising: Denoising
    polarity: Polarity | None
    """None unless the classes are objects and their background."""
    background: Background | None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.thresholds) != self.n_classes - 1:
            raise ValueError(f"{self.n_classes} classes need {self.n_classes - 1} threshold(s)")
        if list(self.thresholds) != sorted(self.thresholds):
            raise ValueError("the thresholds must ascend")
        if self.background and not self.polarity:
            raise ValueError("a background needs a polarity")
        return self

    def apply(self, frame: Frame) -> Result:
        brightness = filters.brightness_of(frame, self.encoder)
        blurred = self.denoising.blurred(brightness, frame.spacing)
        levels = self._levels(brightness, blurred, frame.spacing).reshape(-1)
        table = self._posterior_table()

        def posteriors(start: int, stop: int) -> Floats:
            place = (levels[start:stop] + HEADROOM) * _TABLE_STEPS
            return table.take(np.fmin(np.fmax(place, 0), table.shape[1] - 1).astype(np.intp), 1)

        result = classify(self, frame, posteriors)
        gradients = stencils.squared_gradient(blurred, frame.spacing)
        similarity = filters.similarity(gradients, self.similarity_scale)
        if frame.valid is not None:
            similarity *= frame.valid
        return replace(result, maps={SIMILARITY: similarity})

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        reach = np.array(stencils.smoothing_reach(self.denoising.sigma, spacing)) + 1
        if self.background:
            reach += filters.background_reach(self.background.radius, spacing)
        if self.polarity:
            reach += filters.neighborhood_reach(spacing)
        return tuple(reach.tolist())

    def _levels(self, brightness: Floats, blurred: Floats, spacing: tuple[float, ...]) -> Floats:
        levels = self.denoising.denoised(brightness, spacing)
        if self.polarity and self.background:
            radii = window_radii(spacing, self.background.radius)
            levels -= filters.soften(filters.without_objects(blurred, radii, self.polarity), radii)
            levels += self.background.level
        if self.polarity and self.method.use_neighbors:
            return filters.sharpened(levels, spacing, self.polarity)
        return levels

    def _posterior_table(self) -> Floats:
        steps = np.arange(int((1 + 2 * HEADROOM) * _TABLE_STEPS))
        cuts = [(threshold - self.encoder.low) / self.encoder.span for threshold in self.thresholds]
        table = self.mixture.posteriors((steps + 0.5) / _TABLE_STEPS - HEADROOM, cuts)
        return np.where(table < 1e-18, 0, table).astype(np.float32)  # subnormals are slow


def _chart(
    encoder: Encoder, sample: Sample, histogram: Histogram, mixture: Mixture, cuts: Cuts
) -> Chart:
    def in_units(levels: Sequence[float] | Array) -> Array:
        return encoder.low + encoder.span * np.asarray(levels, float)

    def pooled(values: Array) -> Array:
        return values.reshape(-1, _CHART_POOLING).sum(axis=1)

    levels = histogram.levels
    middles = in_units(pooled(levels) / _CHART_POOLING)
    n_classes = len(cuts.thresholds) + 1
    otsu = otsu_thresholds(encoder.brightness(sample.values), sample.weights, n_classes)
    curves = [
        Curve("histogram", middles, pooled(histogram.counts) / histogram.counts.sum(), "area"),
        Curve("mixture", middles, pooled(mixture.density(levels)) * (levels[1] - levels[0])),
        Curve("energy", in_units(cuts.levels), cuts.energy, secondary=True),
    ]
    markers = [
        Markers("threshold", in_units(cuts.thresholds)),
        Markers("Otsu", in_units(otsu), reference=True),
    ]
    return Chart("intensity", "share of pixels", curves, markers)
