"""Remove the object under a click."""

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.change import Change


def remove_object(canvas: Canvas, click: Array) -> Change:
    """Turn an object into background, with all its pieces in this frame."""
    number = canvas.number_at(click)
    window = canvas.window_of([number])
    return canvas.change(window, canvas.labels[window] == number, 0)
