"""The pixels under a dragged line."""

from itertools import pairwise

import numpy as np

from napari_fuzzyseg.arrays import Array


def trace(vertices: Array, shape: tuple[int, ...]) -> Array:
    """Return the pixels of a polyline that lie within a shape, in order, as (pixel, axis)."""
    pieces = [vertices[:1]]
    for start, stop in pairwise(vertices):
        pieces.append(_segment(start, stop, shape))
    pixels = np.concatenate(pieces)
    return np.compress(((pixels >= 0) & (pixels < shape)).all(axis=1), pixels, axis=0)


def _segment(start: Array, stop: Array, shape: tuple[int, ...]) -> Array:
    """Step along the longest axis, only where that is within the shape, and leave out `start`."""
    axis = np.abs(stop - start).argmax()
    length = stop[axis] - start[axis]
    steps = np.sort((np.arange(shape[axis]) - start[axis]) * np.sign(length))
    steps = steps[(steps > 0) & (steps <= abs(length))]
    offsets = np.outer(steps, stop - start) / max(abs(length), 1)
    return np.asarray(start + np.rint(offsets), np.intp)
