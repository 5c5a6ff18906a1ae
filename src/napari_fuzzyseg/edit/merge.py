"""Merge the objects under clicks or under a drag."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.lines import trace
from napari_fuzzyseg.edit.pieces import objects_at
from napari_fuzzyseg.errors import InputError

WIDEST_SEAM = 3
"""The most pixels of background between two objects that count as a dividing line."""
_TOO_FEW = "The merge touches {}. Click on or drag across two or more."


def merge_clicked(canvas: Canvas, clicks: Array) -> Change:
    """Merge the objects under some clicks, each of which must hit one."""
    for click in clicks:
        canvas.number_at(click)  # for its refusal
    return _merge(canvas, clicks)


def merge_crossed(canvas: Canvas, path: Array) -> Change:
    """Merge the objects that a polyline crosses."""
    crossed = trace(path, canvas.labels.shape)
    if not len(touched := crossed[canvas.labels[tuple(crossed.T)] != 0]):
        raise InputError(_TOO_FEW.format("no object"))
    return _merge(canvas, touched)


def _merge(canvas: Canvas, touched: Array) -> Change:
    """Give objects and the seams between them the first one's number, unless others share it."""
    number, (window, objects) = canvas.number_at(touched[0]), objects_at(canvas, touched)
    if objects.max() < 2:
        raise InputError(_TOO_FEW.format(f"only object {number}"))
    labels, merged = canvas.labels[window], objects > 0
    if (labels[~merged] == number).any() or (labels[merged] == number).all():
        number = canvas.free_number()
    return canvas.change(window, merged | _seams(objects, labels == 0), number)


def _seams(objects: Array, background: Mask) -> Mask:
    """Return the short runs of background, along any axis, that have two objects at their ends."""
    merged = objects > 0
    seams = np.zeros_like(merged)
    for axis in range(objects.ndim):
        numbers, inside, empty, found = (
            np.moveaxis(each, axis, 0) for each in (objects, merged, background, seams)
        )
        run = inside
        for width in range(1, min(WIDEST_SEAM, len(numbers) - 2) + 1):
            run = run[:-1] & empty[width:]
            bridged = run[:-1] & inside[width + 1 :]
            bridged &= numbers[: -width - 1] != numbers[width + 1 :]
            for offset in range(1, width + 1):
                found[offset : offset + len(bridged)] |= bridged
    if not seams.any():
        return seams
    # Where dividing lines cross, no run has an object at both ends.
    gaps = ndi.binary_fill_holes(merged | seams) & background
    return np.asarray(seams | (gaps & ndi.binary_dilation(seams, iterations=WIDEST_SEAM)))
