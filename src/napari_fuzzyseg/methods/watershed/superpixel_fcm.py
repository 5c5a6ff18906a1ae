"""Fuzzy c-means on watershed basins (Zhang, Yang, Miao and Han 2013)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats, label_dtype
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.excerpts import excerpts
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample, draw_sample
from napari_fuzzyseg.image.scribbles import scribbled_values
from napari_fuzzyseg.kernels.clustering import distances
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Apply
from napari_fuzzyseg.methods.clustering.centres import CentreModel
from napari_fuzzyseg.methods.clustering.fcm import FCM
from napari_fuzzyseg.methods.clustering.problem import Problem
from napari_fuzzyseg.methods.result import Result, classify
from napari_fuzzyseg.methods.watershed.superpixels import (
    Flooding,
    Relief,
    Superpixels,
    usual_flat_share,
)

_LIGHTNESS = 0.5  # shading varies lightness within one object far more than it varies hue
_TEXTURE = 8.0  # brings a gradient per pixel to the scale of the colour differences

Flood = tuple[Superpixels, Floats]
"""A frame's basins, and their features."""


class SuperpixelFCM(FCM):
    """Cut the image into watershed basins, and cluster those, each weighted by its area.

    References
    ----------
    .. [1] Zhang, Yang, Miao and Han (2013). Image segmentation about the touched object based
       on improved method of watershed algorithm. :doi:`10.12677/jisp.2013.23005`

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(3)
    >>> result = fs.segment(image, fs.SuperpixelFCM(n_classes=3))
    >>> print((result.labels == truth).mean() > 0.95)
    True
    """

    name = "superpixel-fcm"
    title = "Superpixel FCM"
    good_for = "Textured or noisy images, where classes should be whole regions with clean edges."
    oversegments = True
    needs_whole_frame = "One superpixel can reach across the whole image."
    working_bytes = 48

    flat_share: Annotated[
        Annotated[float, Field(ge=0, le=0.95)] | Literal["auto"],
        parameters.basic(
            "Gradient threshold",
            "The share of the image that counts as flat. More gives fewer and larger superpixels. "
            "Auto is 0.5 in 2D and 0.2 in 3D.",
        ),
    ] = "auto"
    grain: Annotated[
        int,
        parameters.advanced(
            "Grain",
            "Faint details up to this radius in pixels get no superpixel of their own.",
            ge=0,
            le=63,
        ),
    ] = 3
    texture: Annotated[
        float,
        parameters.advanced(
            "Texture", "How much roughness counts beside colour. 0 is colour alone.", ge=0, le=10
        ),
    ] = 1.0

    def fit(self, frames: Sequence[Frame]) -> "SuperpixelModel":
        return self.fit_and_prepare(frames)[0]

    def fit_and_prepare(self, frames: Sequence[Frame]) -> tuple["SuperpixelModel", Apply]:
        """Hand on the basins of the frames, because flooding is most of the work."""
        encoder = self.encoder(frames, draw_sample(frames, self.seed))
        with progress.stage(0, 0.5):
            reliefs = progress.staged_map(
                lambda frame: Relief.of(frame, encoder, self.grain),
                frames if len(frames) == 1 else excerpts(frames, with_scribbles=True),
            )
        flooding = Flooding.fit(reliefs, self._flat_share(frames[0]), self.seed)
        floods = {each.frame: flooding.flood(each, _TEXTURE * self.texture) for each in reliefs}
        problem = self._pose_basins(frames, encoder, floods)
        with progress.stage(0.5, 1):
            solved = self.solve(problem, self.step(problem), *self.start(problem))
        model = SuperpixelModel(**solved, flooding=flooding)
        return model, lambda frame: model.apply(frame, floods.pop(frame, None))

    def encoder(self, frames: Sequence[Frame], sample: Sample) -> Encoder:
        encoder = super().encoder(frames, sample)
        if self.color_space == "auto" and encoder.color_space == "lab" and not self.components:
            return encoder.replace(projection=((_LIGHTNESS, 0, 0), (0, 1, 0), (0, 0, 1)))
        return encoder

    def _flat_share(self, frame: Frame) -> float:
        return usual_flat_share(frame) if isinstance(self.flat_share, str) else self.flat_share

    def _pose_basins(
        self, frames: Sequence[Frame], encoder: Encoder, floods: Mapping[Frame, Flood]
    ) -> Problem:
        """Pose the problem with one point per basin. Its sample holds their mean brightness."""
        features, areas, brightness = [], [], []
        grey = encoder.replace(color_space="grey", projection=None)
        under = defaultdict(list)  # the features of the basins under each class's scribbles
        for frame, (superpixels, described) in floods.items():
            features.append(described)
            areas.append(superpixels.areas)
            brightness.append(superpixels.means(grey.encode_frame(frame))[0])
            basins = replace(frame, pixels=superpixels.basins[..., None])
            for number, painted in scribbled_values([basins]).items():
                under[number].append(described[:, painted[:, 0] - 1])
        greys = encoder.in_units(np.concatenate(brightness))
        values = np.tile(greys[:, None], encoder.n_channels)
        sample = Sample(values, np.concatenate(areas).astype(np.float32))
        anchors = {n: np.hstack(under[n]).mean(axis=1, dtype=float) for n in sorted(under)}
        return Problem(frames, encoder, sample, np.hstack(features), anchors)


class SuperpixelModel(CentreModel):
    """One centre per class, in the encoder's features followed by texture."""

    method: SuperpixelFCM
    flooding: Flooding

    @property
    def n_features(self) -> int:
        return self.encoder.n_features + 1

    def apply(self, frame: Frame, flood: Flood | None = None) -> Result:
        superpixels, features = flood or self._flood(frame)
        memberships = self.method.scores(distances(features, np.array(self.centres)))
        table, index = np.pad(memberships, ((0, 0), (1, 0))), superpixels.basins.reshape(-1)
        result = classify(self, frame, lambda start, stop: table.take(index[start:stop], axis=1))
        basins = superpixels.basins.astype(label_dtype(len(superpixels.areas)))
        return replace(result, oversegmentation=basins)

    def _flood(self, frame: Frame) -> Flood:
        relief = Relief.of(frame, self.encoder, self.method.grain)
        return self.flooding.flood(relief, _TEXTURE * self.method.texture)
