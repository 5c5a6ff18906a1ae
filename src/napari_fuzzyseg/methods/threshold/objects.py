"""Objects on a background: which side they are on, and whether the background needs evening out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.image.background import Background, Polarity, soften, without_objects
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.methods.threshold.energy import Cuts, Histogram, cut_objects
from napari_fuzzyseg.methods.threshold.survey import Grid, Survey

_RADII = (127, 63, 31, 15, 7)  # finest pixels
_POLARITY_RADIUS = 63
_NEAR_BEST = 0.02  # of two backgrounds that do about as well, the wider changes less
_SWALLOWED = 0.9  # of the objects' contrast: a step this high in a background is an object


@dataclass(frozen=True, eq=False)
class Flattening:
    """A background, what it takes from each point of the survey, and the best cut after that."""

    background: Background | None
    excess: Floats | np.float32
    cuts: Cuts
    score: float
    """The energy at the cut."""


def find_polarity(survey: Survey) -> Polarity:
    """Tell on which side of their surroundings pixels stand out."""
    wide = [
        filters.triangle_blur(grid.blurred, grid.radii(_POLARITY_RADIUS)) for grid in survey.grids
    ]
    detail = survey.blurred - survey.points(wide)
    return 1 if np.sum(detail * detail * detail, dtype=float) >= 0 else -1


def choose_flattening(survey: Survey, polarity: Polarity, *, allowed: bool) -> Flattening:
    """Return the widest background, or none, whose threshold has about the lowest energy."""
    cuts, score, _ = cut_objects(Histogram.of(survey.blurred, survey.edgeness), polarity)
    options = [Flattening(None, np.float32(0), cuts, score)]
    if allowed:
        options += _backgrounds(survey, polarity)
    lowest = min(option.score for option in options)
    return next(o for o in options if o.score <= lowest + _NEAR_BEST * abs(1 - lowest))


def _backgrounds(survey: Survey, polarity: Polarity) -> Iterator[Flattening]:
    """Yield ever narrower backgrounds, until one would hollow out an object."""
    for radius in _RADII:
        progress.report()
        if not any(_fits(grid, radius) for grid in survey.grids):
            continue
        opened = {g: without_objects(g.blurred, g.radii(radius), polarity) for g in survey.grids}
        excess = survey.points([soften(opened[grid], grid.radii(radius)) for grid in opened])
        background = Background(radius=radius * survey.pixel_size, level=excess.mean(dtype=float))
        excess -= background.level
        histogram = Histogram.of(survey.blurred - excess, survey.edgeness)
        cuts, score, contrast = cut_objects(histogram, polarity)
        if any(_has_wall(opened[grid], grid, radius, _SWALLOWED * contrast) for grid in opened):
            return
        yield Flattening(background, excess, cuts, score)


def _fits(grid: Grid, radius: int) -> bool:
    return any(0 < 2 * r < n for r, n in zip(grid.radii(radius), grid.blurred.shape, strict=True))


def _has_wall(opened: Floats, grid: Grid, radius: int, height: float) -> bool:
    """Tell whether a background jumps by `height` at as many points as a face of its box has."""
    near = [max(1, reach) for reach in grid.radii(max(2, radius / 8))]
    jumps = filters.dilate(opened, near) - filters.erode(opened, near)
    sides = np.minimum(2 * np.array(grid.radii(radius)) + 1, opened.shape)
    return bool(np.count_nonzero(jumps >= height) >= math.prod(sides) / sides.max())
