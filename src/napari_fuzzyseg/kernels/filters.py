"""The image filters: smoothing, grey-level morphology, gradients and the distance transform.

Images are float32. `sigma` and `limit` are lengths in the units of `spacing`, and `radii` are whole
pixels per axis. Both describe the last axes; any axes before them hold separate planes.

NaN marks a pixel that does not count. It is treated like one beyond the border, so a window, a mask
and a whole image all give a pixel the same bits. Only the Gaussians need finite pixels.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.separable import filter_axes
from napari_fuzzyseg.kernels.stencils import DIFFUSE, HIGHEST, LOWEST, SLOPE, run_pass, run_passes

LEAST_WEIGHT = 1e-4  # of valid pixels in an average; below it, rounding errors take over
_FASTEST_RATE = 0.25  # the weights 1, 2, 1; a faster pass would ring


def gaussian(
    image: Floats, sigma: float, spacing: Sequence[float], *, mirror: bool = False
) -> Floats:
    """Smooth by a Gaussian that ends at three sigmas.

    Edge pixels are repeated beyond the image. `mirror` reflects it, which gives them less weight.
    """
    taps = [_gaussian_taps(sigma / step) for step in spacing]
    return filter_axes(image, taps, lowest=False, mirror=mirror)


def masked_gaussian(
    image: Floats,
    sigma: float,
    spacing: Sequence[float],
    valid: Mask | None,
    *,
    mirror: bool = False,
) -> Floats:
    """Return the Gaussian average of the valid pixels, by normalised convolution."""
    if valid is None:
        return gaussian(image, sigma, spacing, mirror=mirror)
    average = gaussian(image * valid, sigma, spacing, mirror=mirror)
    average /= valid_weight(valid, sigma, spacing, mirror=mirror)
    return average


def valid_weight(
    valid: Mask, sigma: float, spacing: Sequence[float], *, mirror: bool = False
) -> Floats:
    """Return the share of a Gaussian that falls on valid pixels, and at least `LEAST_WEIGHT`."""
    # One minus the invalid share is exactly 1 away from them, as in a window that has none.
    weight = gaussian((~valid).astype(np.float32), sigma, spacing, mirror=mirror)
    return np.subtract(1, weight, out=weight).clip(LEAST_WEIGHT, 1, out=weight)


def gaussian_radii(sigma: float, spacing: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels `gaussian` reaches along each axis."""
    return tuple(len(_gaussian_taps(sigma / step)) - 1 for step in spacing)


def triangle_blur(image: Floats, radii: Sequence[int]) -> Floats:
    """Smooth by a triangular (Bartlett) window, whose weights end just beyond `radii`."""
    return run_passes(DIFFUSE, image, list(_doubling(radii)))


def diffuse(
    image: Floats, sigma: float, spacing: Sequence[float], edge: float = math.inf
) -> Floats:
    """Smooth by Perona-Malik diffusion with Tukey's biweight (Black and others, 1998).

    It spreads like a Gaussian of `sigma`, but not across steps as high as `edge`. The time grows
    with the square of sigma, so use `triangle_blur` beyond a few pixels.
    """
    counts = diffusion_radii(sigma, spacing)
    plan = [
        (axis, 1, (sigma / spacing[axis]) ** 2 / (2 * counts[axis]))
        for turn in range(max(counts))
        for axis in range(-len(spacing), 0)
        if turn < counts[axis]
    ]
    return run_passes(DIFFUSE, image, plan, edge)


def diffusion_radii(sigma: float, spacing: Sequence[float]) -> tuple[int, ...]:
    """Return how many pixels `diffuse` reaches along each axis."""
    return tuple(math.ceil((sigma / step) ** 2 / (2 * _FASTEST_RATE) - 1e-6) for step in spacing)


def erode(image: Floats, radii: Sequence[int]) -> Floats:
    """Return the minimum of each box. It is NaN only where the whole box is."""
    return run_passes(LOWEST, image, list(_doubling(radii)))


def dilate(image: Floats, radii: Sequence[int]) -> Floats:
    """Return the maximum of each box. It is NaN only where the whole box is."""
    return run_passes(HIGHEST, image, list(_doubling(radii)))


def opening(image: Floats, radii: Sequence[int]) -> Floats:
    """Remove the bright details that a box does not fit into. NaN stays where it is."""
    return _nan_like(image, dilate(_nan_like(image, erode(image, radii)), radii))


def closing(image: Floats, radii: Sequence[int]) -> Floats:
    """Remove the dark details that a box does not fit into. NaN stays where it is."""
    return _nan_like(image, erode(_nan_like(image, dilate(image, radii)), radii))


def squared_gradient(image: Floats, spacing: Sequence[float]) -> Floats:
    """Return |∇f|² per finest pixel, by central differences. It is 0 at NaN."""
    image, out = np.ascontiguousarray(image), np.zeros(image.shape, np.float32)
    for axis in range(-len(spacing), 0):
        run_pass(SLOPE, image, out, axis, 1, min(spacing) / spacing[axis])
    return out


def distance_inside(mask: Mask, limit: float, spacing: Sequence[float]) -> Floats:
    """Return the Euclidean distance transform of a mask, up to `limit`."""
    taps = [(np.arange(int(limit / step) + 1) * step) ** 2 for step in spacing]
    squared = filter_axes(mask * np.float32(limit**2), taps, lowest=True)
    return np.sqrt(squared, out=squared)


@lru_cache(256)
def _gaussian_taps(sigma: float) -> Array:
    radius = round(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2) if radius else np.ones(1)
    return taps / (2 * taps.sum() - taps[0])


def _doubling(radii: Sequence[int]) -> Iterator[tuple[int, int, float]]:
    """Plan passes with steps of 1, 2, 4 and so on, which together reach exactly each radius."""
    for axis, radius in enumerate(radii, -len(radii)):
        reached = 0
        while step := min(reached + 1, radius - reached):
            yield axis, step, _FASTEST_RATE
            reached += step


def _nan_like(image: Floats, filtered: Floats) -> Floats:
    np.copyto(filtered, np.nan, where=np.isnan(image))
    return filtered
