"""A Gaussian pyramid, and a sample of its tiles that bounds the work of a fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from napari_fuzzyseg.arrays import Window
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

SMOOTHING = 0.8  # of every level, in its own pixels

_SMALLEST_HALVED = 16  # pixels along the second longest axis
_TILE_SIDE = {2: 128, 3: 32}  # pixels
_LEAST_WEIGHT = 0.4  # of valid pixels; an average of fewer is noisier than the rest of its level
_THIN = 16  # slices; a thinner stack is tiled like a plane
_MOST_TILES = 4  # for each level


@dataclass(frozen=True, eq=False)
class Tile:
    """A piece of a level, whose pixels are `scale` wide. It stands for `weight` like it."""

    picture: Picture
    scale: int
    weight: float
    source: int
    corner: tuple[float, ...]
    """Where it starts in the picture that it came from, in the units of the spacing."""


def sample_tiles(pictures: Sequence[Picture]) -> list[Tile]:
    """Return every level whole if it is small, and otherwise a stratified sample of its tiles.

    The strata are ranks by contrast. They grow geometrically from the liveliest tile, because a
    few small objects may be all that an image holds.
    """
    pyramids = parallel_map(lambda picture: list(_levels(picture)), pictures)
    sample = []
    for octave in range(max(map(len, pyramids))):
        levels = {source: p[octave] for source, p in enumerate(pyramids) if octave < len(p)}
        tiles = [(source, window) for source in levels for window in _windows(levels[source])]
        tiles.sort(key=lambda tile: -_contrast(levels[tile[0]], tile[1]))
        for start, stop in pairwise(_strata(len(tiles))):
            source, window = tiles[(start + stop - 1) // 2]
            level = levels[source]
            corner = tuple(w.start * step for w, step in zip(window, level.spacing, strict=True))
            sample.append(Tile(level.crop(window), 2**octave, stop - start, source, corner))
    return sample


def _levels(picture: Picture) -> Iterator[Picture]:
    """Halve the picture again and again. Thick slices are kept until they are due."""
    level, scale, smoothed = picture.crop((slice(None),) * len(picture.shape)), 1, 0.0
    yield level
    while sorted(level.shape)[-2] >= _SMALLEST_HALVED:
        axes = zip(level.spacing, level.shape, strict=True)
        steps = tuple(2 if step < 1.5 * scale and length > 3 else 1 for step, length in axes)
        scale *= 2
        added, smoothed = math.sqrt((SMOOTHING * scale) ** 2 - smoothed**2), SMOOTHING * scale
        level = Grid(level, steps).shrink(added, _LEAST_WEIGHT)
        yield level


def _windows(level: Picture) -> list[Window]:
    n_long = max(sum(length > _THIN for length in level.shape), 2)
    side = _TILE_SIDE[n_long]
    if level.grey.size <= 1.1 * _MOST_TILES * side**n_long:
        side = max(level.shape)
    starts = [np.linspace(0, max(n - side, 0), math.ceil(n / side)).round() for n in level.shape]
    return [tuple(slice(int(at), int(at) + side) for at in corner) for corner in product(*starts)]


def _contrast(level: Picture, window: Window) -> float:
    glimpse = tuple(slice(part.start, part.stop, 2) for part in window)
    grey = level.grey[glimpse]
    values = grey if level.valid is None else grey[level.valid[glimpse]]
    return float(values.max() - values.min()) if values.size else -1.0


def _strata(count: int) -> list[int]:
    if count <= _MOST_TILES:
        return list(range(count + 1))
    ends = np.geomspace(1, count, _MOST_TILES).round().astype(int)
    return [0, *np.maximum(ends, np.arange(1, _MOST_TILES + 1)).tolist()]
