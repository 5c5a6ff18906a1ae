"""Sampled pixels together with their neighbours, for fits that use more than one pixel."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_positions

CENTRE = 4  # where a pixel stands among the nine values of its neighbourhood
_OFF_BY_ONE = 0.05  # the share of pixels one level off their median that shows noise, not edges


def neighborhoods(frames: Sequence[Frame], size: int, seed: int) -> Array:
    """Return up to `size` valid pixels' 3×3 neighbourhoods, as (pixel, channel, 9).

    They lie in the most finely sampled plane.
    """
    positions = spread_positions(frames, size, seed)
    pieces = [windows(f, at, finest_plane(f)) for f, at in zip(frames, positions, strict=True)]
    return np.moveaxis(np.concatenate(pieces, axis=1), 0, -1)


def local_medians(around: Array) -> Array:
    """Return each neighbourhood's median, channel by channel.

    Where noise is only a few grey levels wide, the medians are spread over a level's width, or
    each level would look like a class of its own.
    """
    medians = _median_of_nine(np.moveaxis(around, -1, 0)).astype(float)
    deviations = np.abs(around[..., CENTRE] - medians)
    step = deviations.min(where=deviations > 0, initial=np.inf)
    if np.mean((deviations > 0) & (deviations < 1.5 * step)) >= _OFF_BY_ONE:
        medians += step * np.random.default_rng(0).uniform(-0.5, 0.5, medians.shape)
    return medians


def _median_of_nine(values: Array) -> Array:
    """Paeth's network on the first axis. Sorting many short rows takes ten times as long."""
    a, b, c = values[:3], values[3:6], values[6:]
    lowest, highest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    return _middle(lowest.max(axis=0), _middle(*_middle(a, b, c)), highest.min(axis=0))


def _middle(a: Array, b: Array, c: Array) -> Array:
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def windows(frame: Frame, positions: Array, radii: Sequence[int]) -> Array:
    """Return the values around flat positions as (neighbour, pixel, channel).

    The pixel itself is the middle neighbour, and stands in for any that is invalid or outside.
    """
    coordinates = np.unravel_index(positions, frame.shape)
    strides = np.cumprod((1, *frame.shape[:0:-1]))[::-1]
    moves_per_axis = [
        [(step * stride, (at + step >= 0) & (at + step < n)) for step in range(-radius, radius + 1)]
        for at, n, stride, radius in zip(coordinates, frame.shape, strides, radii, strict=True)
    ]
    gathered = []
    for moves in product(*moves_per_axis):
        offsets, inside = zip(*moves, strict=True)
        neighbors = positions + sum(offsets) * np.all(inside, axis=0)
        if frame.valid is not None:
            neighbors = np.where(frame.valid.reshape(-1)[neighbors], neighbors, positions)
        gathered.append(frame.values_at(neighbors))
    return np.stack(gathered)


def finest_plane(frame: Frame) -> list[int]:
    """Return 1 for each of the two most finely sampled axes, and 0 for any other."""
    axes, shape = range(len(frame.shape)), frame.shape
    plane = sorted(axes, key=lambda a: (shape[a] == 1, frame.spacing[a], -shape[a]))[:2]
    return [int(axis in plane) for axis in axes]
