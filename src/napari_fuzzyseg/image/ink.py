"""Tells what was drawn on a picture from the picture."""

from functools import reduce

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats

_GRAINY = 0.3  # of the steps between pixels are followed by another; in a drawing, hardly any
_STRIDE = 8  # lines


def distances_from(values: Array, ink: Array) -> Floats:
    """Return the greatest difference in any channel, which is the last axis."""
    differences = np.abs(np.subtract(values, ink, dtype=np.float32))
    return reduce(np.maximum, np.moveaxis(differences, -1, 0))


def is_drawing(plane: Array) -> bool:
    """Tell a mask or a sketch, in which a bar or a band is an object like any other."""
    lines = plane[::_STRIDE]
    steps = (lines[:, 1:] != lines[:, :-1]).any(axis=-1)
    return bool((steps[:, 1:] & steps[:, :-1]).sum() <= _GRAINY * steps.sum())
