"""Exact Euclidean distances from some pixels of a grid to the nearest of others.

It is a separable distance transform whose last pass visits only the pixels that were asked for.
"""

import math
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import CHUNK, map_chunks

_FAR = 1 << 30  # steps, along a line that has no target


def nearest_distances(points: Mask, targets: Mask, spacing: Sequence[float]) -> Array:
    """Return the distance from each point to the nearest target, in 2D or 3D, in row order."""
    if points.ndim == 2:
        points, targets, spacing = points[:, None], targets[:, None], (spacing[0], 1, spacing[1])
    points, sides = np.ascontiguousarray(points), np.array(spacing, float)
    steps = np.empty(points.shape, np.int32)
    _count_steps(np.ascontiguousarray(targets), steps)

    def of_planes(start: int, stop: int) -> Array:
        distances = np.empty(np.count_nonzero(points[start:stop]))
        _search_planes(points[start:stop], steps[start:stop], sides, distances)
        return distances

    return np.concatenate(map_chunks(of_planes, len(points), max(1, CHUNK // points[0].size)))


@kernel
def _count_steps(targets: Mask, steps: Array) -> None:
    """Count the steps along the first axis to the nearest target."""
    depth = len(targets)
    marked, counts = targets.reshape(depth, -1), steps.reshape(depth, -1)
    last = np.full(marked.shape[1], _FAR, np.int32)
    for z in range(depth):
        for i in range(len(last)):
            last[i] = 0 if marked[z, i] else last[i] + 1
            counts[z, i] = last[i]
    for z in range(depth - 2, -1, -1):
        for i in range(len(last)):
            counts[z, i] = min(counts[z, i], counts[z + 1, i] + 1)


@kernel
def _search_planes(points: Mask, steps: Array, sides: Array, distances: Array) -> None:
    depth, height, width = points.shape
    squared = np.empty((height, width))
    places, values, starts = np.empty(height), np.empty(height), np.empty(height)
    done = 0
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                count = steps[z, y, x]
                squared[y, x] = (count * sides[0]) ** 2 if count < _FAR else np.inf
        if height > 1:
            for x in range(width):
                _lower_envelope(squared[:, x], sides[1], places, values, starts)
        for y in range(height):
            for x in range(width):
                if points[z, y, x]:
                    distances[done] = math.sqrt(_lowest_from(squared[y], x, sides[2]))
                    done += 1


@kernel
def _lower_envelope(line: Array, side: float, places: Array, values: Array, starts: Array) -> None:
    """Take the lowest parabola over each squared distance (Felzenszwalb and Huttenlocher)."""
    top = -1
    for i in range(len(line)):
        if line[i] == np.inf:
            continue
        start = -np.inf
        while top >= 0:
            rise = (line[i] - values[top]) / side**2
            start = (i + places[top] + rise / (i - places[top])) / 2
            if start > starts[top]:
                break
            top -= 1
        top += 1
        places[top], values[top], starts[top] = i, line[i], start
    if top < 0:
        return
    for i in range(len(line) - 1, -1, -1):
        while starts[top] > i:
            top -= 1
        line[i] = values[top] + ((i - places[top]) * side) ** 2


@kernel
def _lowest_from(row: Array, x: int, side: float) -> float:
    """Search outwards along a row, until the way there is longer than the best so far."""
    best, last = row[x], len(row) - 1
    for offset in range(1, max(x, last - x) + 1):
        way = (offset * side) ** 2
        if way >= best:
            break
        # Past an end, that end stands in, and is never better than when it was reached.
        best = min(best, way + min(row[max(x - offset, 0)], row[min(x + offset, last)]))
    return best
