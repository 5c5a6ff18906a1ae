"""Split an object between two clicks."""

import numpy as np
from scipy import ndimage as ndi
from skimage.segmentation import watershed

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.errors import InputError


def split_object(canvas: Canvas, clicks: Array) -> Change:
    """Give the part under the second click a new number, by a watershed of the distance map."""
    number, other = (canvas.number_at(click) for click in clicks)
    if number != other:
        raise InputError(
            f"The clicks are in different objects, {number} and {other}. To split one, click "
            "once in each of its two parts."
        )
    if np.array_equal(*clicks):
        raise InputError("Both clicks are on one pixel. Click once in each of the two parts.")
    window = canvas.window_of([number], margin=1)
    inside = canvas.labels[window] == number
    markers = np.zeros(inside.shape, np.int32)
    markers[tuple((clicks - corner(window)).T)] = 1, 2
    depth = ndi.distance_transform_edt(inside, canvas.steps)
    parts = watershed(-depth, markers, mask=inside)
    return canvas.change(window, parts == 2, canvas.free_number())
