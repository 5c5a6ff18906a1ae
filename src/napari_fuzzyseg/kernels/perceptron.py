"""The loops of a perceptron with one hidden layer, on float32 arrays of shape (unit, pixel).

Unlike BLAS, they round the same wherever a pixel stands, and on any number of threads.
"""

import math

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import ONE, ZERO, exp2, f32
from napari_fuzzyseg.kernels.jit import kernel

_BLOCK = 256  # pixels
_LOG2_E = f32(math.log2(math.e))


@kernel
def compress(value: f32) -> f32:
    """Return about the value if it is small, and about its signed root if it is large."""
    return value / np.sqrt(ONE + abs(value))


@kernel
def layer(weights: Floats, inputs: Floats, out: Floats) -> None:
    """Write `weights @ inputs`. A further last column of the weights is the bias."""
    n_inputs = len(inputs)
    for unit in range(len(out)):
        w, target = weights[unit], out[unit]
        bias = w[n_inputs] if len(w) > n_inputs else ZERO
        for i in range(len(target)):
            target[i] = bias
        for k in range(0, n_inputs - 3, 4):  # four at a time, which spares loads and stores
            a, b, c, d = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3]
            wa, wb, wc, wd = w[k], w[k + 1], w[k + 2], w[k + 3]
            for i in range(len(target)):
                target[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
        for k in range(n_inputs - n_inputs % 4, n_inputs):
            a, wa = inputs[k], w[k]
            for i in range(len(target)):
                target[i] += wa * a[i]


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
def predict(
    features: Floats, centres: Floats, gains: Floats, first: Floats, second: Floats, out: Floats
) -> None:
    """Standardise and compress the features, and write each class's probability."""
    inputs = np.zeros((len(features), _BLOCK), np.float32)
    hidden = np.empty((len(first), _BLOCK), np.float32)
    block = np.empty((len(second), _BLOCK), np.float32)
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
