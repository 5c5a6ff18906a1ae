"""Watershed by steepest descent, in 2D and 3D.

Each pixel drains to its steepest neighbour. Unlike flooding, that needs no priority queue, runs on
all threads, and settles ties by what is nearby, so a window gives the whole image's basins.

The kernels work on flat arrays with a rim of infinite height, and so check no coordinates. A
pixel's way down is an index into the moves, of which the faces come first.
"""

from itertools import combinations, product

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.elementary import ZERO
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

_LEVEL, _QUEUED, _OUTSIDE = 253, 254, 255  # for pixels that have no way down
_INFINITY = np.float32(np.inf)
_CHUNK = 1 << 17
_BLOCK = 1 << 10


def watershed(
    relief: Floats,
    mask: Mask | None = None,
    spacing: tuple[float, ...] | None = None,
    *,
    diagonal: bool = False,
) -> tuple[Array, int]:
    """Return one basin per regional minimum as int32 labels 1..n, and n.

    Basins have no lines between them, and are numbered in the order of their first pixels. Pixels
    outside `mask` get 0 and have no influence; the others must be finite. A plateau that is no
    minimum drains to its nearest outlet.

    Basins are face-connected. With `diagonal`, water also runs diagonally inside the mask, which
    keeps slanted boundaries from bending toward the axes.
    """
    inner = (slice(1, -1),) * relief.ndim
    padded = np.full(np.add(relief.shape, 2), np.inf, np.float32)
    np.copyto(padded[inner], relief, where=True if mask is None else mask)
    strides = np.array(padded.strides) // padded.itemsize
    parts, slopes = neighbor_moves(strides, np.array(spacing or (1,) * relief.ndim), diagonal)
    heights, moves, first = padded.reshape(-1), parts.sum(axis=1), int(strides.sum())
    faces = moves[: 2 * relief.ndim]

    ways = np.full(padded.size, _OUTSIDE, np.uint8)
    map_chunks(
        lambda start, stop: _descend(heights, parts, slopes, ways, first + start, first + stop),
        padded.size - 2 * first,
        _CHUNK,
    )
    level = np.flatnonzero(ways == _LEVEL)
    scratch = np.empty_like(level)
    _drain_plateaus(heights, level, faces, ways, scratch, np.empty(len(level), np.uint8))
    labels = np.zeros(padded.size, np.int32)
    count = _label_minima(level, faces, ways, scratch, labels)
    map_chunks(lambda start, stop: _follow(ways, moves, labels, start, stop), len(ways), _CHUNK)
    number_in_order(labels, count)
    return np.ascontiguousarray(labels.reshape(padded.shape)[inner]), count


@kernel
def number_in_order(labels: Array, largest: int) -> Array:
    """Renumber flat labels 1..n in the order of their first pixels, in place.

    Returns the new number of each old one, or -1 for one that does not occur.
    """
    numbers, count = np.full(largest + 1, -1, np.int32), 0
    numbers[0] = 0
    for pixel in range(len(labels)):
        label = labels[pixel]
        if numbers[label] < 0:
            count += 1
            numbers[label] = count
        labels[pixel] = numbers[label]
    return numbers


def neighbor_moves(strides: Array, spacing: Array, diagonal: bool) -> tuple[Array, Floats]:
    """Return each move as the flat offsets of its two legs, and the inverse of its length."""
    axes, signs = range(len(strides)), (-1, 1)
    moves = [((sign * strides[a], 0), spacing[a]) for a, sign in product(axes, signs)]
    if diagonal:
        moves += [
            ((i * strides[a], j * strides[b]), np.hypot(spacing[a], spacing[b]))
            for (a, b), i, j in product(combinations(axes, 2), signs, signs)
        ]
    parts, lengths = zip(*moves, strict=True)
    return np.array(parts), (spacing.min() / np.array(lengths)).astype(np.float32)


@kernel
def _descend(
    heights: Floats, parts: Array, slopes: Floats, ways: Array, start: int, stop: int
) -> None:
    """Find the steepest way down for a range of pixels. Of equals, it is the first."""
    steepest, chosen = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for first in range(start, stop, _BLOCK):
        n, here, out = min(_BLOCK, stop - first), heights[first:], ways[first:]
        for i in range(n):
            steepest[i], chosen[i] = 0, _LEVEL
        for way in range(len(slopes)):
            a, b = first + parts[way, 0], first + parts[way, 1]
            beyond = heights[a + b - first :], heights[a:], heights[b:]
            _offer(here, *beyond, slopes[way], np.float32(way), steepest[:n], chosen)
        for i in range(n):
            out[i] = np.int32(chosen[i]) if here[i] < _INFINITY else _OUTSIDE


@kernel
def _offer(
    here: Floats,
    there: Floats,
    left: Floats,
    right: Floats,
    slope: np.float32,
    way: np.float32,
    steepest: Floats,
    chosen: Floats,
) -> None:
    """Choose a move where it is the steepest so far, and the pixels beside it are in the mask."""
    for i in range(len(steepest)):
        drop = (here[i] - there[i]) * slope
        wall = left[i] if left[i] > right[i] else right[i]
        drop = drop if wall < _INFINITY else ZERO
        # Reading first and adding 0 avoid masked loads and stores, which are slow on AMD.
        best, choice = steepest[i], chosen[i]
        chosen[i] = (way if drop > best else choice) + ZERO
        steepest[i] = (drop if drop > best else best) + ZERO


@kernel
def _drain_plateaus(
    heights: Floats, level: Array, faces: Array, ways: Array, queue: Array, found: Array
) -> None:
    """Lead plateaus to their outlets, wave by wave, so that the order of pixels does not matter."""
    head = tail = 0
    for pixel in level:
        if _outlet(heights, pixel, faces, ways) != _LEVEL:
            queue[tail], ways[pixel] = pixel, _QUEUED
            tail += 1
    while head < tail:
        wave = range(head, tail)
        head = tail
        for index in wave:
            found[index] = _outlet(heights, queue[index], faces, ways)
        for index in wave:
            pixel = queue[index]
            ways[pixel] = found[index]
            for face in faces:
                if ways[pixel + face] == _LEVEL:  # neither had a lower neighbour: they are level
                    queue[tail], ways[pixel + face] = pixel + face, _QUEUED
                    tail += 1


@kernel
def _outlet(heights: Floats, pixel: int, faces: Array, ways: Array) -> int:
    for way in range(len(faces)):
        other = pixel + faces[way]
        if ways[other] < _LEVEL and heights[other] == heights[pixel]:
            return way
    return _LEVEL


@kernel
def _label_minima(level: Array, faces: Array, ways: Array, stack: Array, labels: Array) -> int:
    """Number the plateaus that have no outlet, and return how many there are."""
    count = 0
    for seed in level:
        if ways[seed] != _LEVEL or labels[seed]:
            continue
        count += 1
        labels[seed], stack[0], size = count, seed, 1
        while size:
            size -= 1
            pixel = stack[size]
            for face in faces:
                other = pixel + face
                if ways[other] == _LEVEL and not labels[other]:
                    labels[other], stack[size] = count, other
                    size += 1
    return count


@kernel
def _follow(ways: Array, moves: Array, labels: Array, start: int, stop: int) -> None:
    """Label paths down to the minima. Threads that share a path write the same label on it."""
    for first in range(start, stop):
        if ways[first] == _OUTSIDE:
            continue
        pixel = first
        while not labels[pixel]:
            pixel += moves[ways[pixel]]
        label, pixel = labels[pixel], first
        while not labels[pixel]:
            labels[pixel] = label
            pixel += moves[ways[pixel]]
