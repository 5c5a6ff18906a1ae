"""Linear interpolation from the centres of blocks to their pixels, a few rows at a time."""

import math
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.elementary import ONE, f32
from napari_fuzzyseg.kernels.jit import kernel


def enlarged_rows(
    planes: Floats, steps: Sequence[int], shape: Sequence[int], start: int, stop: int
) -> Floats:
    """Return (plane, pixel) for a range of the pixels of a plane or volume of this shape."""
    if len(shape) == 2:
        planes, steps, shape = planes[:, None], (1, *steps), (1, *shape)
    width = shape[2]
    first_row, skipped = divmod(start, width)
    out = np.zeros((len(planes), (math.ceil(stop / width) - first_row) * width), np.float32)
    _fill_rows(planes, np.array(steps), shape[1], width, first_row, out)
    return np.ascontiguousarray(out[:, skipped : skipped + stop - start])


@kernel
def _between(pixel: int, step: int, count: int) -> tuple[int, int, f32]:
    """Return the blocks on each side of a pixel, and the weight of the second."""
    place = min(max((pixel + 0.5) / step - 0.5, 0), count - 1)
    return int(place), min(int(place) + 1, count - 1), f32(place - int(place))


@kernel
def _fill_rows(
    planes: Floats, steps: Array, height: int, width: int, first_row: int, out: Floats
) -> None:
    n_deep, n_high, n_wide = planes.shape[1:]
    lefts, shares = np.empty(width, np.uint32), np.empty(width, np.float32)
    for x in range(width):
        lefts[x], _, shares[x] = _between(x, steps[2], n_wide)
    blend = np.zeros(n_wide + 1, np.float32)
    after = blend[1:]
    for row in range(out.shape[1] // width):
        z0, z1, wz = _between((first_row + row) // height, steps[0], n_deep)
        y0, y1, wy = _between((first_row + row) % height, steps[1], n_high)
        for index in range(len(planes)):
            plane, target = planes[index], out[index, row * width :]
            a, b, c, d = plane[z0, y0], plane[z0, y1], plane[z1, y0], plane[z1, y1]
            is_used = False
            for x in range(n_wide):
                near, far = a[x] + wy * (b[x] - a[x]), c[x] + wy * (d[x] - c[x])
                blend[x] = near + wz * (far - near)
                is_used |= blend[x] > 0
            for x in range(width if is_used else 0):
                target[x] = blend[lefts[x]] * (ONE - shares[x]) + after[lefts[x]] * shares[x]
