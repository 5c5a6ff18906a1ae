"""The loop behind the Gaussian and the distance transform in `filters`: a separable filter.

It is several times faster than scipy.ndimage's, because whole blocks of rows are combined with
vector instructions, however short each row is. Edge pixels are repeated beyond the image.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.elementary import ONE, ZERO, f32, u64
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

_CHUNK = 1 << 17
_BLOCK = 1 << 11  # pixels, which stay in the nearest cache
_CHECK_EVERY = 4  # taps
_START: Any = np.intp(0)  # for a plain 0, numba would compile its callee once more


def filter_axes(
    image: Floats, taps: Sequence[Array], *, lowest: bool, mirror: bool = False
) -> Floats:
    """Filter with symmetric taps, given from the middle outward, for each axis.

    The result is Σ tap·value, or min(tap + value) if `lowest`. Beyond the image, its edge pixels
    are repeated, or with `mirror` it is reflected.
    """
    shape = image.shape
    if len(taps) == 3 and len(taps[0]) > 1:
        columns = image.reshape(-1, shape[-3], shape[-2] * shape[-1])
        identity = np.zeros(1) if lowest else np.ones(1)
        image = _filter_planes(columns, taps[0], identity, lowest, mirror)
    return _filter_planes(
        image.reshape(-1, *shape[-2:]), taps[-2], taps[-1], lowest, mirror
    ).reshape(shape)


def _filter_planes(planes: Floats, down: Array, along: Array, lowest: bool, mirror: bool) -> Floats:
    planes = np.require(planes, np.float32, ("C", "W"))
    down, along, out = down.astype(np.float32), along.astype(np.float32), np.empty_like(planes)
    map_chunks(
        lambda start, stop: _filter_rows(planes, down, along, lowest, mirror, out, start, stop),
        planes.shape[0] * planes.shape[1],
        _CHUNK // planes.shape[2] + 1,
    )
    return out


@kernel
def _filter_rows(
    planes: Floats,
    down: Floats,
    along: Floats,
    lowest: bool,
    mirror: bool,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    n_rows, width = planes.shape[1:]
    source, target, most = planes.reshape(-1), out.reshape(-1), _BLOCK // width + 1
    padded = np.empty(most * (width + 2 * len(along)), np.float32)
    sums = np.empty_like(padded)
    while start < stop:
        top = start % n_rows
        count = min(most, stop - start, n_rows - top)
        rows = target[start * width : (start + count) * width]
        plane = source[(start - top) * width : (start - top + n_rows) * width]
        _filter_down(plane, top, width, down, lowest, mirror, rows)
        if len(along) > 1:
            _filter_along(rows, width, along, lowest, mirror, padded, sums)
        start += count


@kernel
def _filter_down(
    plane: Floats, top: int, width: int, taps: Floats, lowest: bool, mirror: bool, rows: Floats
) -> None:
    """Write the rows from `top` on. Those whose neighbours are in the plane make one run."""
    n_rows, bottom = len(plane) // width, top + len(rows) // width
    _copy(rows, _START, plane, top * width, len(rows), ONE if lowest else taps[0])
    for k in range(1, len(taps)):
        y = top
        while y < bottom:
            count = min(bottom, n_rows - k) - y if k <= y < n_rows - k else 1
            above, below = _within(y - k, n_rows, mirror), _within(y + k, n_rows, mirror)
            at, length = (y - top) * width, count * width
            _add(rows, at, plane, above * width, below * width, length, taps[k], lowest)
            y += count
        if lowest and k % _CHECK_EVERY == 0 and _settled(rows, taps[k]):
            break


@kernel
def _filter_along(
    rows: Floats, width: int, taps: Floats, lowest: bool, mirror: bool, padded: Floats, sums: Floats
) -> None:
    """Filter rows in place. They are laid end to end with their margins, and make one run."""
    reach, count = len(taps) - 1, len(rows) // width
    pitch = width + 2 * reach
    for y in range(count):
        _copy(padded, y * pitch + reach, rows, y * width, width, ONE)
    for k in range(reach):
        left, right = _within(k - reach, width, mirror), _within(width + k, width, mirror)
        for y in range(count):
            padded[u64(y * pitch + k)] = rows[u64(y * width + left)]
            padded[u64(y * pitch + reach + width + k)] = rows[u64(y * width + right)]
    run = sums[: count * pitch - 2 * reach]
    _copy(run, _START, padded, reach, len(run), ONE if lowest else taps[0])
    for k in range(1, len(taps)):
        _add(run, _START, padded, reach - k, reach + k, len(run), taps[k], lowest)
        if lowest and k % _CHECK_EVERY == 0 and _settled(run, taps[k]):
            break
    for y in range(count):
        _copy(rows, y * width, run, y * pitch, width, ONE)


@kernel
def _within(index: int, length: int, mirror: bool) -> int:
    if mirror and not 0 <= index < length:
        index %= 2 * length
        return min(index, 2 * length - 1 - index)
    return min(max(index, 0), length - 1)


@kernel
def _copy(out: Floats, at: int, values: Floats, first: int, length: int, factor: f32) -> None:
    for i in range(u64(length)):
        out[u64(at) + i] = values[u64(first) + i] * factor


@kernel
def _add(
    out: Floats, at: int, values: Floats, left: int, right: int, length: int, tap: f32, lowest: bool
) -> None:
    """Add a tap to the run that starts `at`, from the runs of values on its two sides."""
    if lowest:
        for i in range(u64(length)):
            a, b, best = values[u64(left) + i], values[u64(right) + i], out[u64(at) + i]
            offer = (a if a < b else b) + tap
            # Adding 0 keeps the compiler from a masked store, which is five times slower on AMD.
            out[u64(at) + i] = (offer if offer < best else best) + ZERO
    else:
        for i in range(u64(length)):
            out[u64(at) + i] += (values[u64(left) + i] + values[u64(right) + i]) * tap


@kernel
def _settled(squared: Floats, tap: f32) -> bool:
    """Tell whether a run of squared distances is final, since no further tap can be nearer."""
    further = False
    for x in range(len(squared)):
        further |= squared[x] > tap
    return not further
