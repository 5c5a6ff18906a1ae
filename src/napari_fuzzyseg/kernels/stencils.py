"""The loops behind diffusion, morphology and gradients in `filters`: three-point stencils."""

import math
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, f32
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

DIFFUSE, LOWEST, HIGHEST, SLOPE = range(4)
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
    if mode == DIFFUSE:
        for i in range(len(out)):
            flow = _flow(before[i] - own[i], inverse_edge) + _flow(after[i] - own[i], inverse_edge)
            out[i] = own[i] + rate * flow
    elif mode == SLOPE:
        for i in range(len(out)):
            slope = rate * HALF * (_flow(after[i] - own[i], ZERO) - _flow(before[i] - own[i], ZERO))
            out[i] += slope * slope
    else:
        sign = ONE if mode == HIGHEST else -ONE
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


def run_pass(
    mode: int, image: Floats, out: Floats, axis: int, step: int, rate: float, edge: float = math.inf
) -> None:
    """Combine each pixel with the two that lie `step` away along an axis."""
    period = math.prod(image.shape[axis:])
    layout = period, step * period // image.shape[axis], f32(rate), f32(1 / edge)
    flat, target = image.reshape(-1), out.reshape(-1)
    map_chunks(lambda a, b: _sweep(mode, flat, a, b, *layout, target), image.size, _CHUNK)


def run_passes(
    mode: int, image: Floats, plan: Sequence[tuple[int, int, float]], edge: float = math.inf
) -> Floats:
    """Run passes given as (axis, step, rate), back and forth between two new buffers."""
    image = np.ascontiguousarray(image, np.float32)
    buffers = np.empty_like(image), np.empty_like(image)
    for index, (axis, step, rate) in enumerate(plan):
        run_pass(mode, image, buffers[index % 2], axis, step, rate, edge)
        image = buffers[index % 2]
    return image if plan else image.copy()
