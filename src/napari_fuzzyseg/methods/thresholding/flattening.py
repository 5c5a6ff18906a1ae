"""Chooses whether, and at what scale, an uneven background is taken away."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.kernels import stencils
from napari_fuzzyseg.methods.thresholding.energy import Cuts, Histogram, cut_objects
from napari_fuzzyseg.methods.thresholding.levels import (
    Background,
    Polarity,
    soften,
    without_objects,
)
from napari_fuzzyseg.methods.thresholding.survey import Grid, Survey

_RADII = (127, 63, 31, 15, 7)
_POLARITY_RADIUS = 63
_NEAR_BEST = 0.015  # of two backgrounds that do about as well, the wider changes less
_SWALLOWED = 0.7  # of the objects' contrast: a step this high in a background is an object


@dataclass(frozen=True, eq=False)
class Flattening:
    """A background, what it takes from each point of the survey, and the best cut after that."""

    background: Background | None
    excess: Floats | np.float32
    cuts: Cuts


def find_polarity(survey: Survey) -> Polarity:
    """Tell on which side of their surroundings pixels stand out."""
    detail = survey.points(
        lambda grid: grid.blurred - stencils.blur(grid.blurred, grid.radii(_POLARITY_RADIUS))
    )
    return 1 if np.sum(detail * detail * detail, dtype=float) >= 0 else -1


def choose_flattening(
    survey: Survey, edgeness: Floats, polarity: Polarity, *, allowed: bool
) -> Flattening:
    """Return the widest background, or none, whose threshold has about the lowest energy."""
    blurred = survey.points(lambda grid: grid.blurred)
    cuts, _ = cut_objects(Histogram.of(blurred, edgeness), polarity)
    options = [Flattening(None, np.float32(0), cuts)]
    if allowed:
        options += _backgrounds(survey, blurred, edgeness, polarity)
    lowest = min(option.cuts.score for option in options)
    return next(o for o in options if o.cuts.score <= lowest + _NEAR_BEST * abs(1 - lowest))


def _backgrounds(
    survey: Survey, blurred: Floats, edgeness: Floats, polarity: Polarity
) -> Iterator[Flattening]:
    """Yield ever narrower backgrounds, until one would hollow out an object."""
    for radius in _RADII:
        progress.report()
        if not any(_fits(grid, radius) for grid in survey.grids):
            continue
        opened = [without_objects(g.blurred, g.radii(radius), polarity) for g in survey.grids]
        pairs = list(zip(opened, survey.grids, strict=True))
        excess = survey.flatten([soften(image, grid.radii(radius)) for image, grid in pairs])
        level = float(excess.mean(dtype=float))
        excess -= level
        cuts, contrast = cut_objects(Histogram.of(blurred - excess, edgeness), polarity)
        if any(_has_wall(*pair, radius, _SWALLOWED * contrast) for pair in pairs):
            return
        yield Flattening(Background(radius=radius, level=level), excess, cuts)


def _fits(grid: Grid, radius: int) -> bool:
    radii: Sequence[int] = grid.radii(radius)
    return any(0 < 2 * reach < n for reach, n in zip(radii, grid.blurred.shape, strict=True))


def _has_wall(opened: Floats, grid: Grid, radius: int, height: float) -> bool:
    """Tell whether a background jumps by `height` over as many points as a side of its box."""
    near = [max(1, reach) for reach in grid.radii(max(2, radius / 8))]
    jumps = stencils.dilate(opened, near) - stencils.erode(opened, near)
    sides = np.minimum(2 * np.array(grid.radii(radius)) + 1, opened.shape)
    return bool(np.count_nonzero(jumps >= height) >= math.prod(sides) / sides.max())
