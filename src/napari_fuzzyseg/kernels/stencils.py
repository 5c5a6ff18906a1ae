"""The loops behind diffusion, morphology and gradients in `filters`: three-point stencils."""

import math
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, f32, u64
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
    place, sign = start % period, ONE if mode == HIGHEST else -ONE
    while start < stop:
        back = shift if place >= shift else 0
        ahead = shift if place < period - shift else 0
        length = min(min(period - ahead, period if back else shift) - place, stop - start)
        before, own, after = u64(start - back), u64(start), u64(start + ahead)
        if mode == DIFFUSE:
            for i in range(u64(length)):
                a, b, c = flat[before + i], flat[own + i], flat[after + i]
                out[own + i] = b + rate * (_flow(a - b, inverse_edge) + _flow(c - b, inverse_edge))
        elif mode == SLOPE:
            for i in range(u64(length)):
                a, b, c = flat[before + i], flat[own + i], flat[after + i]
                slope = rate * HALF * (_flow(c - b, ZERO) - _flow(a - b, ZERO))
                out[own + i] += slope * slope
        else:
            for i in range(u64(length)):
                a, b, c = sign * flat[before + i], sign * flat[own + i], sign * flat[after + i]
                a = b if (b > a) | (a != a) else a
                out[own + i] = sign * (c if (c > a) | (a != a) else a)
        start += length
        place = place + length if place + length < period else 0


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
