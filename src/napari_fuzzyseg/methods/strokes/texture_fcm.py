"""Finds everything that looks like the strokes, by colour and multiscale texture."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Matrix, as_matrix
from napari_fuzzyseg.image.class_levels import ClassLevels
from napari_fuzzyseg.image.encoder import HEADROOM
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.image.scribbles import painted_pixels
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.kernels.clustering import (
    centre_sums,
    distances,
    normalized,
    powered,
    to_memberships,
)
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Apply, ClassMethod, Model, Spacing
from napari_fuzzyseg.methods.memo import Memo
from napari_fuzzyseg.methods.result import Result, classify
from napari_fuzzyseg.methods.strokes.appearance import Appearance
from napari_fuzzyseg.methods.strokes.features import (
    MOST_TEXTURED,
    SAMPLE_SIZE,
    Features,
    fit_encoder,
    in_pixels,
    value_rows,
)
from napari_fuzzyseg.methods.strokes.paint import painted_classes, thinned

_FINEST_SCALE, _N_SCALES = 0.7, 5
_PLANE_SCALE, _VOLUME_SCALE = 10.0, 16.0  # organs of one density differ in their surroundings
_WIDEST_SCALE = 256
_SURE = 8  # only a pixel that is nearly certain outvotes its neighbours
_ITERATIONS = 5
_PULL = 0.5  # of a centre toward its own class's corner


class TextureFCM(ClassMethod):
    """Fuzzy c-means on the class scores that a small classifier learns from the strokes.

    References
    ----------
    .. [1] Elkan and Noto (2008). Learning classifiers from only positive and unlabeled data. KDD.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image = np.random.default_rng(0).normal(size=(80, 160))
    >>> image[:, 80:] *= 4  # rougher, and no brighter
    >>> strokes = np.zeros(image.shape, int)
    >>> strokes[10:70, 20:25], strokes[10:70, 130:135] = 1, 2
    >>> labels = fs.segment(image, fs.TextureFCM(), scribbles=strokes).labels
    >>> print(labels[40, 55], labels[40, 105])
    1 2
    """

    name = "texture-fcm"
    title = "Texture from strokes"
    good_for = "Paint a few strokes and get everything that looks like them, by colour and texture."
    guided = True
    needs_scribbles = True
    working_bytes = 200

    scale: Annotated[
        Annotated[float, Field(ge=2, le=64)] | Literal["auto"],
        parameters.basic(
            "Texture scale",
            "The widest blur at which texture is measured, in pixels. Raise it for coarse ones. "
            "Auto is 10 in a plane and 16 in a volume.",
            examples=[4, 8, 12, 24],
        ),
    ] = "auto"
    smoothing: parameters.SmoothingRadius = 4
    fuzziness: parameters.Fuzziness = 2.0
    seed: parameters.Seed = 0

    def fit(self, frames: Sequence[Frame]) -> "TextureFCMModel":
        return self.learn(frames, Memo())[0]

    def learn(self, frames: Sequence[Frame], memo: Memo) -> tuple["TextureFCMModel", Apply]:
        """The strokes say what there is to learn, so the frames are not screened."""
        encoder = memo.get("encoder", lambda: fit_encoder(frames))
        scales = np.geomspace(_FINEST_SCALE, self._widest(frames), _N_SCALES).round(3)
        texture = Texture(scales=tuple(scales.tolist()), n_textured=MOST_TEXTURED)

        def features_of(frame: Frame) -> Features:
            """Those of several frames would be too many to keep."""
            own = memo if [frame] == list(frames) else Memo()
            return own.get("features", lambda: Features(frame, encoder, texture), texture)

        def levels() -> ClassLevels | None:
            sample = encoder.encode(spread_values(frames, SAMPLE_SIZE, seed=0), HEADROOM)
            return ClassLevels.fit(sample, len(classes))

        classes = painted_classes(frames)
        pieces = progress.staged_map(
            lambda frame: _pools(features_of(frame), frame, classes),
            [frame for frame in frames if frame.scribbles is not None],
        )
        *painted, anywhere = map(np.hstack, zip(*pieces, strict=True))
        values = value_rows(encoder, texture)
        appearance = Appearance.learned(painted, anywhere, values, self.seed)
        model = TextureFCMModel(
            method=self,
            encoder=encoder,
            classes=classes,
            texture=texture,
            appearance=appearance,
            centres=as_matrix(self._centres(appearance.scorer()(anywhere))),
            n_iter=_ITERATIONS,
            class_levels=memo.get("levels", levels, len(classes)),
        )
        return model, lambda frame: model.label(frame, features_of(frame))

    def _widest(self, frames: Sequence[Frame]) -> float:
        if self.scale != "auto":
            return self.scale
        is_deep = any(math.prod(frame.shape[:-2]) > 1 for frame in frames)
        return _VOLUME_SCALE if is_deep else _PLANE_SCALE

    def _centres(self, scores: Floats) -> Array:
        """Run fuzzy c-means on a sample's scores, with each centre tied to its own class."""
        corners = centres = np.eye(len(scores))
        weights = np.ones(scores.shape[1], np.float32)
        for _ in range(_ITERATIONS):
            sums = centre_sums(scores, weights, centres, self.fuzziness)
            means = (sums[:, :-1] + corners) / (sums[:, -1:] + 1)  # an empty class keeps its corner
            centres = means + _PULL * (corners - means)
        return centres.round(6)


def _pools(features: Features, frame: Frame, classes: Sequence[int]) -> list[Floats]:
    """Return the features under each class's strokes, and then a sample of all."""
    positions, numbers = painted_pixels(frame)
    kept = np.sort(np.concatenate([thinned(np.flatnonzero(numbers == n)) for n in classes]))
    under = features.at(positions[kept])
    return [*(under[:, numbers[kept] == number] for number in classes), features.sample]


class TextureFCMModel(Model):
    """The features, the classifier, and each class's centre among the classifier's scores."""

    method: TextureFCM
    texture: Texture
    appearance: Appearance
    centres: Matrix

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        n_features = sum(self.texture.feature_counts(self.encoder.n_features))
        if n_features != len(self.appearance.classifier.centres):
            raise ValueError("the classifier does not take the features of the encoder's planes")
        if self.texture.scales[-1] > _WIDEST_SCALE:
            raise ValueError(f"no scale may exceed {_WIDEST_SCALE} pixels")
        lengths = {len(self.appearance.mixing), len(self.centres), *map(len, self.centres)}
        if lengths != {self.n_classes}:
            raise ValueError("each class needs a row of the mixing, and a centre among all scores")
        return self

    @property
    def scale(self) -> float:
        return self.texture.scales[-1]

    def apply(self, frame: Frame) -> Result:
        return self.label(frame, Features(frame, self.encoder, self.texture))

    def label(self, frame: Frame, features: Features) -> Result:
        """Label a frame whose features are at hand."""
        score, scores = self.appearance.scorer(), np.empty((self.n_classes, frame.size), np.float32)

        def fill(start: int, stop: int) -> None:
            scores[:, start:stop] = score(features.of_range(start, stop))

        map_chunks(fill, frame.size, features.chunk)
        if frame.valid is not None:
            scores[:, ~frame.valid.reshape(-1)] = np.nan
        radii = window_radii(frame.spacing, self.method.smoothing)
        smooth = filters.triangle_blur(scores.reshape(-1, *frame.shape), radii).reshape(
            scores.shape
        )
        centres = np.array(self.centres)

        def memberships(start: int, stop: int) -> Floats:
            block = powered(scores[:, start:stop].copy(), _SURE) / np.float32(2)
            block += smooth[:, start:stop]
            squared = distances(normalized(block), centres)
            return to_memberships(squared, self.method.fuzziness)

        return classify(self, frame, memberships)

    def halo(self, spacing: Spacing) -> tuple[int, ...]:
        smoothing = window_radii(spacing, self.method.smoothing)
        return tuple(np.add(self.texture.halo(in_pixels(spacing)), smoothing).tolist())

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        factor = min(spacing) / min(new_spacing)
        factor = np.clip(factor, 0.02, _WIDEST_SCALE / self.texture.scales[-1])
        texture = self.texture.replace(scales=tuple(factor * s for s in self.texture.scales))
        return super().rescaled(spacing, new_spacing).model_copy(update={"texture": texture})
