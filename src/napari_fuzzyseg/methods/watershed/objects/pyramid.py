"""A Gaussian pyramid, and a sample of its tiles that bounds the work of a fit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

SMOOTHING = 0.8  # of every level, in its own pixels

_SMALLEST_HALVED = 16  # pixels along the second longest axis
_LEAST_WEIGHT = 0.4  # of valid pixels; an average of fewer is noisier than the rest of its level
_THIN = 16  # slices; a thinner stack is tiled like a plane


@dataclass(frozen=True)
class Effort:
    """How many tiles of each level are looked at, and their side in a plane and in a volume."""

    n_tiles: int
    plane_side: int
    volume_side: int


THOROUGH = Effort(4, 128, 32)
GLANCE = Effort(2, 64, 20)


@dataclass(frozen=True, eq=False)
class Tile:
    """A piece of a level, of which the finest is 0. It stands for `weight` like it."""

    picture: Picture
    level: int
    weight: float
    source: int
    corner: tuple[float, ...]
    """Where it starts in the picture that it came from, in the units of the spacing."""

    @property
    def scale(self) -> int:
        """How wide its pixels are."""
        return 1 << self.level


def sample_tiles(pictures: Sequence[Picture], effort: Effort) -> list[Tile]:
    """Return every level whole if it is small, and otherwise a stratified sample of its tiles.

    The strata are ranks by contrast. They grow geometrically from the liveliest tile, because a
    few small objects may be all that an image holds.
    """
    pyramids = parallel_map(lambda picture: list(_levels(picture)), pictures)
    sample = []
    for octave in range(max(map(len, pyramids))):
        levels = {source: p[octave] for source, p in enumerate(pyramids) if octave < len(p)}
        tiles, contrasts = [], []
        for source, level in levels.items():
            spans = _spans(level, effort)
            tiles += [(source, window) for window in product(*spans)]
            is_alone = len(levels) == len(tiles) == 1
            contrasts.append(np.zeros(1) if is_alone else _contrasts(level, spans))
        ranked = np.argsort(-np.concatenate(contrasts), kind="stable")
        for start, stop in pairwise(_strata(len(tiles), effort.n_tiles)):
            source, window = tiles[ranked[(start + stop - 1) // 2]]
            level = levels[source]
            corner = tuple(w.start * step for w, step in zip(window, level.spacing, strict=True))
            sample.append(Tile(level.crop(window), octave, stop - start, source, corner))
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


def _spans(level: Picture, effort: Effort) -> list[list[slice]]:
    """Return where the tiles lie along each axis."""
    n_long = max(sum(length > _THIN for length in level.shape), 2)
    side = effort.plane_side if n_long == 2 else effort.volume_side
    if level.grey.size <= 1.1 * effort.n_tiles * side**n_long:
        return [[slice(0, length)] for length in level.shape]
    starts = [np.linspace(0, max(n - side, 0), math.ceil(n / side)).round() for n in level.shape]
    return [[slice(int(at), int(at) + side) for at in along] for along in starts]


def _contrasts(level: Picture, spans: list[list[slice]]) -> Array:
    """Return the range of every other pixel in each tile, or -1 if none of them is valid."""
    grey = level.grey if level.valid is None else np.where(level.valid, level.grey, np.nan)

    def extremes(extreme: np.ufunc) -> Array:
        values = grey
        for along in spans:  # each turn moves the axis that is done to the end
            values = np.stack([extreme.reduce(values[span][::2]) for span in along], axis=-1)
        return values.ravel()

    return np.fmax(extremes(np.fmax) - extremes(np.fmin), -1)


def _strata(count: int, most: int) -> list[int]:
    if count <= most:
        return list(range(count + 1))
    return [0, *(max(round(count ** (rank / (most - 1))), rank + 1) for rank in range(most))]
