"""The filters that show spots of one width, and the noise that they leave."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.filters import (
    LEAST_WEIGHT,
    gaussian,
    masked_gaussian,
    opening,
    squared_gradient,
)
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

# Lengths, in sigmas of a spot.
_SURROUND = 2.0
_BOX = 2.5
_NEIGHBOURHOOD = 4.0

_TOP_HAT = 1.8  # times the band, at the top of a spot
_LEVEL = 0.7  # times the band, per sigma; an edge falls twice as fast
_PIXEL = 0.8  # the sigma of what a pixel is compared with


@dataclass(frozen=True, eq=False)
class Response:
    """A picture of bright spots, smoothed by their sigma, and its difference of Gaussians."""

    picture: Picture
    sigma: float
    smoothed: Floats
    band: Floats

    @classmethod
    def of(cls, picture: Picture, sigma: float, *, dark: bool) -> Self:
        picture = picture.showing(-picture.grey) if dark else picture
        smoothed = _blurred(picture, sigma)
        band = smoothed - _blurred(picture, _SURROUND * sigma)
        return cls(
            picture, sigma, smoothed, band if picture.valid is None else band * picture.valid
        )

    @cached_property
    def prominence(self) -> Floats:
        """The band, less its answer to the edge of a bright nucleus.

        A spot is level at its top, and a white top-hat shows it too.
        """
        band, valid, ndim = self.band, self.picture.valid, self.band.ndim
        counted = self.smoothed if valid is None else np.where(valid, self.smoothed, np.nan)
        top_hat = counted - opening(counted, [round(_BOX * self.sigma)] * ndim)
        slope = self.sigma * np.sqrt(squared_gradient(counted, (1,) * ndim))
        is_top = (top_hat > band) & (slope < _LEVEL * band)
        return np.where(is_top, np.minimum(band, top_hat / _TOP_HAT), 0)

    @cached_property
    def roughness(self) -> Floats:
        """How far pixels differ from their neighbours. Photon noise grows with the brightness."""
        picture = self.picture
        differences = np.abs(picture.grey - _blurred(picture, _PIXEL))
        roughness = _blurred(picture.showing(differences), _NEIGHBOURHOOD * self.sigma)
        if picture.valid is None:
            return roughness
        # At the mask's edge fewer pixels are averaged, which leaves more noise.
        missing = gaussian((~picture.valid).astype(np.float32), self.sigma, (1,) * roughness.ndim)
        return roughness / np.sqrt((1 - missing).clip(LEAST_WEIGHT))


def response_reach(sigma: float) -> int:
    """Return how many pixels from a spot's top the image bears on its outline."""
    return math.ceil(3 * (_PIXEL + _NEIGHBOURHOOD * sigma) + 2 * _BOX * sigma)


def _blurred(picture: Picture, sigma: float) -> Floats:
    spacing = (1.0,) * len(picture.shape)
    return masked_gaussian(picture.grey, sigma, spacing, picture.valid, mirror=True)
