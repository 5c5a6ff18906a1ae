"""The loop behind the Gaussian and the distance transform in `filters`: a separable filter.

It is several times faster than scipy.ndimage's, because whole rows are combined with vector
instructions. Edge pixels are repeated beyond the image.
"""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

_CHUNK = 1 << 17
_CHECK_EVERY = 4  # taps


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
    reach = len(along) - 1
    padded = np.empty(width + 2 * reach, np.float32)
    middle = padded[reach : reach + width]
    for line in range(start, stop):
        plane, y = planes[line // n_rows], line % n_rows
        _begin(middle, plane[y], down[0], lowest)
        for k in range(1, len(down)):
            above, below = _within(y - k, n_rows, mirror), _within(y + k, n_rows, mirror)
            _add(middle, plane[above], plane[below], down[k], lowest)
            if lowest and k % _CHECK_EVERY == 0 and _settled(middle, down[k]):
                break
        for k in range(reach):
            padded[k] = middle[_within(k - reach, width, mirror)]
            padded[reach + width + k] = middle[_within(width + k, width, mirror)]
        row = out[line // n_rows, y]
        _begin(row, middle, along[0], lowest)
        for k in range(1, len(along)):
            _add(row, padded[reach - k :], padded[reach + k :], along[k], lowest)
            if lowest and k % _CHECK_EVERY == 0 and _settled(row, along[k]):
                break


@kernel
def _within(index: int, length: int, mirror: bool) -> int:
    if mirror and not 0 <= index < length:
        index %= 2 * length
        return min(index, 2 * length - 1 - index)
    return min(max(index, 0), length - 1)


@kernel
def _begin(row: Floats, values: Floats, tap: np.float32, lowest: bool) -> None:
    factor = np.float32(1) if lowest else tap
    for x in range(len(row)):
        row[x] = values[x] * factor


@kernel
def _add(row: Floats, before: Floats, after: Floats, tap: np.float32, lowest: bool) -> None:
    if lowest:
        for x in range(len(row)):
            offer = (before[x] if before[x] < after[x] else after[x]) + tap
            # Adding 0 keeps the compiler from a masked store, which is five times slower on AMD.
            row[x] = (offer if offer < row[x] else row[x]) + np.float32(0)
    else:
        for x in range(len(row)):
            row[x] += (before[x] + after[x]) * tap


@kernel
def _settled(squared: Floats, tap: np.float32) -> bool:
    """Tell whether a row of squared distances is final, since no further tap can be nearer."""
    further = False
    for x in range(len(squared)):
        further |= squared[x] > tap
    return not further
