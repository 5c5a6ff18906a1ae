"""Turns a classifier that outlined cells have taught into terrain."""

from typing import Literal, Self

import numpy as np

from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import (
    closing,
    distance_inside,
    opening,
    squared_gradient,
)
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.cells.terrain import Terrain
from napari_fuzzyseg.methods.watershed.examples.appearance import LearnedAppearance, Zone
from napari_fuzzyseg.methods.watershed.examples.detection import Sampled
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

# In radii of a seed.
FAR = 4.0  # a seed further away says no more of a pixel
_TREND = 3.0
_GAPS = (0.25, 0.6)  # half the width of the smooth patches that a textured area may have
_SMOOTHING = 0.1
_COVER_SMOOTHING = 0.2

_SMOOTHEST = 1e-5  # of the range, for each pixel
_INSIDE = 0.45  # the least membership of the interior and the inner rim together
_SURE_WALL = 0.5  # that of both rims
_PER_PLANE = 2 + 2 * len(_GAPS)  # further features


class Taught(Declared):
    """A classifier of zones, whose radius is the seeds'. It sees `further_features` too."""

    kind: Literal["examples"] = "examples"
    appearance: LearnedAppearance

    def check_planes(self, n_planes: int) -> None:
        """Refuse an encoder whose planes give other features than the classifier takes."""
        texture = self.appearance.texture
        further = _PER_PLANE * min(n_planes, texture.n_textured) + 1
        if sum(texture.feature_counts(n_planes)) + further != len(
            self.appearance.classifier.centres
        ):
            raise ValueError("the classifier does not take the features of the encoder's planes")

    def scaled(self, factor: float) -> Self:
        """Return it for cells that are this many times as wide."""
        return self.replace(appearance=self.appearance.scaled(factor))

    def terrain(self, frame: Frame, encoder: Encoder, seeds: Seeds, radius: float) -> Terrain:
        look = self.appearance
        if look.lighting is not None:
            frame = look.lighting.evened(frame, radius)
        sampled = Sampled.of(frame, encoder, look.form, look.texture)
        picture, space, seeds = sampled.picture, sampled.space, seeds.on_grid(sampled.grid)
        further = further_features(sampled, seeds.inside, radius)
        zones, predict = (
            np.empty((len(Zone), picture.grey.size), np.float32),
            look.classifier.predictor(),
        )

        def fill(start: int, stop: int) -> None:
            features = [space.features_of_range(start, stop), further[:, start:stop]]
            zones[:, start:stop] = predict(np.vstack(features))

        map_chunks(fill, picture.grey.size, space.chunk)
        _, outer, inner, interior = zones.reshape(-1, *picture.shape)
        cover = picture.showing(inner + interior).blurred(_COVER_SMOOTHING * radius)
        rims = picture.showing(outer + inner).blurred(max(_SMOOTHING * radius, 0.8))
        walls, width = picture.showing(rims / np.float32(_SURE_WALL)), 2 * look.form.rim(picture)
        return Terrain(sampled.grid, seeds, walls, width, cover - np.float32(_INSIDE), False)


def further_features(sampled: Sampled, seeds: Mask, radius: float) -> Floats:
    """Return what tells faint cells from the background, as (feature, point).

    For each textured plane that is its height above its trend, and the logarithm of its roughness,
    also closed and opened, which unlike a blur leaves the edges of bright cells in place. The last
    feature is the `remoteness` from the seeds.
    """
    picture, space = sampled.picture, sampled.space
    features = []
    for finest, *_ in space.smoothed[: space.texture.n_textured]:
        plane = picture.showing(finest.reshape(picture.shape))
        slopes = plane.showing(squared_gradient(_with_gaps(plane), picture.spacing))
        rough = np.log(slopes.blurred(space.texture.scales[0]) + np.float32(_SMOOTHEST**2)) / 2
        features += [plane.grey - plane.blurred(_TREND * radius), rough]
        for gap in _GAPS:
            radii = picture.radii(gap * radius)
            closed = closing(_with_gaps(plane.showing(rough)), radii)
            smooth = plane.showing(np.nan_to_num(closed)).blurred(_SMOOTHING * radius)
            features += [smooth, np.nan_to_num(opening(closed, radii))]
    features.append(remoteness(distance_inside(~seeds, FAR * radius, picture.spacing) / radius))
    return np.array(features, np.float32).reshape(len(features), -1)


def remoteness(radii: Floats) -> Floats:
    """Return the feature for a distance from the nearest seed."""
    return np.log1p(np.minimum(radii, FAR))


def _with_gaps(picture: Picture) -> Floats:
    return picture.grey if picture.valid is None else np.where(picture.valid, picture.grey, np.nan)
