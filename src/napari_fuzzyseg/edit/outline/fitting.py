"""Moves trial ellipses onto the smooth outline that has most edge, and judges the result."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.edit.outline.edges import responses
from napari_fuzzyseg.edit.outline.probe import Probe
from napari_fuzzyseg.edit.outline.stars import LOG_RADII, STEP, Rays, Stars

WALL = 0.75  # what another object or the image's border counts for, as a share of an edge
KNEE = 0.6  # above this share, more contrast adds ever less
STIFFNESS = 0.09
_WALL_PULL = 0.01
_CLICK_PULL, _CLICK_CONE = 2, 0.93
_PASSES, _DAMPING = 6, 0.9
_FAINT = 0.3
_FLOOR = 0.1  # keeps the logarithm of a missing edge finite

# The weights of a fit's flaws, beside 1 for the logarithm of its edge's strength.
WEAK_SIDE, ROUGHNESS, INNER_EDGES = 1.33, 12, 0.47

_RADII = np.exp(LOG_RADII, dtype=np.float32)
_INDEX = np.arange(len(LOG_RADII))


@dataclass(frozen=True, eq=False)
class Guesses:
    """For each trial shape: its edge's filter, its margin, and what crossing an edge costs it.

    `stays` are the pulls towards the trial ellipses.
    """

    filters: Array
    margins: Array
    tolls: Array
    stays: Array

    def __getitem__(self, which: Array) -> Self:
        return type(self)(
            self.filters[which], self.margins[which], self.tolls[which], self.stays[which]
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """Outlines as far as they are `seen`, and `whole` as they run on behind other objects.

    The last three are shares of the rays: those that end on an edge or another object, those that
    end near another object, and those that end at the image's border.
    """

    seen: Stars
    whole: Stars
    log_strength: Array
    flaws: Array
    enclosure: Array
    at_objects: Array
    at_border: Array


def fit(ellipses: Stars, guesses: Guesses, probe: Probe, click: Array) -> Fit:
    """Choose a radius on each ray. It ends at the first other object, or the image's border."""
    adjacent = ellipses.rays.adjacent
    labels, outside = probe.labels(ellipses.samples())
    n_free = np.logical_and.accumulate((labels == 0) & ~outside, axis=-1).sum(axis=-1)
    past_wall = (_INDEX - n_free[..., np.newaxis]).astype(np.float32)

    edges = responses(probe.slopes(ellipses.samples(margins=guesses.margins)), guesses.filters)
    edges = np.where(past_wall > 0, 0, (edges + adjacent @ edges) / 2)
    unit = (edges.clip(0) * np.exp(-(LOG_RADII**2) / 2, dtype="f4")).max(axis=-1).mean(axis=-1)
    unit = np.maximum(unit, np.float32(1e-6))
    edges /= unit[:, np.newaxis, np.newaxis]
    bounded = (edges > _FAINT) | ((past_wall == 0) & ~outside)
    # A wall hides the outline, which may run on behind it and so stay smooth.
    edges = np.where(past_wall >= 0, np.maximum(edges, WALL), edges)

    rewards = _rewards(edges, guesses.tolls) - _WALL_PULL * past_wall.clip(0)
    rewards -= guesses.stays[:, np.newaxis, np.newaxis] * LOG_RADII**2
    rewards[_short_of(click * probe.canvas.steps, ellipses)] -= _CLICK_PULL
    whole = _smooth_choice(rewards, ellipses.rays)
    seen = np.minimum(whole, n_free)
    smooth = (LOG_RADII[whole] + LOG_RADII[whole] @ adjacent.T) / 2
    stars = ellipses.ending_at(np.minimum(smooth, LOG_RADII[0] + STEP * (n_free - 0.5)))

    ends = (*np.indices(seen.shape), seen)
    support = np.log(_FLOOR + edges[ends].clip(0))
    crossed = np.where(seen[..., np.newaxis] - 1 > _INDEX, -edges, 0).max(axis=-1).mean(axis=-1)
    flaws = (
        ROUGHNESS * sum(STEP * np.abs(at - at @ adjacent.T).mean(axis=1) for at in (whole, seen))
        - WEAK_SIDE * np.quantile(support, 0.15, axis=1)
        + INNER_EDGES * np.log(_FLOOR + crossed)
    )
    log_strength = np.log(unit) + support.mean(axis=1)
    at_wall = (seen >= n_free - 2) & (n_free < len(LOG_RADII))
    is_border = ((past_wall == 0) & outside).any(axis=-1)
    shares = np.mean([bounded[ends], at_wall & ~is_border, at_wall & is_border], axis=-1)
    return Fit(stars, ellipses.ending_at(smooth), log_strength, flaws, *shares)


def _rewards(edges: Floats, tolls: Array) -> Floats:
    """Reward an edge. A reversed one on the way out is where the next object begins."""
    rewards = np.sign(edges) * np.log1p(np.abs(edges) / KNEE) / float(np.log1p(1 / KNEE))
    reversals = np.cumsum(rewards.clip(max=0) * _RADII.clip(max=1), axis=-1)
    rewards += tolls[:, np.newaxis, np.newaxis] * reversals
    return np.asarray(rewards)


def _short_of(point: Array, ellipses: Stars) -> Array:
    """Return the radii at which the rays that head for a point would leave it outside."""
    relative = ellipses.relative(point[np.newaxis])[:, 0]
    along = relative @ ellipses.rays.directions.T
    heads_for_it = along > _CLICK_CONE * np.linalg.norm(relative, axis=1, keepdims=True)
    return np.asarray((along * heads_for_it)[..., np.newaxis] > _RADII)


def _smooth_choice(rewards: Floats, rays: Rays) -> Array:
    """Return each ray's best radius, by damped max-sum messages between adjacent rays.

    Unlike dynamic programming around a circle, this serves a sphere too.
    """
    own: Array = np.ascontiguousarray(np.moveaxis(rewards, -1, 0))
    # Sparse, because a dense product wakes the threads of BLAS, which takes longer than the work.
    beliefs, spread = own, csr_array(_DAMPING * rays.adjacent)
    for _ in range(_PASSES):
        messages = beliefs.copy()
        for jump in (1, 2, 4):
            after_jump = beliefs - STIFFNESS * jump**1.5
            np.maximum(messages[jump:], after_jump[:-jump], out=messages[jump:])
            np.maximum(messages[:-jump], after_jump[jump:], out=messages[:-jump])
        beliefs = own + (spread @ messages.reshape(-1, own.shape[-1]).T).T.reshape(own.shape)
    return np.asarray(beliefs.argmax(axis=0))
