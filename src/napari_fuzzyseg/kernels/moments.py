"""Sums over each label's pixels, in one pass."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.jit import kernel


@kernel
def add_coordinate_moments(rows: Array, origin: Array, moments: Array) -> None:
    """Add Σ p·pᵀ with p = (1, z, y, x) to the 4×4 matrix that `rows` names for each voxel."""
    for z in range(rows.shape[0]):
        for y in range(rows.shape[1]):
            line, start = rows[z, y], 0
            for stop in range(1, len(line) + 1):
                if stop < len(line) and line[stop] == line[start]:
                    continue
                # A run of equal labels counts as its middle, plus its own spread along x.
                n, target = float(stop - start), moments[line[start]]
                middle = (1.0, origin[0] + z, origin[1] + y, origin[2] + (start + stop - 1) / 2)
                for i in range(4):
                    for j in range(4):
                        target[i, j] += n * middle[i] * middle[j]
                target[3, 3] += n * (n * n - 1) / 12
                start = stop


@kernel
def add_value_totals(rows: Array, values: Array, totals: Array) -> None:
    """Update each row's (count, sum, sum of squares, minimum, maximum) with the finite values."""
    for i in range(len(rows)):
        row, value = rows[i], values[i]
        if np.isfinite(value):
            totals[row, 0] += 1
            totals[row, 1] += value
            totals[row, 2] += value * value
            totals[row, 3] = min(totals[row, 3], value)
            totals[row, 4] = max(totals[row, 4], value)
