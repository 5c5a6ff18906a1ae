"""The loops over pixels that finding objects needs besides filters and the watershed."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, log2
from napari_fuzzyseg.kernels.jit import kernel

N_TOTALS = 12
DEEP, SHALLOW, FILLED, _SEEN = range(4)
_JUST_OUTSIDE, _JUST_INSIDE = np.float32(0.499), np.float32(0.501)


@kernel
def add_basin_totals(
    basins: Array, distance: Floats, height: Floats, origin: Array, totals: Array, radii: Array
) -> None:
    """Add up each basin's row of `totals`, and keep its greatest distance in `radii`.

    The columns are the sums of 1, z, y, x, zz, zy, zx, yy, yx, xx, distance and distance·height.
    """
    depth, n_rows, width = basins.shape
    for line in range(depth * n_rows):
        i, j = line // n_rows, line % n_rows
        labels, distances, heights = basins[i, j], distance[i, j], height[i, j]
        z, y, k = origin[0] + i, origin[1] + j, 0
        while k < width:
            label = labels[k]
            if label == 0:
                k += 1
                continue
            n = x = xx = weight = weighted = radius = 0.0
            while k < width and labels[k] == label:
                position = origin[2] + k
                n, x, xx = n + 1, x + position, xx + position * position
                weight += distances[k]
                weighted += distances[k] * heights[k]
                radius = max(radius, distances[k])
                k += 1
            nz, ny = n * z, n * y
            run = (n, nz, ny, x, nz * z, nz * y, z * x, ny * y, y * x, xx, weight, weighted)
            for column in range(N_TOTALS):
                totals[label, column] += run[column]
            radii[label] = max(radii[label], radius)


@kernel
def fill_shallow_holes(depths: Array, offsets: Array, largest: float, queue: Array) -> None:
    """Turn each patch of SHALLOW pixels to FILLED if it is small and has no DEEP neighbour.

    `depths` is flat and has a rim that is not SHALLOW. The other patches become `_SEEN`.
    """
    for seed in range(len(depths)):
        if depths[seed] != SHALLOW:
            continue
        depths[seed], queue[0] = _SEEN, seed
        head, tail, enclosed = 0, 1, True
        while head < tail:
            for offset in offsets:
                other = queue[head] + offset
                enclosed &= depths[other] != DEEP
                if depths[other] == SHALLOW:
                    depths[other], queue[tail] = _SEEN, other
                    tail += 1
            head += 1
        if enclosed and tail < largest:
            for index in range(tail):
                depths[queue[index]] = FILLED


@kernel
def foreground_memberships(
    height: Floats, threshold: Floats, inside: Mask, back: Floats, fore: Floats, entropy: Floats
) -> None:
    """Write the c-means memberships for centres at 0 and twice the threshold, and their entropy.

    Where `inside` overrules the threshold, as in a hole or in debris, they are nearly equal.
    """
    for i in range(len(height)):
        share = HALF * height[i] / threshold[i]
        low, high = (_JUST_INSIDE, ONE) if inside[i] else (ZERO, _JUST_OUTSIDE)
        share = low if share < low else high if share > high else share
        near, far = share * share, (ONE - share) * (ONE - share)
        fore[i] = near / (near + far)
    for i in range(len(height)):
        back[i] = ONE - fore[i]
    for i in range(len(height)):
        bits = ZERO - fore[i] * log2(fore[i]) - back[i] * log2(back[i])
        entropy[i] = bits if bits < ONE else ONE
