"""The gradient's size and the Hessian's extreme eigenvalues, by central differences.

The kernels read an array with a rim one pixel wide, and so check no coordinates.
"""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.elementary import HALF, ONE, ZERO, f32
from napari_fuzzyseg.kernels.jit import kernel

_QUARTER, _THIRD, _SIXTH, _TWO = f32(1 / 4), f32(1 / 3), f32(1 / 6), f32(2)
_TINY = f32(1e-10)
# cos(arccos(r) / 3) as a polynomial in the root of 1 + r, good to 2e-5.
_C0, _C1, _C2, _C3, _C4 = map(f32, (0.50001907, 0.40781492, -0.05317807, 0.01355344, -0.00218741))


def derivatives(padded: Floats, steps: Sequence[float], first_row: int, out: Floats) -> None:
    """Write the gradient's size and the highest and lowest eigenvalue for a range of rows.

    `padded` is a plane or a volume with a rim, and `steps` its pixel size. Rows are counted through
    all slices. `out` is (3, pixel), and its length says how many rows are wanted.
    """
    rates = (1 / np.array(steps)).astype(np.float32)
    rows = _plane_rows if padded.ndim == 2 else _volume_rows
    rows(padded, rates, first_row, out)


@kernel
def _plane_rows(padded: Floats, rates: Floats, first_row: int, out: Floats) -> None:
    width, ry, rx = padded.shape[1] - 2, rates[0], rates[1]
    for row in range(out.shape[1] // width):
        y, at = first_row + row, row * width
        above, own, below = padded[y], padded[y + 1], padded[y + 2]
        slope, highest, lowest = out[0, at:], out[1, at:], out[2, at:]
        for x in range(width):
            dy, dx = (below[x + 1] - above[x + 1]) * ry, (own[x + 2] - own[x]) * rx
            slope[x] = HALF * np.sqrt(dy * dy + dx * dx)
        for x in range(width):
            yy = _second(above[x + 1], own[x + 1], below[x + 1], ry)
            xx = _second(own[x], own[x + 1], own[x + 2], rx)
            yx = _mixed(above, below, x, ry * rx)
            mean, half = HALF * (yy + xx), HALF * (yy - xx)
            radius = np.sqrt(half * half + yx * yx)
            highest[x], lowest[x] = mean + radius, mean - radius


@kernel
def _volume_rows(padded: Floats, rates: Floats, first_row: int, out: Floats) -> None:
    height, width = padded.shape[1] - 2, padded.shape[2] - 2
    rz, ry, rx = rates[0], rates[1], rates[2]
    hessian = np.empty((6, width), np.float32)
    zz, yy, xx, zy, zx, yx = hessian[0], hessian[1], hessian[2], hessian[3], hessian[4], hessian[5]
    for row in range(out.shape[1] // width):
        z, y, at = (first_row + row) // height, (first_row + row) % height, row * width
        above, own, below = padded[z + 1, y], padded[z + 1, y + 1], padded[z + 1, y + 2]
        before, after = padded[z, y + 1], padded[z + 2, y + 1]
        a, b, c, d = padded[z, y], padded[z, y + 2], padded[z + 2, y], padded[z + 2, y + 2]
        slope, highest, lowest = out[0, at:], out[1, at:], out[2, at:]
        for x in range(width):
            dz, dy = (after[x + 1] - before[x + 1]) * rz, (below[x + 1] - above[x + 1]) * ry
            dx = (own[x + 2] - own[x]) * rx
            slope[x] = HALF * np.sqrt(dz * dz + dy * dy + dx * dx)
        # With few arrays in each loop, the compiler uses vector instructions.
        for x in range(width):
            zz[x] = _second(before[x + 1], own[x + 1], after[x + 1], rz)
            zx[x] = _mixed(before, after, x, rz * rx)
        for x in range(width):
            yy[x] = _second(above[x + 1], own[x + 1], below[x + 1], ry)
            yx[x] = _mixed(above, below, x, ry * rx)
        for x in range(width):
            xx[x] = _second(own[x], own[x + 1], own[x + 2], rx)
            zy[x] = ((a[x + 1] + d[x + 1]) - (b[x + 1] + c[x + 1])) * _QUARTER * rz * ry
        for x in range(width):
            highest[x], lowest[x] = _extreme_eigenvalues(zz[x], yy[x], xx[x], zy[x], zx[x], yx[x])


@kernel
def _second(before: f32, own: f32, after: f32, rate: f32) -> f32:
    return ((before + after) - _TWO * own) * rate * rate


@kernel
def _mixed(before: Floats, after: Floats, x: int, rates: f32) -> f32:
    return ((before[x] + after[x + 2]) - (before[x + 2] + after[x])) * _QUARTER * rates


@kernel
def _extreme_eigenvalues(zz: f32, yy: f32, xx: f32, zy: f32, zx: f32, yx: f32) -> tuple[f32, f32]:
    """Solve a symmetric 3×3 matrix's characteristic cubic by trigonometry (Smith, 1961)."""
    mean = (zz + yy + xx) * _THIRD
    a, b, c = zz - mean, yy - mean, xx - mean
    size = np.sqrt((a * a + b * b + c * c) * _SIXTH + (zy * zy + zx * zx + yx * yx) * _THIRD)
    determinant = a * (b * c - yx * yx) - zy * (zy * c - yx * zx) + zx * (zy * yx - b * zx)
    bounded = size if size > _TINY else _TINY
    r = HALF * determinant / (bounded * bounded * bounded)
    return mean + _TWO * size * _trisected(r), mean - _TWO * size * _trisected(-r)


@kernel
def _trisected(r: f32) -> f32:
    s = np.sqrt(ONE + r if r > -ONE else ZERO)
    return _C0 + s * (_C1 + s * (_C2 + s * (_C3 + s * _C4)))
