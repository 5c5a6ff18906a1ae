"""Smoothing, erosion, dilation and gradients, all built from passes over three pixels in a line.

Images are float32 with NaN where a pixel does not count. A NaN neighbour is treated like one
beyond the border, so a window, a mask and a whole image all give a pixel the same bits. Spacing
and radii describe the last axes; any axes before them hold separate planes.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, f32
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

_DIFFUSE, _LOWEST, _HIGHEST, _SLOPE = range(4)
_FASTEST_RATE = 0.25  # the weights 1, 2, 1; a faster pass would ring
_CHUNK = 1 << 18


@kernel
def _flow(difference: f32, inverse_edge: f32) -> f32:
    """Weigh a difference by Tukey's biweight, which is 0 across an edge and for NaN."""
    affinity = ONE - (difference * inverse_edge) * (difference * inverse_edge)
    return difference * affinity * affinity if affinity > ZERO else ZERO


@kernel
def _combine(
    mode: int, before: Floats, own: Floats, after: Floats, rate: f32, inverse_edge: f32, out: Floats
) -> None:
    if mode == _DIFFUSE:
        for i in range(len(out)):
            flow = _flow(before[i] - own[i], inverse_edge) + _flow(after[i] - own[i], inverse_edge)
            out[i] = own[i] + rate * flow
    elif mode == _SLOPE:
        for i in range(len(out)):
            slope = rate * HALF * (_flow(after[i] - own[i], ZERO) - _flow(before[i] - own[i], ZERO))
            out[i] += slope * slope
    else:
        sign = ONE if mode == _HIGHEST else -ONE
        for i in range(len(out)):
            a, b, c = sign * before[i], sign * own[i], sign * after[i]
            a = b if (b > a) | (a != a) else a
            out[i] = sign * (c if (c > a) | (a != a) else a)


@kernel
def _sweep(
    mode: int,
    flat: Floats,
    start: int,
    stop: int,
    period: int,
    shift: int,
    rate: f32,
    inverse_edge: f32,
    out: Floats,
) -> None:
    """Combine a range of pixels with those `shift` away within the same `period`, run by run."""
    while start < stop:
        place = start % period
        back = shift if place >= shift else 0
        ahead = shift if place < period - shift else 0
        end = min(period - ahead, period if back else shift)
        end = min(stop, start + end - place)
        before, after = flat[start - back : end - back], flat[start + ahead : end + ahead]
        _combine(mode, before, flat[start:end], after, rate, inverse_edge, out[start:end])
        start = end


def _pass(
    mode: int, image: Floats, out: Floats, axis: int, step: int, rate: float, edge: float = math.inf
) -> None:
    period = math.prod(image.shape[axis:])
    layout = period, step * period // image.shape[axis], f32(rate), f32(1 / edge)
    flat, target = image.reshape(-1), out.reshape(-1)
    map_chunks(lambda a, b: _sweep(mode, flat, a, b, *layout, target), image.size, _CHUNK)


def _passes(
    mode: int, image: Floats, plan: Sequence[tuple[int, int, float]], edge: float = math.inf
) -> Floats:
    """Run passes given as (axis, step, rate), back and forth between two new buffers."""
    image = np.ascontiguousarray(image)
    buffers = np.empty_like(image), np.empty_like(image)
    for index, (axis, step, rate) in enumerate(plan):
        _pass(mode, image, buffers[index % 2], axis, step, rate, edge)
        image = buffers[index % 2]
    return image if plan else image.copy()


def _doubling(radii: Sequence[int]) -> Iterator[tuple[int, int, float]]:
    """Plan passes with steps of 1, 2, 4 and so on, which together reach exactly each radius."""
    for axis, radius in enumerate(radii, -len(radii)):
        reached = 0
        while step := min(reached + 1, radius - reached):
            yield axis, step, _FASTEST_RATE
            reached += step


def _variances(sigma: float, spacing: Sequence[float]) -> list[float]:
    return [(sigma * min(spacing) / step) ** 2 for step in spacing]


def smoothing_reach(sigma: float, spacing: Sequence[float]) -> tuple[int, ...]:
    """Return how far `smooth` looks along each axis."""
    return tuple(math.ceil(v / (2 * _FASTEST_RATE) - 1e-6) for v in _variances(sigma, spacing))


def smooth(image: Floats, sigma: float, spacing: Sequence[float], edge: float = math.inf) -> Floats:
    """Diffuse like a Gaussian of `sigma` finest pixels, but not across steps as high as `edge`.

    The time grows with the square of sigma, so use `blur` beyond a few pixels.
    """
    counts, variances = smoothing_reach(sigma, spacing), _variances(sigma, spacing)
    plan = [
        (axis, 1, variances[axis] / (2 * counts[axis]))
        for turn in range(max(counts))
        for axis in range(-len(spacing), 0)
        if turn < counts[axis]
    ]
    return _passes(_DIFFUSE, image, plan, edge)


def blur(image: Floats, radii: Sequence[int]) -> Floats:
    """Average with weights that fall off evenly, to nothing just beyond `radii`."""
    return _passes(_DIFFUSE, image, list(_doubling(radii)))


def erode(image: Floats, radii: Sequence[int]) -> Floats:
    """Return the minimum of each box. It is NaN only where the whole box is."""
    return _passes(_LOWEST, image, list(_doubling(radii)))


def dilate(image: Floats, radii: Sequence[int]) -> Floats:
    """Return the maximum of each box. It is NaN only where the whole box is."""
    return _passes(_HIGHEST, image, list(_doubling(radii)))


def opening(image: Floats, radii: Sequence[int]) -> Floats:
    """Remove the bright details that a box does not fit into. NaN stays where it is."""
    return _nan_like(image, dilate(_nan_like(image, erode(image, radii)), radii))


def closing(image: Floats, radii: Sequence[int]) -> Floats:
    """Remove the dark details that a box does not fit into. NaN stays where it is."""
    return _nan_like(image, erode(_nan_like(image, dilate(image, radii)), radii))


def _nan_like(image: Floats, filtered: Floats) -> Floats:
    np.copyto(filtered, np.nan, where=np.isnan(image))
    return filtered


def squared_gradient(image: Floats, spacing: Sequence[float]) -> Floats:
    """Return |∇f|² per finest pixel, by central differences. It is 0 at NaN."""
    image, out = np.ascontiguousarray(image), np.zeros(image.shape, np.float32)
    for axis in range(-len(spacing), 0):
        _pass(_SLOPE, image, out, axis, 1, min(spacing) / spacing[axis])
    return out
