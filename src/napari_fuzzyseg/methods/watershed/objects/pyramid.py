"""Coarser levels and tiles of a picture, which bound the work of a fit."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

Pyramid = Sequence[Picture]
"""A picture at pixel sizes of 1, 2, 4 and so on. Thick slices are kept until they are due."""

_SMALLEST_HALVED = 8  # pixels along the second longest axis
_TILE_SIDE = {2: 192, 3: 64}  # pixels
_THIN = 16  # slices; a thinner stack is tiled like a plane
_WHOLE_UP_TO = 7  # tiles' worth of pixels
_SPOT_SIDE = 32


def pyramid_of(picture: Picture) -> Pyramid:
    levels = [picture.crop((slice(None),) * len(picture.shape))]
    while sorted(levels[-1].shape)[-2] >= _SMALLEST_HALVED:
        last, octave = levels[-1], len(levels) - 1
        axes = zip(last.spacing, last.shape, strict=True)
        steps = tuple(2 if step < 1.5 * 2**octave and length > 3 else 1 for step, length in axes)
        added = math.sqrt(blur_of(octave + 1) ** 2 - blur_of(octave) ** 2)
        levels.append(Grid(last, steps).shrink(added))
    return levels


def blur_of(octave: int) -> float:
    """Return the sigma of the Gaussian that a level has been smoothed by."""
    return 2.0 ** (octave - 1) if octave else 0.0


def tile_starts(picture: Picture) -> tuple[list[Array], list[int]]:
    """Return where the tiles that cover a picture start along each axis, and their shape."""
    n_long = max(sum(length > _THIN for length in picture.shape), 2)
    side = _TILE_SIDE[n_long]
    if picture.grey.size <= _WHOLE_UP_TO * side**n_long:
        side = max(picture.shape)
    shape = [min(side, length) for length in picture.shape]
    starts = [
        np.linspace(0, length - size, math.ceil(length / size)).round().astype(int)
        for length, size in zip(picture.shape, shape, strict=True)
    ]
    return starts, shape


def tile_at(corner: Sequence[int], shape: Sequence[int]) -> Window:
    return tuple(slice(start, start + size) for start, size in zip(corner, shape, strict=True))


def sample_tiles(level: Picture) -> list[tuple[Window, float]]:
    """Return a few tiles, each with the number of tiles that it stands for.

    Sparse objects may lie in none of them, so the brightest and darkest spots are added.
    """
    starts, shape = tile_starts(level)
    few = [np.unique(along[[len(along) // 4, -1 - len(along) // 4]]) for along in starts]
    tiles = [tile_at(corner, shape) for corner in product(*few)]
    weight = level.grey.size / (len(tiles) * math.prod(shape))
    sample = [(tile, weight) for tile in tiles]
    if weight > 1:
        grey = level.grey if level.valid is None else np.ma.array(level.grey, mask=~level.valid)
        for pixel in (grey.argmax(), grey.argmin()):
            corner = np.subtract(np.unravel_index(pixel, level.shape), _SPOT_SIDE // 2).clip(0)
            sample.append((tile_at(corner.tolist(), [_SPOT_SIDE] * len(shape)), 1))
    return sample
