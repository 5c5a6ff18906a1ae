"""Give a class to the basins of an over-segmentation under a click or a drag."""

from numbers import Integral
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, box_of, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes.region import usable_in
from napari_fuzzyseg.edit.lines import trace
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.watershed.superpixels import oversegment

_FIRST_REACH = {2: 64, 3: 16}  # in units of the finest pixel, by the number of axes
_ENOUGH_PIXELS = 1 << 17  # a window this large is not doubled again


def assign_basins(canvas: Canvas, path: Array, number: int, basins: Any) -> Change:
    """Use the given basins where the path meets some, and otherwise flood the image around it."""
    if not isinstance(number, Integral) or not 0 <= number < 2**32:
        raise InputError(f"A class is a whole number from 0 up, which {number!r} is not.")
    pixels = trace(path, canvas.labels.shape)
    if not len(pixels):
        raise InputError("The line lies outside the image. Draw it across the image.")
    window, chosen = _given(canvas, pixels, basins) or _flooded(canvas, pixels)
    chosen &= usable_in(canvas, window)
    if not chosen.any():
        raise InputError(f"{canvas.name(pixels[0])} is outside the mask. Click inside it.")
    if (canvas.labels[window][chosen] == number).all():
        raise InputError(f"That has class {number} already. Choose the class that it should get.")
    return canvas.change(window, chosen, number)


def _given(canvas: Canvas, pixels: Array, basins: Any) -> tuple[Window, Mask] | None:
    if basins is None:
        return None
    if np.shape(basins) != canvas.image.label_shape:
        raise InputError(
            f"The basins have the shape {np.shape(basins)}, and the labels "
            f"{canvas.image.label_shape}. Give the over-segmentation of this image."
        )
    chosen = _crossed(
        np.asarray(basins)[canvas.image.label_key(canvas.index, canvas.whole)], pixels
    )
    return (window := box_of(chosen), chosen[window]) if chosen.any() else None


def _flooded(canvas: Canvas, pixels: Array) -> tuple[Window, Mask]:
    """Widen the window until it holds the basins, or is too large to flood at once."""
    box = tuple(map(slice, pixels.min(axis=0).tolist(), (pixels.max(axis=0) + 1).tolist()))
    reach = _FIRST_REACH[pixels.shape[1]]
    while True:
        window = canvas.grown(box, reach)
        basins = oversegment(canvas.image.frame(canvas.index, window))
        chosen = _crossed(basins, pixels - corner(window))
        if chosen.size > _ENOUGH_PIXELS or not _is_cut_off(chosen, window, canvas.labels.shape):
            return window, chosen
        reach *= 2


def _crossed(basins: Array, pixels: Array) -> Mask:
    chosen = np.zeros(basins.shape, bool)
    for basin in np.setdiff1d(basins[tuple(pixels.T)], [0]):
        chosen |= basins == basin
    return chosen


def _is_cut_off(chosen: Mask, window: Window, shape: tuple[int, ...]) -> bool:
    return any(
        (part.start > 0 and chosen.take(0, axis).any())
        or (part.stop < shape[axis] and chosen.take(-1, axis).any())
        for axis, part in enumerate(window)
    )
