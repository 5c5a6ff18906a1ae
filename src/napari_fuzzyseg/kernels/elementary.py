"""Single-precision logarithm and powers, good to about 1e-6.

The C library's versions are calls, which keep a loop from using vector instructions. These are
plain arithmetic, and several times faster over an array.
"""

import math

import numpy as np

from napari_fuzzyseg.kernels.jit import kernel

f32 = np.float32
i32 = np.int32
u64 = np.uint64  # an unsigned index needs no test for wrapping, so its loop can be vectorised

ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
_MANTISSA_BITS = i32(23)
_ROOT_HALF_BITS = f32(math.sqrt(0.5)).view(i32)
_LOG1, _LOG3, _LOG5, _LOG7 = (f32(2 / (n * math.log(2))) for n in (1, 3, 5, 7))
_EXP1, _EXP2, _EXP3, _EXP4, _EXP5, _EXP6 = (
    f32(math.log(2) ** n / math.factorial(n)) for n in range(1, 7)
)
_UNDERFLOW = f32(-60)  # squares of 2**-60 are still normal numbers; subnormal ones are slow


@kernel
def log2(x: f32) -> f32:
    """Return log₂ x for x > 0, and -127 for 0."""
    bits = f32(x).view(i32)
    exponent = i32(i32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = i32(bits - i32(exponent << _MANTISSA_BITS)).view(f32)
    t = (mantissa - ONE) / (mantissa + ONE)
    t2 = t * t
    return f32(exponent) + t * (_LOG1 + t2 * (_LOG3 + t2 * (_LOG5 + t2 * _LOG7)))


@kernel
def exp2(x: f32) -> f32:
    """Return 2**x for x < 127, and 0 for x below -60."""
    bounded = x if x > _UNDERFLOW else _UNDERFLOW
    whole = np.floor(bounded + HALF)
    r = bounded - whole
    series = _EXP1 + r * (_EXP2 + r * (_EXP3 + r * (_EXP4 + r * (_EXP5 + r * _EXP6))))
    scale = i32(i32(i32(whole) + i32(127)) << _MANTISSA_BITS).view(f32)
    return (ONE + r * series) * scale if x > _UNDERFLOW else ZERO


@kernel
def power(x: f32, exponent: f32) -> f32:
    """Return x**exponent for x ≥ 0 and exponent > 0."""
    result = exp2(exponent * log2(x))
    return result if x > ZERO else ZERO
