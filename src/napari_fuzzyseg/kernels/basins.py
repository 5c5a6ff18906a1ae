"""What is measured of each watershed basin, in one pass."""

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.jit import kernel

N_TOTALS = 12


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
