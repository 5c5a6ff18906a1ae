"""Tries outlines of many sizes and kinds of edge around a click, and keeps the best."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.outline.edges import step_filters
from napari_fuzzyseg.edit.outline.fitting import Fit, Guesses, fit
from napari_fuzzyseg.edit.outline.neighbours import Neighbours
from napari_fuzzyseg.edit.outline.probe import Probe
from napari_fuzzyseg.edit.outline.stars import COARSE_RAYS, FINE_RAYS, Stars, spread_rays

TOLL = 0.25
STAY, STAY_IF_ALIKE = 0.2, 0.45
# The weights in a candidate's merit. docs/methods/editing.md says what each term is.
SIZE, SURPRISE, UNLIKE, BORROWED, NESTED = 0.67, 1.0, 2.5, 5.0, 1.5

_LARGEST_START = {2: 400, 3: 48}
_SURVIVORS = {2: (20, 10, 5), 3: (10, 5, 3)}
_NEIGHBOURLY_SIZES = np.array([0.1, 0.25, 0.5, 1, 2])
_STAGGER = 1.4
_LARGEST_IN_CLUMP = 50
_INSIDE_AND_OUTSIDE = np.log([0.4, 0.75, 1.2, 1.45])


def find_outline(canvas: Canvas, click: Array) -> tuple[Fit, Neighbours | None]:
    """Return the one shape that best explains the image at a click, and what guided it."""
    ndim, centre = len(click), click * canvas.steps
    rays = spread_rays(ndim, COARSE_RAYS[ndim])
    extent = max(canvas.steps * canvas.labels.shape)
    radii = 2 ** np.arange(1.5, np.log2(np.clip(0.7 * extent, 3, _LARGEST_START[ndim])))
    points = Stars.balls(rays, centre, radii).samples()
    probe = Probe.of(canvas, canvas.around(click[np.newaxis], 2 * radii[-1])).scaled_to(points)
    neighbours = Neighbours.near(click, probe, rays)
    starts, guesses, is_plain = _starts(radii, step_filters(probe.slopes(points)), neighbours)
    balls = Stars.balls(rays, centre, starts)
    if starts.max() > 2 * radii[-1]:
        probe = probe.moved_to(balls.samples(np.zeros(1)))

    found = fit(balls, guesses, probe, click)
    for n_survivors in _SURVIVORS[ndim]:
        best = np.argsort(-_merits(found, is_plain, neighbours, probe), kind="stable")[:n_survivors]
        guesses, is_plain = guesses[best], is_plain[best]
        found = fit(found.seen[best].refitted(), guesses, probe, click)
    best = _merits(found, is_plain, neighbours, probe).argmax(axis=0, keepdims=True)
    winner = found.seen[best].refitted(spread_rays(ndim, FINE_RAYS[ndim]))
    return fit(winner, guesses[best], probe, click), neighbours


def _starts(
    radii: Array, steps: Array, neighbours: Neighbours | None
) -> tuple[Array, Guesses, Array]:
    """Return radii to start from, a guess for each, and whether it is of a plain step.

    Starts that pay a toll find an object in a clump. Those that pay none find a speckled one.
    """
    plain = [
        (radius, sign * step, 0.0)
        for radius, step in zip(radii, steps, strict=True)
        for sign in (1, -1)
    ]
    if neighbours is None:
        rows = plain + [
            (_STAGGER * radius, step, TOLL)
            for radius, step, _ in plain
            if radius < _LARGEST_IN_CLUMP
        ]
        n_plain, margin = len(rows), 0.0
    else:
        sizes = np.exp(neighbours.log_size) * _NEIGHBOURLY_SIZES
        rows = plain + [(size, neighbours.edge_filter, 0.0) for size in sizes]
        rows += [(_STAGGER * size, neighbours.edge_filter, TOLL) for size in sizes]
        n_plain, margin = len(plain), neighbours.margin
    radii, filters, tolls = map(np.array, zip(*rows, strict=True))
    is_plain = np.arange(len(rows)) < n_plain
    stays = np.where(is_plain, STAY, STAY_IF_ALIKE)
    return radii, Guesses(filters, margin * ~is_plain, tolls, stays), is_plain


def _merits(found: Fit, is_plain: Array, neighbours: Neighbours | None, probe: Probe) -> Array:
    log_sizes, log_strength = found.seen.log_sizes, found.log_strength
    costs = found.flaws + SIZE * log_sizes
    if neighbours is None:
        costs += NESTED * _nesting(found.seen, probe)
    else:
        # What is partly hidden may well be small.
        hidden = np.minimum(2 * found.at_border + found.at_objects, 1)
        excuse = hidden * (log_sizes < neighbours.log_size)
        costs += SURPRISE * (1 - excuse) * neighbours.surprise(log_sizes)
        # The gap between labelled objects has a fine edge, but it is theirs.
        costs += is_plain * (UNLIKE + BORROWED * found.at_objects)
        if neighbours.strength > 0:  # or a bright nucleus would outdo the faint cell around it
            capped = np.minimum(log_strength, np.log(neighbours.strength))
            log_strength = np.where(is_plain, capped, log_strength)
    return np.asarray(log_strength - costs)


def _nesting(stars: Stars, probe: Probe) -> Array:
    """Return 0 for a shape on the background, and 0.5 or more for a spot within an object."""
    colours = probe.deviations(stars.samples(_INSIDE_AND_OUTSIDE)).mean(axis=1)
    inner, outer = (np.linalg.norm(side.mean(axis=-1), axis=1) for side in np.split(colours, 2, -1))
    return np.asarray(outer / (inner + outer + 1e-9))
