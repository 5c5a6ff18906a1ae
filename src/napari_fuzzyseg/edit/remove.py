"""Remove the object under a click."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.pieces import objects_at


def remove_object(canvas: Canvas, click: Array) -> Change:
    """Turn an object into background."""
    canvas.number_at(click)  # for its refusal
    window, objects = objects_at(canvas, click[np.newaxis])
    return canvas.change(window, objects > 0, 0)
