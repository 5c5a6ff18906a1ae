"""The loops over pixels that finding objects needs besides filters and the watershed."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.elementary import ONE, ZERO, log2
from napari_fuzzyseg.kernels.jit import kernel

N_TOTALS = 13
DEEP, SHALLOW, FILLED, _SEEN = range(4)
JUST_OUTSIDE, JUST_INSIDE = np.float32(0.499), np.float32(0.501)


@kernel
def add_basin_totals(
    basins: Array,
    distance: Floats,
    height: Floats,
    detail: Floats,
    origin: Array,
    totals: Array,
    radii: Array,
) -> None:
    """Add up each basin's row of `totals`, and keep its greatest distance in `radii`.

    The columns are the sums of 1, z, y, x, zz, zy, zx, yy, yx, xx, distance, distance·height
    and detail².
    """
    depth, n_rows, width = basins.shape
    for line in range(depth * n_rows):
        i, j = line // n_rows, line % n_rows
        labels, distances, heights = basins[i, j], distance[i, j], height[i, j]
        details = detail[i, j]
        z, y, k = origin[0] + i, origin[1] + j, 0
        while k < width:
            label = labels[k]
            if label == 0:
                k += 1
                continue
            n = x = xx = weight = weighted = energy = radius = 0.0
            while k < width and labels[k] == label:
                position = origin[2] + k
                n, x, xx = n + 1, x + position, xx + position * position
                weight += distances[k]
                weighted += distances[k] * heights[k]
                energy += details[k] * details[k]
                radius = max(radius, distances[k])
                k += 1
            nz, ny = n * z, n * y
            run = (n, nz, ny, x, nz * z, nz * y, z * x, ny * y, y * x, xx, weight, weighted, energy)
            for column in range(N_TOTALS):
                totals[label, column] += run[column]
            radii[label] = max(radii[label], radius)


@kernel
def fill_shallow_holes(depths: Array, offsets: Array, largest: float, queue: Array) -> None:
    """Turn each patch of SHALLOW pixels to FILLED if it is small and has no DEEP neighbour.

    `depths` is flat and has a rim that is not SHALLOW. The other patches become DEEP or `_SEEN`.
    A search ends at the first DEEP pixel, and passes the news on to the rest of its patch.
    """
    for seed in range(len(depths)):
        if depths[seed] != SHALLOW:
            continue
        depths[seed], queue[0] = _SEEN, seed
        head, tail, enclosed = 0, 1, True
        while enclosed and head < tail:
            for offset in offsets:
                other = queue[head] + offset
                enclosed &= depths[other] != DEEP
                if depths[other] == SHALLOW:
                    depths[other], queue[tail] = _SEEN, other
                    tail += 1
            head += 1
        if not enclosed or tail < largest:
            for index in range(tail):
                depths[queue[index]] = FILLED if enclosed else DEEP


@kernel
def connected_groups(count: int, first: Array, second: Array) -> Array:
    """Number the groups that links join `count` nodes into, in the order of their first nodes."""
    roots = np.arange(count)
    for link in range(len(first)):
        a, b = find_root(roots, first[link]), find_root(roots, second[link])
        roots[max(a, b)] = min(a, b)
    groups, n_groups = np.empty(count, np.int32), 0
    for node in range(count):
        root = find_root(roots, node)
        groups[node] = n_groups if root == node else groups[root]
        n_groups += root == node
    return groups


@kernel
def find_root(roots: Array, node: int) -> int:
    """Return the root of a node in a union-find forest, and halve the path to it."""
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@kernel
def foreground_memberships(
    level: Floats, inside: Mask, back: Floats, fore: Floats, entropy: Floats
) -> None:
    """Write the c-means memberships of `level` for centres at 0 and 1, and their entropy.

    Where `inside` overrules the level, as in a hole or in debris, they are nearly equal.
    """
    for i in range(len(level)):
        low, high = (JUST_INSIDE, ONE) if inside[i] else (ZERO, JUST_OUTSIDE)
        share = low if level[i] < low else high if level[i] > high else level[i]
        near, far = share * share, (ONE - share) * (ONE - share)
        fore[i] = near / (near + far)
    for i in range(len(level)):
        back[i] = ONE - fore[i]
    for i in range(len(level)):
        bits = ZERO - fore[i] * log2(fore[i]) - back[i] * log2(back[i])
        entropy[i] = bits if bits < ONE else ONE
