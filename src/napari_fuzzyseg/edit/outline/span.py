"""Finds an outline from a drag along an object: the drag gives its length, the image its shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.outline.edges import step_filters
from napari_fuzzyseg.edit.outline.fitting import Guesses, fit
from napari_fuzzyseg.edit.outline.neighbours import Neighbours
from napari_fuzzyseg.edit.outline.probe import Probe
from napari_fuzzyseg.edit.outline.stars import COARSE_RAYS, DAB, FINE_RAYS, Rays, Stars, spread_rays

MISFIT, TOO_WIDE = 3.0, 8.0  # weights in a candidate's merit
STAY = 1.0
_WIDTHS = np.array([0.12, 0.25, 0.45, 0.7, 1])  # as shares of the length
_USUAL_WIDTH = 0.75
_LEEWAY = 0.3  # how far the outline may leave its ellipse, as a log ratio
_TRUSTED_MISFIT = 0.2


@dataclass(frozen=True, eq=False)
class Span:
    """A drag's `middle`, its unit `direction`, and its `reach` to each side."""

    middle: Array
    direction: Array
    reach: float

    @classmethod
    def between(cls, a: Array, b: Array) -> Self:
        """The pixels at both ends belong to the object."""
        length = float(np.linalg.norm(b - a))
        return cls((a + b) / 2, (b - a) / length, (length + 1) / 2)

    def ellipses(self, rays: Rays, shapes: Array) -> Stars:
        """Return ellipses as long as the drag, with the cross-sections of those with some axes."""
        along = np.outer(self.direction, self.direction)
        across = np.eye(len(along)) - along
        lengths, turns = np.linalg.eigh(self.reach * along + across @ shapes @ across)
        lengths = np.minimum(np.maximum(lengths, DAB), self.reach)
        axes = (turns * lengths[:, np.newaxis]) @ turns.mT
        return Stars.ellipses(rays, np.tile(self.middle, (len(axes), 1)), axes)

    def measure(self, stars: Stars) -> tuple[Array, Array]:
        """Return by how much each shape misses the ends, and how far aside it reaches."""
        rims = np.moveaxis(stars.samples(np.zeros(1))[..., 0], 0, -1) - self.middle
        along = rims @ self.direction / self.reach
        aside = np.linalg.norm(rims / self.reach - along[..., np.newaxis] * self.direction, axis=-1)
        reached = np.clip([along.max(axis=1), -along.min(axis=1)], 0.01, None)
        return (np.log(reached) ** 2).sum(axis=0), aside.max(axis=1)


def outline_between(canvas: Canvas, ends: Array, middle: Array) -> Stars:
    """Try ellipses of several widths between two pixels, and let the best follow the edge."""
    ndim, span = len(middle), Span.between(*(ends * canvas.steps))
    rays = spread_rays(ndim, COARSE_RAYS[ndim])
    ball = span.reach * np.eye(ndim)
    starts = np.multiply.outer(_WIDTHS, ball)
    points = span.ellipses(rays, starts).samples()
    probe = Probe.of(canvas, canvas.around(ends, 2 * span.reach + 2)).scaled_to(points)
    steps = step_filters(probe.slopes(points))
    kinds = [(steps, 0.0), (-steps, 0.0)]
    if neighbours := Neighbours.near(middle, probe, rays):
        kinds.append((np.broadcast_to(neighbours.edge_filter, steps.shape), neighbours.margin))
    filters, margins = zip(*kinds, strict=True)
    shapes = np.tile(starts, (len(kinds), 1, 1))
    tolls, stays = np.zeros(len(shapes)), np.full(len(shapes), STAY)
    guesses = Guesses(np.concatenate(filters), np.repeat(margins, len(_WIDTHS)), tolls, stays)

    for _ in range(2):
        found = fit(span.ellipses(rays, shapes), guesses, probe, middle)
        shapes = found.seen.refitted().axes
    misfits, aside = span.measure(found.whole)
    costs = found.flaws + MISFIT * misfits + TOO_WIDE * np.log(aside.clip(1)) ** 2
    best = (found.log_strength - costs).argmax(axis=0, keepdims=True)
    # An edge that has gaps or misses the drag's ends is not the one that the person sees.
    closed = (found.enclosure + found.at_border)[best].clip(max=1)
    trust = closed * np.exp(-misfits[best] / _TRUSTED_MISFIT)
    shape = trust * shapes[best] + (1 - trust) * _USUAL_WIDTH * ball
    ellipse = span.ellipses(spread_rays(ndim, FINE_RAYS[ndim]), shape)
    log_radii = fit(ellipse, guesses[best], probe, middle).whole.log_radii
    return ellipse.ending_at((trust * log_radii).clip(-_LEEWAY, _LEEWAY))
