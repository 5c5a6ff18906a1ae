"""The local filters between a frame's brightness and the levels that are thresholded."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.background import Polarity
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.neighbors import neighborhoods
from napari_fuzzyseg.image.noise import noise_deviation
from napari_fuzzyseg.kernels import filters

_NOISE_SAMPLE = 1 << 13
_EDGE_IN_NOISE = 4.5
_EDGE_IN_CONTRAST = 0.8
_SIGMA_PER_NOISE = 2.5
_MOST_SIGMA = 2.5

_NEIGHBORHOOD = 3
_OUTLINE = 0.39  # how far from background to object an outline is drawn
_NEIGHBOR_WEIGHT = 0.5


class Denoising(Declared):
    """Perona-Malik diffusion over `sigma` pixels, which does not cross steps as high as `edge`."""

    sigma: Annotated[float, Field(gt=0, le=_MOST_SIGMA)] = 1.0
    edge: Annotated[float, Field(ge=0)] = 0.0

    @classmethod
    def fit(cls, frames: Sequence[Frame], encoder: Encoder, seed: int) -> Self:
        """Measure the noise, and smooth the more the larger it is beside the signal."""
        around = neighborhoods(frames, _NOISE_SAMPLE, seed).swapaxes(1, 2)
        levels = encoder.brightness(around.reshape(-1, encoder.n_channels)).reshape(-1, 9)
        noise = noise_deviation(levels)
        if noise < np.finfo(np.float32).eps:
            return cls()
        sigma = np.clip(
            _SIGMA_PER_NOISE * noise / (levels.mean(axis=1).std() + 1e-9), 1, _MOST_SIGMA
        )
        return cls(sigma=round(float(sigma), 1), edge=_EDGE_IN_NOISE * noise)

    def for_two_classes(self, contrast: float) -> Self:
        """Smooth texture too: only a step of about the classes' contrast is an edge."""
        return self.replace(edge=max(self.edge, _EDGE_IN_CONTRAST * contrast))

    def blurred(self, brightness: Floats, spacing: Sequence[float]) -> Floats:
        """Smooth across edges too, so that each passes through the levels between its sides."""
        return filters.diffuse(brightness, self.sigma * min(spacing), spacing)

    def denoised(self, brightness: Floats, spacing: Sequence[float]) -> Floats:
        if not self.edge:
            return brightness
        return filters.diffuse(brightness, self.sigma * min(spacing), spacing, self.edge)

    def reach(self, spacing: Sequence[float]) -> tuple[int, ...]:
        """Return how many pixels the smoothing reaches along each axis."""
        return filters.diffusion_radii(self.sigma * min(spacing), spacing)


def brightness_of(frame: Frame, encoder: Encoder) -> Floats:
    """Return a frame's scaled brightness, with NaN where it is not valid."""
    brightness = encoder.encode_frame(frame)[0]
    if frame.valid is not None:
        brightness[~frame.valid] = np.nan
    return brightness


def sharpened(levels: Floats, spacing: tuple[float, ...], polarity: Polarity) -> Floats:
    """Sharpen by a morphological Laplacian: push each pixel away from the middle of its edge.

    A faint object's outline then lies as far up its own edge as a strong one's. Flat regions keep
    their level.
    """
    radii = neighborhood_reach(spacing)
    lowest, shift = filters.erode(levels, radii), filters.dilate(levels, radii)
    shift -= lowest
    shift *= _OUTLINE if polarity > 0 else 1 - _OUTLINE
    shift += lowest
    shift -= levels
    shift *= -_NEIGHBOR_WEIGHT
    return np.add(shift, levels, out=shift)


def neighborhood_reach(spacing: tuple[float, ...]) -> tuple[int, ...]:
    """Return how many pixels `sharpened` reaches along each axis."""
    return window_radii(spacing, _NEIGHBORHOOD)


def similarity(squared_gradient: Floats, scale: float) -> Floats:
    """Return μ = exp(-|∇f|² / 2σ²): 1 inside regions and near 0 on strong edges."""
    exponent = squared_gradient * np.float32(-0.5 / scale**2)
    return np.exp(exponent.clip(-30, None, out=exponent), out=exponent)  # subnormals are slow
