"""Neighbouring pairs and convex hulls of each label's pixels."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.jit import kernel

_ON_THE_LINE = 1e-7  # pixels
# With a byte for each of seven bits, one addition counts the pairs in seven directions.
_BITS_AS_BYTES = np.array([sum((n >> k & 1) << 8 * k for k in range(7)) for n in range(128)])
_LONGEST_RUN = 255


@kernel
def add_pairs(rows: Array, core: Array, steps: Array, pairs: Array, ends: Array) -> int:
    """Count the pairs of voxels a step apart that have one row, other than row 0.

    A pair counts if the lowest corner of its box lies within the shape `core`. `ends` gets
    (row, z, y, x) of each row's first and last voxel in each line. Return how many it got.
    """
    n_ends, latest = 0, np.full(len(pairs), -1)
    marks = np.empty(rows.shape[2], np.uint32)
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            line, stop, ends_before = rows[z, y], 0, n_ends
            _mark_pairs(rows, z, y, core, steps, marks)
            while stop < len(line):
                start, row, low, high = stop, line[stop], 0, 0
                limit = min(len(line), start + _LONGEST_RUN)
                while stop < limit and line[stop] == row:
                    low += _BITS_AS_BYTES[marks[stop] & 127]
                    high += _BITS_AS_BYTES[marks[stop] >> 7]
                    stop += 1
                if row == 0:
                    continue
                if latest[row] < ends_before:
                    for at in range(n_ends, n_ends + 2):
                        ends[at, 0], ends[at, 1], ends[at, 2], ends[at, 3] = row, z, y, start
                    latest[row], n_ends = n_ends + 1, n_ends + 2
                ends[latest[row], 3] = stop - 1
                for k in range(len(steps)):
                    pairs[row, k] += (low >> 8 * k if k < 7 else high >> 8 * (k - 7)) & 255
    return n_ends


@kernel
def _mark_pairs(rows: Array, z: int, y: int, core: Array, steps: Array, marks: Array) -> None:
    """Set bit k for each voxel of a line that makes a pair along step k."""
    for x in range(len(marks)):
        marks[x] = 0
    for k in range(len(steps)):
        dz, dy, dx = steps[k, 0], steps[k, 1], steps[k, 2]
        if z < core[0] and 0 <= y + min(dy, 0) < core[1]:
            first, bit = max(-dx, 0), np.uint32(1 << k)
            own, other, out = rows[z, y, first:], rows[z + dz, y + dy, first + dx :], marks[first:]
            for x in range(core[2]):
                out[x] |= bit if own[x] == other[x] else np.uint32(0)


@kernel
def hull_corners(points: Array) -> Array:
    """Return the indices of the corners of each label's hull in each slice, in order around it.

    The points are (label, z, y, x), sorted. This is Andrew's monotone chain.
    """
    ring, n, start = np.empty(len(points) + 2, np.int64), 0, 0
    for stop in range(1, len(points) + 1):
        if stop < len(points) and (
            points[stop, 0] == points[start, 0] and points[stop, 1] == points[start, 1]
        ):
            continue
        for first, beyond, step in ((start, stop, 1), (stop - 1, start - 1, -1)):
            base = n
            for at in range(first, beyond, step):
                while n >= base + 2 and _turn(points, ring[n - 2], ring[n - 1], at) <= 0:
                    n -= 1
                ring[n], n = at, n + 1
            n -= 1  # the other chain starts there
        if stop == start + 1:
            n += 1
        start = stop
    return ring[:n]


@kernel
def _turn(points: Array, a: int, b: int, c: int) -> int:
    y, x = points[a, 2], points[a, 3]
    return (points[b, 2] - y) * (points[c, 3] - x) - (points[b, 3] - x) * (points[c, 2] - y)


@kernel
def pixels_in_polygons(corners: Array, starts: Array) -> Array:
    """Count the pixels in each ring of (y, x), once it is grown by half a pixel along each axis."""
    counts = np.zeros(len(starts) - 1, np.int64)
    for index in range(len(counts)):
        ring = corners[starts[index] : starts[index + 1]]
        sides, top, bottom = np.empty((len(ring) + 4, 3)), ring[0, 0], ring[0, 0]
        for k in range(len(sides)):
            if k < len(ring):
                after = (k + 1) % len(ring)
                ny, nx = ring[after, 1] - ring[k, 1], ring[k, 0] - ring[after, 0]
                bottom = max(bottom, ring[k, 0])
            else:  # growing adds the four diagonal sides
                ny, nx = (k - len(ring)) // 2 * 2 - 1, (k - len(ring)) % 2 * 2 - 1
            reach = ny * ring[0, 0] + nx * ring[0, 1]
            for other in range(len(ring)):
                reach = max(reach, ny * ring[other, 0] + nx * ring[other, 1])
            sides[k, 0], sides[k, 1], sides[k, 2] = ny, nx, reach + max(abs(ny), abs(nx)) / 2
        counts[index] = _pixels_within(sides, top, bottom)
    return counts


@kernel
def voxels_in_polyhedron(faces: Array, depths: Array, shape: Array) -> int:
    """Count the voxels p of a box with n·p + d ≤ 0 for all `faces`, which are (n, d).

    `depths` holds the range of z that each face spans.
    """
    count, sides = 0, np.empty((len(faces), 3))
    for z in range(shape[0]):
        n = 0
        for k in range(len(faces)):
            if depths[k, 0] <= z <= depths[k, 1]:
                sides[n, 0], sides[n, 1] = faces[k, 1], faces[k, 2]
                sides[n, 2] = -faces[k, 3] - faces[k, 0] * z
                n += 1
        count += _pixels_within(sides[:n], 0, shape[1] - 1)
    return count


@kernel
def _pixels_within(sides: Array, top: int, bottom: int) -> int:
    """Count the pixels of some lines with a·y + b·x ≤ c for all `sides`, which are (a, b, c)."""
    count = 0
    for y in range(top, bottom + 1):
        left, right = -np.inf, np.inf
        for k in range(len(sides)):
            room, slope = sides[k, 2] + _ON_THE_LINE - sides[k, 0] * y, sides[k, 1]
            if slope > 0:
                right = min(right, room / slope)
            elif slope < 0:
                left = max(left, room / slope)
            elif room < 0:
                right = -np.inf
        if right >= left:
            count += int(np.floor(right) - np.ceil(left)) + 1
    return count
