"""Fuzzy c-means on an image that a smooth field has multiplied."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample
from napari_fuzzyseg.kernels.clustering import distances, to_memberships
from napari_fuzzyseg.kernels.filters import gaussian
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Apply
from napari_fuzzyseg.methods.clustering.bias_field import BiasField
from napari_fuzzyseg.methods.clustering.centres import CentreMethod, CentreModel
from napari_fuzzyseg.methods.clustering.loop import Step, iterate, means
from napari_fuzzyseg.methods.result import Result, classify

FIELD, CORRECTED = "bias field", "corrected"

_MOST_FRAMES = 8  # each needs a field of its own while the centres are fitted
_FURTHEST_BLACK = 4  # ranges below the darkest pixel; a larger pedestal is an offset, not light


class BiasFCM(CentreMethod):
    """Fuzzy c-means together with a polynomial bias field that brightens and dims the classes.

    References
    ----------
    .. [1] Li, Gore and Davatzikos (2014). Multiplicative intrinsic component optimization
       (MICO) for MRI bias field estimation and tissue segmentation.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> volume, truth = scenes.brain_phantom()
    >>> result = fs.segment(volume, fs.BiasFCM(), mask=truth > 0)
    >>> result.classes, sorted(result.maps)
    ((1, 2, 3), ['bias field', 'corrected'])
    """

    name = "bias-fcm"
    title = "Bias-corrected FCM"
    good_for = "MRI and unevenly lit images, where one tissue is brighter in some places."
    guided = True
    maps = (FIELD, CORRECTED)
    intensity_maps = (CORRECTED,)
    needs_whole_frame = "It estimates one field across the whole image."
    working_bytes = 20
    usual_classes = 3  # fluid, grey matter and white matter

    tol: parameters.Tol = 3e-4
    smoothing: Annotated[
        float,
        parameters.basic(
            "Smoothing",
            "The width in pixels of the neighbourhood that evens out noise. Raise it for a noisy "
            "image; 0 turns it off.",
            ge=0,
            le=10,
        ),
    ] = 0.45
    degree: Annotated[
        int,
        parameters.advanced(
            "Field degree",
            "How freely the field bends: 1 is a tilt, 2 adds vignetting.",
            ge=1,
            le=6,
        ),
    ] = 3
    fuzziness: parameters.Fuzziness = 2.0

    def fit(self, frames: Sequence[Frame]) -> "BiasModel":
        return self.fit_and_prepare(frames)[0]

    def fit_and_prepare(self, frames: Sequence[Frame]) -> tuple["BiasModel", Apply]:
        """Hand on the first guesses of the fields, from which labelling starts too."""
        problem = self.pose(frames)
        chosen = frames[:: math.ceil(len(frames) / _MOST_FRAMES)]
        fields = [BiasField(frame, problem.encoder, self.degree, self.seed) for frame in chosen]
        guesses = dict(zip(chosen, map(copy, fields), strict=True))
        start, chart = self.start(problem, np.hstack([f.corrected_medians() for f in fields]))
        model = BiasModel(**self.solve(problem, self._step(fields), start, chart))
        return model, lambda frame: model.apply(frame, guesses.pop(frame, None))

    def encoder(self, frames: Sequence[Frame], sample: Sample) -> Encoder:
        """Measure from true black, because that is what the field multiplies."""
        encoder = Encoder.fit(frames, sample)
        black = max(0.0, encoder.low - _FURTHEST_BLACK * (encoder.high - encoder.low))
        return encoder.replace(low=min(encoder.low, black))

    def scores(self, squared: Floats) -> Floats:
        return to_memberships(squared, self.fuzziness)

    def _step(self, fields: list[BiasField]) -> Step:
        def step(centres: Array) -> Array:
            sums = np.sum([field.refit(centres, self.fuzziness) for field in fields], axis=0)
            gain = np.mean([field.sampled.mean() for field in fields])
            for field in fields:  # only the product is fixed, so keep the fields' mean at 1
                field.coefficients = field.coefficients / gain
            return means(sums, centres) * gain

        return step


class BiasModel(CentreModel):
    """The centres of the corrected image. Each frame's own field is estimated against them."""

    method: BiasFCM

    def apply(self, frame: Frame, guess: BiasField | None = None) -> Result:
        with progress.stage(0, 0.5):
            field = self._field(frame, guess)
        features = self.encoder.encode_frame(frame)
        features /= field
        corrected = self.encoder.grey(features.reshape(len(features), -1))[0].reshape(frame.shape)
        corrected = self.encoder.low + self.encoder.span * corrected
        planes = _smoothed(features, frame, self.method.smoothing).reshape(len(features), -1)
        centres = np.array(self.centres)

        def scores(start: int, stop: int) -> Floats:
            return self.method.scores(distances(planes[:, start:stop].copy(), centres))

        maps = {FIELD: field, CORRECTED: corrected}
        if frame.valid is not None:
            maps = {name: image * frame.valid for name, image in maps.items()}
        return replace(classify(self, frame, scores), maps=maps)

    def _field(self, frame: Frame, guess: BiasField | None) -> Floats:
        if not frame.n_valid:
            return np.ones(frame.shape, np.float32)
        method, centres = self.method, np.array(self.centres)
        field = guess or BiasField(frame, self.encoder, method.degree, method.seed)

        def step(_: Array) -> Array:
            field.refit(centres, method.fuzziness)
            return field.coefficients

        iterate(step, field.coefficients, method.max_iter, method.tol)
        return field.image()


def _smoothed(features: Floats, frame: Frame, width: float) -> Floats:
    """Return the mean of each pixel's valid neighbours under a Gaussian, overwriting features."""
    sigma = width * min(frame.spacing)
    for plane in features:
        plane[:] = gaussian(plane, sigma, frame.spacing)
    if frame.valid is not None:
        features /= np.maximum(gaussian(frame.valid.astype(np.float32), sigma, frame.spacing), 1e-6)
    return features
