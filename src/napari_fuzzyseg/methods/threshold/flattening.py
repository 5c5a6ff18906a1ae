"""For objects on a background: their polarity, and the width of the top-hat, if any."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.image.background import Background, Polarity, soften, without_objects
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.methods.threshold.energy import Histogram, cut_objects
from napari_fuzzyseg.methods.threshold.subsample import SampledTile, Subsample

_RADII = (127, 63, 31, 15, 7)  # finest pixels
_POLARITY_RADIUS = 63
_NEAR_BEST = 0.02  # of two backgrounds that do about as well, the wider changes less
_SWALLOWED = 0.9  # of the objects' contrast: a step this high in a background is an object


@dataclass(frozen=True, eq=False)
class Flattening:
    """A background, what it takes from each point of the subsample, and the histogram left."""

    background: Background | None
    excess: Floats | np.float32
    histogram: Histogram
    score: float
    """The energy at its best cut."""


def find_polarity(subsample: Subsample) -> Polarity:
    """Tell bright objects from dark ones by the skewness of the high-pass filtered image."""
    wide = [
        filters.triangle_blur(tile.blurred, tile.radii(_POLARITY_RADIUS))
        for tile in subsample.tiles
    ]
    detail = subsample.blurred - subsample.points(wide)
    return 1 if np.sum(detail * detail * detail, dtype=float) >= 0 else -1


def choose_flattening(subsample: Subsample, polarity: Polarity, *, allowed: bool) -> Flattening:
    """Return the widest background, or none, whose threshold has about the lowest energy."""
    histogram = Histogram.of(subsample.blurred, subsample.edgeness)
    options = [Flattening(None, np.float32(0), histogram, cut_objects(histogram, polarity)[1])]
    if allowed:
        options += _backgrounds(subsample, polarity)
    lowest = min(option.score for option in options)
    return next(o for o in options if o.score <= lowest + _NEAR_BEST * abs(1 - lowest))


def _backgrounds(subsample: Subsample, polarity: Polarity) -> Iterator[Flattening]:
    """Yield ever narrower backgrounds, until one would hollow out an object."""
    for radius in _RADII:
        progress.report()
        if not any(_fits(tile, radius) for tile in subsample.tiles):
            continue
        opened = {t: without_objects(t.blurred, t.radii(radius), polarity) for t in subsample.tiles}
        excess = subsample.points([soften(opened[tile], tile.radii(radius)) for tile in opened])
        background = Background(
            radius=radius * subsample.pixel_size, level=excess.mean(dtype=float)
        )
        excess -= background.level
        histogram = Histogram.of(subsample.blurred - excess, subsample.edgeness)
        _, score, contrast = cut_objects(histogram, polarity)
        if any(_holds_object(opened[tile], tile, radius, _SWALLOWED * contrast) for tile in opened):
            return
        yield Flattening(background, excess, histogram, score)


def _fits(tile: SampledTile, radius: int) -> bool:
    return any(0 < 2 * r < n for r, n in zip(tile.radii(radius), tile.blurred.shape, strict=True))


def _holds_object(opened: Floats, tile: SampledTile, radius: int, height: float) -> bool:
    """Tell by the morphological gradient whether an opening has kept an object's outline.

    That takes a step of `height` at as many points as one side of the opening's box has.
    """
    near = [max(1, reach) for reach in tile.radii(max(2, radius / 8))]
    jumps = filters.dilate(opened, near) - filters.erode(opened, near)
    sides = np.minimum(2 * np.array(tile.radii(radius)) + 1, opened.shape)
    return bool(np.count_nonzero(jumps >= height) >= math.prod(sides) / sides.max())
