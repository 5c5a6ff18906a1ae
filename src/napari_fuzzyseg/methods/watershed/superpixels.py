"""Superpixels: the watershed basins of a thresholded gradient, and their mean features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import draw_sample, spread_positions
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.kernels.values import sums_by_label
from napari_fuzzyseg.kernels.watershed import watershed

_SIGMA = 0.7
_DEEPEST_FILL = 0.03  # a deeper hollow in the gradient is a small object, not texture
_TEXTURE_QUANTILE = 0.75  # stronger gradients are outlines, which say nothing about texture
_GRADIENT_SAMPLE = 1 << 16
# Flat pixels join up far sooner in a volume, and would leak through every faint boundary.
_FLAT_IN_2D, _FLAT_IN_3D = 0.5, 0.2
_GRAIN = 3


@dataclass(frozen=True, eq=False)
class Relief:
    """A frame's features, their gradient, and that gradient with its narrow hollows filled."""

    frame: Frame
    features: Floats
    gradient: Floats
    filled: Floats

    @classmethod
    def of(cls, frame: Frame, encoder: Encoder, radius: int) -> Self:
        features, spacing = encoder.encode_frame(frame), frame.spacing
        gradient = np.zeros(frame.shape, np.float32)
        if frame.valid is not None:
            features[:, ~frame.valid] = gradient[~frame.valid] = np.nan
        for plane in features:
            progress.report()
            smooth = filters.diffuse(plane, _SIGMA * min(spacing), spacing)
            gradient += filters.squared_gradient(smooth, spacing)
        np.sqrt(gradient, out=gradient)
        closed = filters.closing(gradient, window_radii(spacing, radius))
        return cls(frame, features, gradient, np.minimum(closed, gradient + _DEEPEST_FILL))


@dataclass(frozen=True, eq=False)
class Superpixels:
    """Each pixel's basin from 1, or 0 if it is not valid, and each basin's area."""

    basins: Array
    areas: Array

    def means(self, planes: Iterable[Floats]) -> Floats:
        """Return the mean of each plane in each basin, as (plane, basin)."""
        sums = parallel_map(partial(sums_by_label, self.basins, len(self.areas)), [*planes])
        return (sums / self.areas).astype(np.float32)


class Flooding(Declared):
    """The gradient below which all is one flat floor, and that above which texture ends."""

    floor: NonNegativeFloat
    roughest: NonNegativeFloat

    @classmethod
    def fit(cls, reliefs: Sequence[Relief], flat_share: float, seed: int) -> Self:
        positions = spread_positions([r.frame for r in reliefs], _GRADIENT_SAMPLE, seed)
        pairs = list(zip(reliefs, positions, strict=True))
        filled = np.concatenate([relief.filled.take(at) for relief, at in pairs])
        gradient = np.concatenate([relief.gradient.take(at) for relief, at in pairs])
        return cls(
            floor=float(np.quantile(filled, flat_share)),
            roughest=float(np.quantile(gradient, _TEXTURE_QUANTILE)),
        )

    def flood(self, relief: Relief, texture: float) -> tuple[Superpixels, Floats]:
        """Return the basins of max(gradient, floor), and their features with texture last."""
        frame = relief.frame
        basins, count = watershed(np.fmax(relief.filled, self.floor), frame.valid, frame.spacing)
        superpixels = Superpixels(basins, sums_by_label(basins, count))
        features = superpixels.means([*relief.features, np.minimum(relief.gradient, self.roughest)])
        features[-1] *= texture
        return superpixels, features


def usual_flat_share(frame: Frame) -> float:
    return _FLAT_IN_3D if sum(n > 1 for n in frame.shape) == 3 else _FLAT_IN_2D


def oversegment(frame: Frame) -> Array:
    """Return the basins of a frame or a window, by its own contrast."""
    if not frame.n_valid:
        return np.zeros(frame.shape, np.intp)
    relief = Relief.of(frame, Encoder.fit([frame], draw_sample([frame], 0), "auto"), _GRAIN)
    return Flooding.fit([relief], usual_flat_share(frame), 0).flood(relief, 0)[0].basins
