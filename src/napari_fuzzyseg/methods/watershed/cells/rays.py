"""Profiles along rays from the seeds, which tell what a channel shows around them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_DIRECTIONS = 12
_MOST_SEEDS = 24  # of a window
_PER_RADIUS = 8  # samples
_LENGTH = 8 * _PER_RADIUS
_CLEARANCE = 2  # samples from a seed, within which its own edge shows
_RING = 3  # samples beyond that
_LONGEST_SKIRT = 10  # samples
_SETTLED = 0.8  # of the climb out of a dark nucleus
_FLANK = 4  # samples from the middle of a line to its foot
_MOST_RAYS = 0.55  # the quantile of the rays; a line that surrounds the seeds crosses most


@dataclass(frozen=True, eq=False)
class Rays:
    """Flat positions as (seed, direction, sample), from just beyond a seed up to the next.

    They are -1 after a ray has ended. `middles` lie within each seed, as (seed, sample).
    """

    positions: Array
    middles: Array

    @classmethod
    def of(cls, seeds: Seeds, picture: Picture, axes: Sequence[int], radius: float) -> Self:
        """Cast them in the plane of two axes."""
        chosen = np.arange(len(seeds.centres))[:: len(seeds.centres) // _MOST_SEEDS + 1]
        angles = 2 * np.pi * (np.arange(_DIRECTIONS) + 0.5) / _DIRECTIONS
        headings = np.zeros((len(picture.shape), 1, _DIRECTIONS, 1))
        headings[axes, 0, :, 0] = np.sin(angles), np.cos(angles)
        headings /= np.reshape(picture.spacing, (-1, 1, 1, 1))
        distances = np.arange(_LENGTH + 3 * _PER_RADIUS) * radius / _PER_RADIUS
        at = np.rint(seeds.centres[chosen].T[..., None, None] + headings * distances).astype(int)
        flat = np.ravel_multi_index(tuple(at), picture.shape, mode="clip")
        seen = ((at >= 0) & (at < np.reshape(picture.shape, (-1, 1, 1, 1)))).all(axis=0)
        if picture.valid is not None:
            seen &= picture.valid.take(flat)
        labels = (chosen + 1)[:, None, None]
        own = seen & (seeds.labels.take(flat) == labels)
        near = seeds.widened(picture, radius * _CLEARANCE / _PER_RADIUS).take(flat)
        flat[~seen | ((near > 0) & (near != labels))] = -1
        starts = (own * np.arange(1, len(distances) + 1)).max(axis=-1, keepdims=True) + _CLEARANCE
        samples = (starts + np.arange(_LENGTH)).clip(max=len(distances) - 1)
        positions = np.take_along_axis(flat, samples, axis=-1)
        positions[np.logical_or.accumulate(positions < 0, axis=-1)] = -1
        middles = np.where(own, flat, -1)[..., : _PER_RADIUS // 2]
        return cls(positions, middles.reshape(len(chosen), -1))

    def along(self, image: Floats, radii: float = _LENGTH / _PER_RADIUS) -> Floats:
        """Return an image's values for so many radii, with NaN after each ray's end."""
        return _taken(image, self.positions[..., : max(int(radii * _PER_RADIUS), 1)])

    def within(self, image: Floats) -> Floats:
        """Return values from the middle of each seed."""
        return _taken(image, self.middles)


@dataclass(frozen=True)
class Profile:
    """What a channel typically shows around a seed, as differences of brightness."""

    nucleus: float
    """How far the seed is brighter than the ring around it."""
    prominence: float
    """How far it stands out from what lies over a radius away, less that one's unevenness."""
    fall: float
    """From that ring down to the darkest places further out."""
    rise: float
    """And up to the brightest."""
    step: float
    """The steepest change along a ray."""
    ridge: float
    """The height of a thin bright line that most rays cross."""
    valley: float
    """The depth of such a dark line."""
    texture: float
    """The standard deviation within the ring."""
    hollow: float
    """How far the nucleus is darker than what lies around it, even if the seed is smaller."""
    skirt: float
    """How many radii beyond the seed that dark patch ends."""
    extent: float
    """How many radii beyond the seed the first large change lies."""

    @classmethod
    def of(cls, rays: Sequence[Rays], images: Sequence[Floats]) -> Self:
        values = np.concatenate(list(map(Rays.along, rays, images)))
        middles = _quantiles(np.concatenate(list(map(Rays.within, rays, images))), 0.5)
        ring = _quantiles(values[..., :_RING].reshape(len(values), -1), 0.5)
        low, high = (_quantiles(values.reshape(len(values), -1), share) for share in (0.1, 0.9))
        far = values[..., _PER_RADIUS:].reshape(len(values), -1)
        far_low, far_middle, far_high = (_quantiles(far, share) for share in (0.15, 0.5, 0.85))
        beyond = np.where(middles > far_middle, far_middle - far_low, far_high - far_middle)
        before = values[..., (np.arange(_LENGTH - _FLANK) - _FLANK).clip(0)]
        here, after = values[..., :-_FLANK], values[..., _FLANK:]
        near = values[..., :_LONGEST_SKIRT] - middles[:, None, None]
        climb = np.nan_to_num(_quantiles(near.reshape(-1, _LONGEST_SKIRT).T, 0.5))
        change = np.abs(values - ring[:, None, None])
        first = (change >= 0.4 * highest(change)[..., None]).argmax(axis=-1)
        return cls(
            nucleus=typical(middles - ring),
            prominence=typical(np.abs(middles - far_middle) - 4 * beyond),
            fall=typical(ring - low),
            rise=typical(high - ring),
            step=typical(highest(np.abs(after - here))),
            ridge=typical(highest(here - np.maximum(before, after)), _MOST_RAYS),
            valley=typical(highest(np.minimum(before, after) - here), _MOST_RAYS),
            texture=1.5 * typical(change[..., :_RING]),
            skirt=((climb >= _SETTLED * climb.max()).argmax() + _CLEARANCE) / _PER_RADIUS,
            hollow=float(climb.max()),
            extent=(typical(first[np.isfinite(values[..., 0])]) + _CLEARANCE) / _PER_RADIUS,
        )


def highest(values: Array) -> Array:
    """Return the maximum along each ray, which is NaN only for one without samples."""
    return np.fmax.reduce(values, axis=-1)


def typical(values: Array, share: float = 0.5) -> float:
    """Return a quantile of the values that are not NaN, or 0 if there are none."""
    known = values[~np.isnan(values)]
    return float(np.quantile(known, share)) if known.size else 0.0


def _taken(image: Floats, positions: Array) -> Floats:
    return np.where(positions < 0, np.nan, image.take(positions))


def _quantiles(rows: Array, share: float) -> Array:
    """Like `np.nanquantile` of each row, which is slow and warns of empty ones."""
    ranks = (share * np.count_nonzero(~np.isnan(rows), axis=1)).astype(int)
    return np.sort(rows, axis=1)[np.arange(len(rows)), ranks]
