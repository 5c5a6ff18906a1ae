"""Watershed by steepest descent, in 2D and 3D.

Each pixel drains to its steepest face neighbour. Unlike flooding, that needs no priority queue,
runs on all threads, and settles ties by what is nearby, so a window gives the whole image's basins.
"""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.threads import map_chunks

# A pixel's way down is one of the six faces (-z, +z, -y, +y, -x, +x), or one of these.
_LEVEL = 6  # no neighbour is lower
_OUTSIDE = 7
_CHUNK = 1 << 17


def watershed(
    relief: Floats, mask: Mask | None = None, spacing: tuple[float, ...] | None = None
) -> tuple[Array, int]:
    """Return one basin per regional minimum as int32 labels 1..n, and n.

    Basins are face-connected, have no lines between them, and are numbered in the raster order of
    their minima. Pixels outside `mask` get 0 and have no influence; the others must be finite.
    A plateau that is no minimum drains to its nearest outlet.
    """
    padding = (1,) * (3 - relief.ndim)
    shape = padding + relief.shape
    heights = np.ascontiguousarray(relief, np.float32)
    if mask is not None:
        heights = np.where(mask, heights, np.float32(np.inf))
    elif not heights.flags.writeable:
        heights = heights.copy()  # spares compiling the kernels for read-only arrays
    steps = np.array(spacing or (1,) * relief.ndim)
    slopes = np.array([*padding, *(steps.min() / steps)], np.float32)
    plane, width = shape[1] * shape[2], shape[2]
    offsets = np.array([-plane, plane, -width, width, -1, 1])

    ways = np.empty(relief.size, np.uint8)
    map_chunks(
        lambda start, stop: _descend(heights.reshape(shape), slopes, ways, start, stop),
        relief.size // width,
        _CHUNK // width + 1,
    )
    level = np.flatnonzero(ways == _LEVEL)
    faces = _level_faces(heights.reshape(-1), offsets, level, shape[0])
    scratch = np.empty_like(level)
    _drain_plateaus(level, faces, offsets, ways, scratch, np.empty(len(level), np.uint8))
    labels = np.zeros(relief.size, np.int32)
    count = _label_minima(level, faces, offsets, ways, scratch, labels)
    map_chunks(lambda start, stop: _follow(ways, offsets, labels, start, stop), len(ways), _CHUNK)
    return labels.reshape(relief.shape), count


@kernel
def _descend(heights: Floats, slopes: Floats, ways: Array, start: int, stop: int) -> None:
    """Find the way down for a range of rows. Beyond the edge, a pixel is its own neighbour."""
    depth, n_rows, width = heights.shape
    padded = np.empty(width + 2, np.float32)
    along_z, along_y, along_x = slopes[0], slopes[1], slopes[2]
    for line in range(start, stop):
        z, y = line // n_rows, line % n_rows
        row, out = heights[z, y], ways[line * width :]
        above, below = heights[max(z - 1, 0), y], heights[min(z + 1, depth - 1), y]
        before, after = heights[z, max(y - 1, 0)], heights[z, min(y + 1, n_rows - 1)]
        padded[0], padded[width + 1] = row[0], row[width - 1]
        for x in range(width):
            padded[x + 1] = row[x]
        for x in range(width):
            here = row[x]
            best, way = _steeper(np.float32(0), _LEVEL, (here - above[x]) * along_z, 0)
            best, way = _steeper(best, way, (here - below[x]) * along_z, 1)
            best, way = _steeper(best, way, (here - before[x]) * along_y, 2)
            best, way = _steeper(best, way, (here - after[x]) * along_y, 3)
            best, way = _steeper(best, way, (here - padded[x]) * along_x, 4)
            best, way = _steeper(best, way, (here - padded[x + 2]) * along_x, 5)
            out[x] = way if here < np.inf else _OUTSIDE


@kernel
def _steeper(best: np.float32, way: int, drop: np.float32, face: int) -> tuple[np.float32, int]:
    return (drop if drop > best else best), (face if drop > best else way)


@kernel
def _level_faces(heights: Floats, offsets: Array, level: Array, depth: int) -> Array:
    """Return, at each level pixel, a bit for each face behind which the height is the same."""
    faces = np.zeros(len(heights), np.uint8)
    plane, width = offsets[1], offsets[3]
    for pixel in level:
        z = pixel // plane
        rest = pixel - z * plane
        x = rest % width
        inside = (z > 0, z < depth - 1, rest >= width, rest < plane - width, x > 0, x < width - 1)
        for face in range(6):
            if inside[face] and heights[pixel + offsets[face]] == heights[pixel]:
                faces[pixel] |= 1 << face
    return faces


@kernel
def _drain_plateaus(
    level: Array, faces: Array, offsets: Array, ways: Array, queue: Array, found: Array
) -> None:
    """Lead plateaus to their outlets, wave by wave, so that the order of pixels does not matter."""
    queued = np.zeros(len(ways), np.bool_)
    head = tail = 0
    for pixel in level:
        if _outlet(pixel, faces, offsets, ways) != _LEVEL:
            queue[tail], queued[pixel] = pixel, True
            tail += 1
    while head < tail:
        wave = range(head, tail)
        head = tail
        for index in wave:
            found[index] = _outlet(queue[index], faces, offsets, ways)
        for index in wave:
            pixel = queue[index]
            ways[pixel] = found[index]
            for face in range(6):
                other = pixel + offsets[face]
                if faces[pixel] >> face & 1 and ways[other] == _LEVEL and not queued[other]:
                    queue[tail], queued[other] = other, True
                    tail += 1


@kernel
def _outlet(pixel: int, faces: Array, offsets: Array, ways: Array) -> int:
    for face in range(6):
        if faces[pixel] >> face & 1 and ways[pixel + offsets[face]] != _LEVEL:
            return face
    return _LEVEL


@kernel
def _label_minima(
    level: Array, faces: Array, offsets: Array, ways: Array, stack: Array, labels: Array
) -> int:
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
            for face in range(6):
                other = pixel + offsets[face]
                if faces[pixel] >> face & 1 and not labels[other]:
                    labels[other], stack[size] = count, other
                    size += 1
    return count


@kernel
def _follow(ways: Array, offsets: Array, labels: Array, start: int, stop: int) -> None:
    """Label paths down to the minima. Threads that share a path write the same label on it."""
    for first in range(start, stop):
        if ways[first] == _OUTSIDE:
            continue
        pixel = first
        while not labels[pixel]:
            pixel += offsets[ways[pixel]]
        label, pixel = labels[pixel], first
        while not labels[pixel]:
            labels[pixel] = label
            pixel += offsets[ways[pixel]]
