"""The local filters between a frame's brightness and the levels that are thresholded."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.neighbors import neighborhoods
from napari_fuzzyseg.kernels import stencils

_NOISE_SAMPLE = 1 << 13
_NOISE_MASK = np.outer([1, -2, 1], [1, -2, 1]).ravel() / 6  # blind to ramps and straight edges
_PLAIN_SHARE = 0.5
_EDGE_IN_NOISE = 4.5
_EDGE_IN_CONTRAST = 0.8
_SIGMA_PER_NOISE = 2.5
_MOST_SIGMA = 2.5

_WIDEST = 1023  # pixels: bounds the halo if a model meets a far finer spacing
_NEIGHBORHOOD = 3
_OUTLINE = 0.39  # how far from background to object an outline is drawn
_NEIGHBOR_WEIGHT = 0.5

Polarity = Literal[-1, 1]
"""1 for bright objects on a dark background, -1 for the reverse."""


class Denoising(Declared):
    """Smoothing over `sigma` pixels that does not cross steps as high as `edge`."""

    sigma: Annotated[float, Field(gt=0, le=_MOST_SIGMA)] = 1.0
    edge: Annotated[float, Field(ge=0)] = 0.0

    @classmethod
    def fit(cls, frames: Sequence[Frame], encoder: Encoder, seed: int) -> Self:
        """Measure the noise, and smooth the more the larger it is beside the signal."""
        around = neighborhoods(frames, _NOISE_SAMPLE, seed).swapaxes(1, 2)
        levels = encoder.brightness(around.reshape(-1, encoder.n_channels)).reshape(-1, 9)
        noise = _noise(levels)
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
        return stencils.smooth(brightness, self.sigma, spacing)

    def denoised(self, brightness: Floats, spacing: Sequence[float]) -> Floats:
        if not self.edge:
            return brightness
        return stencils.smooth(brightness, self.sigma, spacing, self.edge)


class Background(Declared):
    """An uneven background: what is left when objects narrower than `2 · radius` are removed."""

    radius: PositiveFloat
    """In the units of the spacing."""
    level: float
    """The one level to which it is brought."""

    def flattened(
        self, levels: Floats, blurred: Floats, spacing: tuple[float, ...], polarity: Polarity
    ) -> Floats:
        """Take the background of `blurred` from `levels`, in place."""
        radii = self._radii(spacing)
        levels -= soften(without_objects(blurred, radii, polarity), radii)
        levels += self.level
        return levels

    def reach(self, spacing: tuple[float, ...]) -> Array:
        """Return how far `flattened` looks."""
        radii = np.array(self._radii(spacing))
        return 2 * radii + radii // 2

    def _radii(self, spacing: tuple[float, ...]) -> list[int]:
        return [round(min(self.radius / step, _WIDEST)) for step in spacing]


def _noise(neighborhoods: Floats) -> float:
    """Return the noise's standard deviation, from the plainest of some 3×3 neighbourhoods.

    Plainness leaves out the one pattern that is measured, so choosing by it biases nothing.
    """
    ripples = (neighborhoods * _NOISE_MASK).sum(axis=1)
    structure = 9 * neighborhoods.var(axis=1, dtype=float) - ripples**2
    plain = structure <= np.quantile(structure, _PLAIN_SHARE) * (1 + 1e-4) + 1e-12  # ties stay
    return float(np.abs(ripples[plain]).mean() * np.sqrt(np.pi / 2))


def brightness_of(frame: Frame, encoder: Encoder) -> Floats:
    """Return a frame's scaled brightness, with NaN where it is not valid."""
    brightness = encoder.encode_frame(frame)[0]
    if frame.valid is not None:
        brightness[~frame.valid] = np.nan
    return brightness


def without_objects(blurred: Floats, radii: Sequence[int], polarity: Polarity) -> Floats:
    """Return the opening by a box, or for dark objects the closing."""
    return (stencils.opening if polarity > 0 else stencils.closing)(blurred, radii)


def soften(opened: Floats, radii: Sequence[int]) -> Floats:
    """Blur away the corners that the box leaves."""
    return stencils.blur(opened, [radius // 2 for radius in radii])


def sharpened(levels: Floats, spacing: tuple[float, ...], polarity: Polarity) -> Floats:
    """Let the neighbours decide doubtful pixels: push each away from the middle of its edge.

    A faint object's outline then lies as far up its own edge as a strong one's. Flat regions keep
    their level.
    """
    radii = neighborhood_reach(spacing)
    lowest, shift = stencils.erode(levels, radii), stencils.dilate(levels, radii)
    shift -= lowest
    shift *= _OUTLINE if polarity > 0 else 1 - _OUTLINE
    shift += lowest
    shift -= levels
    shift *= -_NEIGHBOR_WEIGHT
    return np.add(shift, levels, out=shift)


def neighborhood_reach(spacing: tuple[float, ...]) -> tuple[int, ...]:
    """Return how far `sharpened` looks."""
    return window_radii(spacing, _NEIGHBORHOOD)


def similarity(squared_gradient: Floats, scale: float) -> Floats:
    """Return μ = exp(-|∇f|² / 2σ²): 1 inside regions and near 0 on strong edges."""
    exponent = squared_gradient * np.float32(-0.5 / scale**2)
    return np.exp(exponent.clip(-30, None, out=exponent), out=exponent)  # subnormals are slow
