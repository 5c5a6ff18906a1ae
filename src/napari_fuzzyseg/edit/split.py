"""Split an object between two clicks."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.boundary.dividing import divide
from napari_fuzzyseg.edit.canvas import Canvas, box_of, corner, placed
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.errors import InputError


def split_object(canvas: Canvas, clicks: Array) -> Change:
    """Give the part under the second click a new number. Other pieces keep the old one."""
    number, other = (canvas.number_at(click) for click in clicks)
    if number != other:
        raise InputError(
            f"The clicks are in different objects, {number} and {other}. To split one, click "
            "once in each of its two parts."
        )
    if np.array_equal(*clicks):
        raise InputError("Both clicks are on one pixel. Click once in each of the two parts.")
    window = canvas.window_of([number])
    inside = canvas.labels[window] == number
    pieces, _ = ndi.label(inside, np.ones((3,) * inside.ndim))
    first, second = pieces[tuple((clicks - corner(window)).T)]
    piece = pieces == second
    if first != second:
        return canvas.change(window, piece, canvas.free_number())
    box = box_of(piece)
    window = placed(box, window)
    part = divide(piece[box], canvas.values(window), clicks - corner(window), canvas.steps)
    return canvas.change(window, part, canvas.free_number())
