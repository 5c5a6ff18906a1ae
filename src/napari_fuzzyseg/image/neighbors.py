"""Sampled pixels together with their neighbours, for statistics of noise and texture."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_positions

CENTRE = 4  # where a pixel stands among the nine values of its neighbourhood


def neighborhoods(frames: Sequence[Frame], size: int, seed: int) -> Array:
    """Return up to `size` valid pixels' 3×3 neighbourhoods, as (pixel, channel, 9).

    They lie in the most finely sampled plane. A neighbour that is invalid or outside the frame is
    replaced by the pixel itself.
    """
    positions = spread_positions(frames, size, seed)
    return np.concatenate([_gather(f, at) for f, at in zip(frames, positions, strict=True)])


def _gather(frame: Frame, positions: Array) -> Array:
    shape, ndim = frame.shape, len(frame.shape)
    plane = sorted(range(ndim), key=lambda a: (shape[a] == 1, frame.spacing[a], -shape[a]))[:2]
    coordinates = np.unravel_index(positions, shape)
    strides = np.cumprod((1, *shape[:0:-1]))[::-1]
    columns = []
    for steps in product((-1, 0, 1), repeat=2):
        usable, offset = np.ones(len(positions), bool), 0
        for axis, step in zip(plane, steps, strict=True):
            usable &= (coordinates[axis] + step >= 0) & (coordinates[axis] + step < shape[axis])
            offset += step * strides[axis]
        neighbors = positions + offset * usable
        if frame.valid is not None:
            neighbors = np.where(frame.valid.reshape(-1)[neighbors], neighbors, positions)
        columns.append(frame.rows[neighbors])
    return np.stack(columns, axis=-1)
