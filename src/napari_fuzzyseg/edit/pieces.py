"""Which pixels a click means, where one number has several connected pieces."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, box_of, corner
from napari_fuzzyseg.image.examples import grown


def objects_at(canvas: Canvas, pixels: Array) -> tuple[Window, Array]:
    """Return a window, and in it the objects under some labelled pixels, numbered from 1."""
    window = canvas.window_of(np.unique(canvas.labels[tuple(pixels.T)]).tolist())
    objects, count = np.zeros(canvas.labels[window].shape, np.int32), 0
    for pixel in map(tuple, pixels - corner(window)):
        if not objects[pixel]:
            count += 1
            objects[_object_at(canvas, window, pixel)] = count
    return window, objects


def numbered_mask(labels: Array, frame_axis: int | None) -> Array | None:
    """Return labels of one number with a number for each piece in each frame, or else None."""
    inside = labels != 0
    if not inside.any() or np.ptp(labels[inside]):
        return None
    neighbours = np.ones((3,) * labels.ndim)
    if frame_axis is not None:
        np.moveaxis(neighbours, frame_axis, 0)[::2] = 0
    pieces, count = ndi.label(inside, neighbours)
    return np.asarray(pieces) if count > 1 else None


def _object_at(canvas: Canvas, window: Window, pixel: tuple[int, ...]) -> Mask:
    """Return the piece at a pixel with those near it, or alone if its number is a mask's."""
    labels = canvas.labels[window]
    pieces, n_pieces = ndi.label(labels == labels[pixel], np.ones((3,) * labels.ndim))
    own: Mask = pieces == pieces[pixel]
    if n_pieces == 1:
        return own
    sizes = np.bincount(pieces[pieces > 0])
    is_only_number = sizes.sum() == np.count_nonzero(canvas.labels)
    if is_only_number or 2 * sizes.max() < sizes.sum():
        return own
    width = (sizes.max() * canvas.steps.prod()) ** (1 / labels.ndim)
    reach = np.ceil(width / canvas.steps).astype(int).tolist()
    near = pieces[grown(box_of(own), reach, labels.shape)]
    return np.isin(pieces, np.unique(near[near > 0]))
