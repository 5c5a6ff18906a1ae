"""The loops of a perceptron with one hidden layer, on float32 arrays of shape (unit, pixel).

Unlike BLAS, they round the same wherever a pixel stands, and on any number of threads.
"""

import math

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, exp2, f32
from napari_fuzzyseg.kernels.jit import kernel

MOMENTUM, MEMORY = 0.9, 0.99  # Adam's, of the gradient and of its square

_DECAY = f32(1.5e-3)
_BLOCK = 256  # pixels
_CACHE_LINE = 64  # bytes
_LOG2_E = f32(math.log2(math.e))


@kernel
def compress(value: f32) -> f32:
    """Return about the value if it is small, and about its signed root if it is large."""
    return value / np.sqrt(ONE + abs(value))


@kernel
def layer(weights: Floats, inputs: Floats, out: Floats) -> None:
    """Write `weights @ inputs`. A further last column of the weights is the bias.

    Two units take four inputs at a time, which spares loads and stores.
    """
    n_inputs, spare = len(inputs), np.empty(out.shape[1], np.float32)
    for unit in range(0, len(out), 2):
        twin = min(unit + 1, len(out) - 1)
        w, v = weights[unit], weights[twin]
        first, second = out[unit], out[twin] if twin > unit else spare
        first.fill(w[n_inputs] if len(w) > n_inputs else ZERO)
        second.fill(v[n_inputs] if len(v) > n_inputs else ZERO)
        for k in range(0, n_inputs - 3, 4):
            a, b, c, d = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3]
            wa, wb, wc, wd = w[k], w[k + 1], w[k + 2], w[k + 3]
            va, vb, vc, vd = v[k], v[k + 1], v[k + 2], v[k + 3]
            for i in range(len(first)):
                p, q, r, s = a[i], b[i], c[i], d[i]
                first[i] += (wa * p + wb * q) + (wc * r + wd * s)
                second[i] += (va * p + vb * q) + (vc * r + vd * s)
        for k in range(n_inputs - n_inputs % 4, n_inputs):
            a, wa, va = inputs[k], w[k], v[k]
            for i in range(len(first)):
                first[i] += wa * a[i]
                second[i] += va * a[i]


@kernel
def forward(inputs: Floats, first: Floats, second: Floats, hidden: Floats, out: Floats) -> None:
    """Write the rectified hidden units, and the softmax of the output layer."""
    layer(first, inputs, hidden)
    flat = hidden.reshape(-1)
    for i in range(len(flat)):
        flat[i] = (flat[i] if flat[i] > ZERO else ZERO) + ZERO
    layer(second, hidden, out)
    n = out.shape[1]
    highest, total = out[0].copy(), np.zeros(n, np.float32)
    for unit in range(1, len(out)):
        for i in range(n):
            highest[i] = max(highest[i], out[unit, i])
    for unit in range(len(out)):
        row = out[unit]
        for i in range(n):
            row[i] = exp2((row[i] - highest[i]) * _LOG2_E)
            total[i] += row[i]
    for unit in range(len(out)):
        for i in range(n):
            out[unit, i] /= total[i]


@kernel
def _block(n_rows: int) -> Floats:
    """Return zeros that start on a cache line. A vector that straddles two is slow to load."""
    room = np.zeros(n_rows * _BLOCK + _CACHE_LINE, np.float32)
    start = -np.int64(room.ctypes.data) % _CACHE_LINE // room.itemsize
    return room[start : start + n_rows * _BLOCK].reshape(n_rows, _BLOCK)


@kernel
def predict(
    features: Floats, centres: Floats, gains: Floats, first: Floats, second: Floats, out: Floats
) -> None:
    """Standardise and compress the features, and write each class's probability."""
    inputs, hidden, block = _block(len(features)), _block(len(first)), _block(len(second))
    for start in range(0, features.shape[1], _BLOCK):
        n = min(_BLOCK, features.shape[1] - start)
        for k in range(len(features)):
            source, target, centre, gain = features[k, start:], inputs[k], centres[k], gains[k]
            for i in range(n):
                target[i] = compress((source[i] - centre) * gain)
        forward(inputs, first, second, hidden, block)
        for unit in range(len(block)):
            source, target = block[unit], out[unit, start:]
            for i in range(n):
                target[i] = source[i]


@kernel
def noisy_inputs(
    features: Floats, centres: Floats, gains: Floats, width: f32, draws: Floats
) -> None:
    """Turn random draws from 0..1 into the inputs, with noise of that width added."""
    for k in range(len(features)):
        source, target, centre, gain = features[k], draws[k], centres[k], gains[k]
        for i in range(len(target)):
            target[i] = compress((source[i] - centre) * gain) + (target[i] - HALF) * width


@kernel
def adam_step(weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: f32) -> None:
    """Update the running means and the weights. All but the biases decay."""
    for unit in range(len(weights)):
        w, g, m, s = weights[unit], gradient[unit], mean[unit], square[unit]
        for k in range(len(w) - 1):
            g[k] += _DECAY * w[k]
        for k in range(len(w)):
            m[k] += f32(1 - MOMENTUM) * (g[k] - m[k])
            s[k] += f32(1 - MEMORY) * (g[k] * g[k] - s[k])
            w[k] -= rate * m[k] / (np.sqrt(s[k]) + f32(1e-8))
