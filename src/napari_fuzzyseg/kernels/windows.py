"""Sums over a box around each pixel."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels.jit import kernel


@kernel
def _add_to(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += source[i]


@kernel
def _window_sums(
    volume: Floats, rz: int, ry: int, rx: int, start: int, column_sums: Floats, out: Floats
) -> None:
    # Terms are added in a fixed order, where a running sum would round by position.
    depth, height, width = volume.shape
    done = 0
    while done < len(out):
        line, x = divmod(start + done, width)
        z, y = divmod(line, height)
        n = min(width - x, len(out) - done)
        first, last = max(x - rx, 0), min(x + n + rx, width)
        for i in range(n + 2 * rx):
            column_sums[i] = 0
        for near_z in range(max(z - rz, 0), min(z + rz + 1, depth)):
            for near_y in range(max(y - ry, 0), min(y + ry + 1, height)):
                target = column_sums[first - x + rx : last - x + rx]
                _add_to(target, volume[near_z, near_y, first:last])
        for shift in range(2 * rx + 1):
            _add_to(out[done : done + n], column_sums[shift : shift + n])
        done += n


def window_sums(images: Floats, radii: Sequence[int], start: int, stop: int) -> Floats:
    """Return the box sums of a flat range of pixels of each 2D or 3D image, with zeros outside."""
    rz, ry, rx = (0, *radii)[-3:]
    sums = np.zeros((len(images), stop - start), np.float32)
    scratch = np.empty(stop - start + 2 * rx, np.float32)
    for image, out in zip(images, sums, strict=True):
        _window_sums(image.reshape((1, *image.shape)[-3:]), rz, ry, rx, start, scratch, out)
    return sums
