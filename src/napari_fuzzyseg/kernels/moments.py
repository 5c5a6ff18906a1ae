"""Sums over each label's pixels, in one pass, and the shapes that they describe."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.jit import kernel

TALLIES = 4  # so that a run of one label does not wait on one sum
PIXEL_VARIANCE = 1 / 12


@kernel
def add_coordinate_moments(rows: Array, origin: Array, moments: Array) -> None:
    """Add Σ p·pᵀ with p = (1, z, y, x) to the upper half of each voxel's 4×4 matrix in `rows`."""
    starts = np.zeros(rows.shape[2] + 1, np.uint32)
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            line = rows[z, y]
            for run in range(_find_runs(line, starts)):
                # A run of equal labels counts as its middle, plus its own spread along x.
                row, n = line[starts[run]], float(starts[run + 1] - starts[run])
                middle = (1.0, origin[0] + z, origin[1] + y, origin[2] + starts[run] + (n - 1) / 2)
                for i in range(4):
                    for j in range(i, 4):
                        moments[row, i, j] += n * middle[i] * middle[j]
                moments[row, 3, 3] += n * (n * n - 1) / 12


@kernel
def _find_runs(line: Array, starts: Array) -> int:
    """Write where the runs start and the last ends, and count them. Noise would foil a branch."""
    n_runs, one = np.uint64(1), np.uint64(1)
    for x in range(one, np.uint64(len(line))):
        starts[n_runs] = x
        n_runs += np.uint64(line[x] != line[x - one])
    starts[n_runs] = len(line)
    return int(n_runs)


@kernel
def add_value_totals(rows: Array, values: Array, sums: Array, others: Array) -> None:
    """Update each row's totals with its finite values.

    `sums` holds `TALLIES` pairs of a sum and a sum of squares. `others` holds the minimum, the
    maximum, and how many values were not finite.
    """
    for i in range(np.uint64(len(rows))):
        row, value, tally = rows[i], np.float64(values[i]), i % np.uint64(TALLIES)
        if not others[row, 0] <= value <= others[row, 1]:  # which is rare
            if not np.isfinite(value):
                others[row, 2] += 1
                continue
            others[row, 0], others[row, 1] = min(others[row, 0], value), max(others[row, 1], value)
        sums[row, tally, 0] += value
        sums[row, tally, 1] += value * value


@kernel
def covariances(moments: Array) -> tuple[Array, Array]:
    """Return each shape's 3×3 covariance and its determinant. A pixel counts as a cube.

    A row of `moments` starts with the sums of 1, z, y, x, zz, zy, zx, yy, yx and xx.
    """
    matrices, determinants = np.empty((len(moments), 3, 3)), np.empty(len(moments))
    for row in range(len(moments)):
        n, column = moments[row, 0], 4
        means = moments[row, 1] / n, moments[row, 2] / n, moments[row, 3] / n
        for i in range(3):
            for j in range(i, 3):
                value = moments[row, column] / n - means[i] * means[j] + (i == j) * PIXEL_VARIANCE
                matrices[row, i, j] = matrices[row, j, i] = value
                column += 1
        zz, zy, zx = matrices[row, 0, 0], matrices[row, 0, 1], matrices[row, 0, 2]
        yy, yx, xx = matrices[row, 1, 1], matrices[row, 1, 2], matrices[row, 2, 2]
        determinants[row] = (
            zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
        )
    return matrices, determinants
