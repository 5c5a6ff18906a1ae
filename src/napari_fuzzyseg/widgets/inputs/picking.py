"""Copies the object under a click from a result to the examples, or takes an example away."""

from typing import Any

import numpy as np
from napari.layers import Labels
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.widgets.inputs.layer_image import levels_of
from napari_fuzzyseg.widgets.inputs.outlining import plane_under
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform

_LAZY_REACH = 256  # pixels around the click, of labels that are computed on demand


def toggle_example(examples: Labels, result: Labels | None, click: Any) -> None:
    """Remove the example under a click, or else add the result's object. Either can be undone."""
    if len(pixels := _object_under(examples, click)):
        examples.data_setitem(tuple(pixels.T), 0)
    elif result is not None and len(pixels := _object_under(result, click)):
        pixels = _moved(pixels, LayerTransform.of(result), LayerTransform.of(examples))
        pixels = pixels[((pixels >= 0) & (pixels < examples.data.shape)).all(axis=1)]
        free = pixels[examples.data[tuple(pixels.T)] == 0]
        examples.data_setitem(tuple(free.T), examples.selected_label or 1)


def _object_under(layer: Labels, click: Any) -> Array:
    """Return the pixels of the clicked object as rows, or none on the background."""
    data = levels_of(layer)[0]
    point = np.rint(layer.world_to_data(click.position)).astype(int)
    corner = np.zeros_like(point)
    if ((point < 0) | (point >= data.shape)).any():
        return np.empty((0, layer.ndim), int)
    if not isinstance(data, np.ndarray):
        reach = _LAZY_REACH * np.array([part == slice(None) for part in plane_under(layer, click)])
        corner = (point - reach).clip(0)
        data = np.asarray(data[tuple(map(slice, corner, point + reach + 1))])
    if not (number := data[tuple(point - corner)]):
        return np.empty((0, layer.ndim), int)
    same = data == number
    box = ndi.find_objects(same.view(np.uint8))[0]
    corner = corner + [part.start for part in box]
    pieces = ndi.label(same[box], np.ones((3,) * layer.ndim))[0]
    return np.argwhere(pieces == pieces[tuple(point - corner)]) + corner


def _moved(pixels: Array, own: LayerTransform, other: LayerTransform) -> Array:
    """Return the pixels of another layer whose centres lie in these, however fine its grid is."""
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    inside = np.zeros(high - low + 1, bool)
    inside[tuple((pixels - low).T)] = True
    ends = np.rint(other.to_pixels(own.to_world(np.array([low - 0.5, high + 0.5])))).astype(int)
    box = np.argwhere(np.ones(np.ptp(ends, axis=0) + 1, bool)) + ends.min(axis=0)
    back = own.to_pixels(other.to_world(box)) - low
    return box[ndi.map_coordinates(inside, back.T, order=0, mode="grid-constant")]
