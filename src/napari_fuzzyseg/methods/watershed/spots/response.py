"""The filters that show spots of one width, and the noise that they leave."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.filters import (
    masked_gaussian,
    opening,
    squared_gradient,
    valid_weight,
)
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

# Lengths, in sigmas of a spot.
_SURROUND = 2.0
_BOX = 2.5
_NEIGHBOURHOOD = 4.0

_ABOVE_MEDIAN = 0.3  # times the band; a spot has nearly twice that
_TOP_HAT = 1.8  # times the band, at the top of a spot
_LEVEL = 0.7  # times the band, per sigma; an edge falls twice as fast
_PIXEL = 0.8  # the sigma of what a pixel is compared with


@dataclass(frozen=True, eq=False)
class SpotPicture:
    """A picture in which the spots are bright, and how far each pixel is from its neighbours."""

    picture: Picture
    differences: Floats

    @classmethod
    def of(cls, picture: Picture, *, dark: bool) -> Self:
        picture = picture.showing(-picture.grey) if dark else picture
        return cls(picture, np.abs(picture.grey - _blurred(picture, _PIXEL)))

    def response(self, sigma: float) -> "Response":
        """Filter for spots of one width."""
        picture, valid = self.picture, self.picture.valid
        smoothed = _blurred(picture, sigma)
        band = smoothed - _blurred(picture, _SURROUND * sigma)
        if valid is not None:
            band *= valid
            np.putmask(smoothed, ~valid, np.nan)
        prominence = _prominence(smoothed, band, sigma)
        return Response(picture, sigma, band, smoothed, prominence, self._roughness(sigma))

    def _roughness(self, sigma: float) -> Floats:
        picture = self.picture
        roughness = _blurred(picture.showing(self.differences), _NEIGHBOURHOOD * sigma)
        if picture.valid is not None:
            # At the mask's edge fewer pixels are averaged, which leaves more noise.
            roughness /= np.sqrt(valid_weight(picture.valid, sigma, (1,) * roughness.ndim))
        return roughness


@dataclass(frozen=True, eq=False)
class Response:
    """A picture's difference of Gaussians for spots of one sigma."""

    picture: Picture
    sigma: float
    band: Floats
    smoothed: Floats
    """NaN outside the mask."""
    prominence: Floats
    """The band, less its answer to the edge of a bright nucleus."""
    roughness: Floats
    """How far pixels differ from their neighbours. Photon noise grows with the brightness."""

    def stand_out(self, tops: Array) -> Mask:
        """Tell which flat positions rise above the median around them.

        Just inside the rim of a small, bright nucleus the band is high, but the image is level.
        """
        shape = self.band.shape
        steps = np.indices((7,) * len(shape)).reshape(len(shape), 1, -1) / 3 - 1
        ball = np.rint(_SURROUND * self.sigma * steps[..., (steps**2).sum(axis=0)[0] <= 1])
        places = np.array(np.unravel_index(tops, shape))[..., None] + ball.astype(int)
        around = np.ravel_multi_index(tuple(places), shape, mode="clip")
        rise = self.smoothed.take(tops) - np.nanmedian(self.smoothed.take(around), axis=1)
        return rise > _ABOVE_MEDIAN * self.band.take(tops)


def response_reach(sigma: float) -> int:
    """Return how many pixels from a spot's top the image bears on its outline."""
    return math.ceil(3 * (_PIXEL + _NEIGHBOURHOOD * sigma) + 2 * _BOX * sigma)


def _prominence(smoothed: Floats, band: Floats, sigma: float) -> Floats:
    """Keep the band where it is level, as at a spot's top, and a white top-hat shows it too."""
    top_hat = smoothed - opening(smoothed, [round(_BOX * sigma)] * band.ndim)
    slope = sigma * np.sqrt(squared_gradient(smoothed, (1,) * band.ndim))
    is_top = (top_hat > band) & (slope < _LEVEL * band)
    return np.fmin(band, top_hat / _TOP_HAT) * is_top


def _blurred(picture: Picture, sigma: float) -> Floats:
    spacing = (1.0,) * len(picture.shape)
    return masked_gaussian(picture.grey, sigma, spacing, picture.valid, mirror=True)
