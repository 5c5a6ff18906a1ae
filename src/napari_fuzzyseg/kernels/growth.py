"""Grows numbered seeds over an image, in 2D and 3D.

The kernels work on flat arrays with a rim that cannot be entered, and so check no coordinates.
"""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.watershed import neighbor_moves

MOST_COST = 2000.0

_OPEN = np.float32(np.inf)
_CLOSED = np.float32(-1)


def geodesic_voronoi(
    seeds: Array, costs: Floats, spacing: Sequence[float], reach: float
) -> tuple[Array, Floats]:
    """Give each pixel to the seed with the cheapest path. Return the owners and the paths' lengths.

    A pixel costs from 1 to `MOST_COST` for each unit of length, or is infinite and not entered.
    Paths end at the length `reach`. A tie goes to the lower number.
    """
    inner = (slice(1, -1),) * seeds.ndim
    owners = np.pad(np.ascontiguousarray(seeds, np.int32), 1)
    prices = np.pad(np.ascontiguousarray(costs, np.float32), 1, constant_values=np.inf)
    legs, slopes = neighbor_moves(_strides(owners), np.array(spacing), diagonal=True)
    totals = np.where((owners == 0) & (prices < np.inf), _OPEN, _CLOSED)
    lengths = np.zeros(owners.shape, np.float32)
    steps, limit = np.reciprocal(slopes), np.float32(reach / min(spacing))
    _spread(owners.ravel(), prices.ravel(), totals.ravel(), lengths.ravel(), legs, steps, limit)
    return np.ascontiguousarray(owners[inner]), lengths[inner] * np.float32(min(spacing))


def attached_to_seeds(labels: Array, seeds: Array) -> Array:
    """Keep the pixels that a face-connected path of their own label joins to a seed pixel."""
    padded, kept = (np.pad(np.ascontiguousarray(each, np.int32), 1) for each in (labels, seeds))
    faces = np.outer(_strides(padded), (-1, 1)).ravel()
    _flood(padded.reshape(-1), kept.reshape(-1), faces)
    return np.ascontiguousarray(kept[(slice(1, -1),) * labels.ndim])


def _strides(array: Array) -> Array:
    return np.cumprod([1, *array.shape[:0:-1]])[::-1]


@kernel
def _spread(
    owners: Array,
    prices: Floats,
    totals: Floats,
    lengths: Floats,
    legs: Array,
    steps: Floats,
    reach: np.float32,
) -> None:
    """Dijkstra's algorithm with Dial's buckets, which are rings of linked entries.

    No step costs less than 1, so all the pixels of one bucket are final.
    """
    n_buckets = 1 << int(np.log2(MOST_COST * steps.max() + 2) + 1)
    heads = np.full(n_buckets, -1, np.int64)
    entries, used, free, waiting = np.empty((len(owners) + 64, 2), np.int64), 0, -1, 0
    moves = legs[:, 0] + legs[:, 1]
    for pixel in range(len(owners) - 1, -1, -1):
        if owners[pixel]:
            is_outline = False
            for move in moves:
                is_outline |= totals[pixel + move] == _OPEN
            if is_outline:
                totals[pixel], entries[used, 0], entries[used, 1] = 0, pixel, heads[0]
                heads[0], used, waiting = used, used + 1, waiting + 1
    bucket = 0
    while waiting:
        entry = heads[bucket & (n_buckets - 1)]
        if entry < 0:
            bucket += 1
            continue
        pixel, heads[bucket & (n_buckets - 1)] = entries[entry, 0], entries[entry, 1]
        entries[entry, 1], free, waiting = free, entry, waiting - 1
        total, owner, length = totals[pixel], owners[pixel], lengths[pixel]
        if total < 0:
            continue
        totals[pixel] = _CLOSED
        if used + len(moves) > len(entries):
            entries = np.concatenate((entries, entries))
        for way in range(len(moves)):
            target = pixel + moves[way]
            old = totals[target]
            if old <= total or length + steps[way] > reach:
                continue
            new = total + steps[way] * np.float32(0.5) * (prices[pixel] + prices[target])
            is_tie = new == old and (owner, length + steps[way]) < (owners[target], lengths[target])
            if not (new < old or is_tie):
                continue
            if max(prices[pixel + legs[way, 0]], prices[pixel + legs[way, 1]]) == _OPEN:
                continue  # it would cut a corner
            totals[target], owners[target], lengths[target] = new, owner, length + steps[way]
            if old == _OPEN or int(new) < int(old):
                if free < 0:
                    entry, used = used, used + 1
                else:
                    entry, free = free, entries[free, 1]
                slot = int(new) & (n_buckets - 1)
                entries[entry, 0], entries[entry, 1] = target, heads[slot]
                heads[slot], waiting = entry, waiting + 1


@kernel
def _flood(labels: Array, kept: Array, faces: Array) -> None:
    stack = np.empty(len(labels), np.int64)
    for start in range(len(labels)):
        label = kept[start]
        size, stack[0] = int(label != 0), start
        while size:
            size -= 1
            pixel = stack[size]
            for face in faces:
                if labels[pixel + face] == label and not kept[pixel + face]:
                    kept[pixel + face], stack[size] = label, pixel + face
                    size += 1
