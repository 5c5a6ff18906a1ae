"""Passes over pixel values in their stored type: scaling, counting and adding them."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.jit import kernel

_MOST_INTERLEAVED = 8  # channels; each number of them is compiled apart
_TALLIES = 4  # so that a run of equal values does not wait on one counter


@kernel
def _scale(
    flat: Array, channels: tuple[int, ...], low: float, span: float, ends: Floats, out: Floats
) -> None:
    # A tuple's length is known to the compiler, which then uses vector instructions.
    stride, (least, most) = np.uint64(len(channels)), ends
    for i in range(np.uint64(out.shape[1])):
        for channel in range(len(channels)):
            level = np.float32((flat[i * stride + np.uint64(channel)] - low) / span)
            out[channel, i] = least if level < least else most if level > most else level


def scaled_planes(values: Array, low: float, span: float, headroom: float) -> Floats:
    """Return (values - low) / span, clipped beyond 0..1, from (pixel, channel) to planes."""
    precise = np.result_type(values.dtype, np.float32)
    if not (values.dtype.isnative and values.dtype.char in "BHhf"):
        precise = np.dtype(np.float32 if precise.itemsize == 4 else np.float64)
        values = values.astype(precise)
    planes = np.empty(values.shape[::-1], np.float32)
    scaling = precise.type(low), precise.type(span), np.array([-headroom, 1 + headroom], np.float32)
    if values.flags.c_contiguous and len(planes) <= _MOST_INTERLEAVED:
        _scale(_flat(values), tuple(range(len(planes))), *scaling, planes)
    else:
        for channel, plane in zip(values.T, planes, strict=True):
            _scale(_flat(channel), (0,), *scaling, plane[None])
    return planes


@kernel
def _count(codes: Array, tallies: Array) -> None:
    last = np.uint64(len(tallies) - 1)
    for i in range(np.uint64(len(codes))):
        tallies[i & last, codes[i]] += 1


def count_codes(codes: Array) -> Array:
    """Return how often each 8- or 16-bit code occurs among fewer than 2³¹."""
    tallies = np.zeros((_TALLIES if codes.itemsize == 1 else 1, 1 << 8 * codes.itemsize), np.int32)
    _count(_flat(codes), tallies)
    return tallies[0] if len(tallies) == 1 else tallies.sum(axis=0)


@kernel
def _pack(flat: Array, channels: tuple[int, ...], codes: Array) -> None:
    stride = np.uint64(len(channels))
    for i in range(np.uint64(len(codes))):
        code = np.uint32(0)
        for channel in range(len(channels)):
            code |= np.uint32(flat[i * stride + np.uint64(channel)]) << np.uint32(8 * channel)
        codes[i] = code


def packed(rows: Array) -> Array:
    """Return the up to four 8-bit channels of each pixel as the bytes of one integer."""
    codes = np.empty(len(rows), np.uint32)
    _pack(_flat(rows), tuple(range(rows.shape[1])), codes)
    return codes


@kernel
def _add_up(labels: Array, values: Floats | None, sums: Array) -> None:
    current, total = 0, 0.0
    for i in range(len(labels)):
        if labels[i] != current:  # a run adds up in a register
            sums[current] += total
            current, total = labels[i], 0.0
        total += 1.0 if values is None else values[i]
    sums[current] += total


def sums_by_label(labels: Array, count: int, values: Floats | None = None) -> Array:
    """Return the sum of the values, or else the area, of each label from 1 to `count`, the last."""
    sums = np.zeros(count + 1)
    _add_up(_flat(labels), None if values is None else _flat(values), sums)
    return sums[1:]


def _flat(values: Array) -> Array:
    """Read-only, since writable arrays would be compiled for once more."""
    flat = values.ravel().view()
    flat.flags.writeable = False
    return flat
