"""Resampling along one axis by weighted sums, and of labels by a vote."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.elementary import ZERO
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

_CHUNK = 1 << 17
_NO_LABEL = np.int32(2**31 - 1)

Cells = tuple[Array, Floats]
"""Along an axis: the point before each pixel, and the pixel's share of the way to the next."""


def resample(image: Floats, axis: int, firsts: Array, weights: Floats) -> Floats:
    """Make each new position the weighted sum of a run of old ones, which starts at its first.

    `weights` has a row for each new position, or one for all. Beyond its ends the image is
    mirrored: repeating the last pixel would amplify its noise.
    """
    shape, n_new = image.shape, len(firsts)
    source = np.require(image, np.float32, ("C", "W")).reshape(
        math.prod(shape[:axis]), shape[axis], -1
    )
    out = np.empty((len(source), n_new, source.shape[2]), np.float32)
    if source.shape[2] == 1:
        loop, arrays, line = _resample_rows, (source[..., 0], out[..., 0]), n_new
    else:
        loop, arrays, line = _resample_across, (source, out), source.shape[2]
    map_chunks(
        lambda a, b: loop(*arrays, firsts, weights, a, b), out.size // line, _CHUNK // line + 1
    )
    return out.reshape(*shape[:axis], n_new, *shape[axis + 1 :])


def resample_labels(coarse: Array, cells: list[Cells], inside: Mask) -> Array:
    """Give each pixel that is `inside` the label, other than 0, with most weight in its cell."""
    flat = [(np.zeros(1, np.intp), np.zeros(1, np.float32))] * (3 - inside.ndim)
    corners, shares = zip(*flat, *cells, strict=True)
    labels = np.zeros(inside.shape, np.int32)
    images: list[Array] = [coarse, inside, labels]
    points, where, out = (image.reshape((1, *image.shape)[-3:]) for image in images)
    map_chunks(
        lambda start, stop: _vote(points, corners, shares, where, out, start, stop),
        out.shape[0] * out.shape[1],
        _CHUNK // out.shape[2] + 1,
    )
    return labels


@kernel
def _mirrored(position: int, length: int) -> int:
    if 0 <= position < length:
        return position
    position %= 2 * length
    return min(position, 2 * length - 1 - position)


@kernel
def _resample_across(
    source: Floats, out: Floats, firsts: Array, weights: Floats, start: int, stop: int
) -> None:
    for line in range(start, stop):
        block, new = divmod(line, len(firsts))
        taps = new if len(weights) > 1 else 0
        for i in range(out.shape[2]):
            out[block, new, i] = 0
        for tap in range(weights.shape[1]):
            old, weight = _mirrored(firsts[new] + tap, source.shape[1]), weights[taps, tap]
            for i in range(out.shape[2]):
                out[block, new, i] += weight * source[block, old, i]


@kernel
def _resample_rows(
    source: Floats, out: Floats, firsts: Array, weights: Floats, start: int, stop: int
) -> None:
    n_taps, low, step = weights.shape[1], firsts[0], int(len(weights) > 1)
    # Four lines at a time, so that each weight and offset is loaded once for all of them.
    padded = np.empty((firsts[-1] + n_taps - low, 4), np.float32)
    columns = np.array([_mirrored(low + i, source.shape[1]) for i in range(len(padded))], np.uint32)
    offsets = (firsts - low).astype(np.uint32)  # unsigned indices need no test for wrapping
    for line in range(start, stop, 4):
        lines = line, min(line + 1, stop - 1), min(line + 2, stop - 1), min(line + 3, stop - 1)
        for i in range(len(padded)):
            for lane in range(4):
                padded[i, lane] = source[lines[lane], columns[i]]
        for new in range(len(offsets)):
            a = b = c = d = ZERO
            for tap in range(n_taps):
                weight, old = weights[np.uint32(new * step), tap], np.uint32(offsets[new] + tap)
                a, b = a + weight * padded[old, 0], b + weight * padded[old, 1]
                c, d = c + weight * padded[old, 2], d + weight * padded[old, 3]
            out[lines[0], new], out[lines[1], new] = a, b
            out[lines[2], new], out[lines[3], new] = c, d


@kernel
def _vote(
    coarse: Array,
    corners: tuple[Array, Array, Array],
    shares: tuple[Floats, Floats, Floats],
    inside: Mask,
    fine: Array,
    start: int,
    stop: int,
) -> None:
    labels, weights = np.empty(8, np.int32), np.empty(8, np.float32)
    highest, lowest = np.empty(coarse.shape[2], np.int32), np.empty(coarse.shape[2], np.int32)
    for line in range(start, stop):
        z, y = divmod(line, fine.shape[1])
        n_planes, n_rows = 1 + (shares[0][z] > 0), 1 + (shares[1][y] > 0)
        # Most cells hold one label besides 0, and need no vote.
        highest[:], lowest[:] = 0, _NO_LABEL
        for i in range(n_planes):
            for j in range(n_rows):
                row = coarse[corners[0][z] + i, corners[1][y] + j]
                for k in range(len(row)):
                    highest[k] = max(highest[k], row[k])
                    lowest[k] = min(lowest[k], row[k] if row[k] else _NO_LABEL)
        for x in range(fine.shape[2]):
            if not inside[z, y, x]:
                continue
            left, right = np.uint32(corners[2][x]), np.uint32(corners[2][x] + (shares[2][x] > 0))
            if max(highest[left], highest[right]) == min(lowest[left], lowest[right]):
                fine[z, y, x] = max(highest[left], highest[right])
                continue
            n = 0
            for i in range(n_planes):
                for j in range(n_rows):
                    across = abs(1 - i - shares[0][z]) * abs(1 - j - shares[1][y])
                    for k in range(1 + (shares[2][x] > 0)):
                        label = coarse[corners[0][z] + i, corners[1][y] + j, corners[2][x] + k]
                        slot = 0
                        while slot < n and labels[slot] != label:
                            slot += 1
                        if slot == n:
                            labels[n], weights[n], n = label, 0, n + 1
                        weights[slot] += across * abs(1 - k - shares[2][x])
            most = ZERO
            for slot in range(n):
                if labels[slot] and weights[slot] > most:
                    fine[z, y, x], most = labels[slot], weights[slot]
