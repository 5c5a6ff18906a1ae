"""Merge the objects under clicks or under a drag."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.lines import trace
from napari_fuzzyseg.errors import InputError

WIDEST_SEAM = 3
"""The most pixels of background between two objects that count as a dividing line."""


def merge_clicked(canvas: Canvas, clicks: Array) -> Change:
    """Merge the objects under some clicks, each of which must hit one."""
    return _merge(canvas, [canvas.number_at(click) for click in clicks])


def merge_crossed(canvas: Canvas, path: Array) -> Change:
    """Merge the objects that a polyline crosses."""
    crossed = canvas.labels[tuple(trace(path, canvas.labels.shape).T)]
    return _merge(canvas, crossed[crossed != 0].tolist())


def _merge(canvas: Canvas, touched: list[int]) -> Change:
    """Give the first object's number to the others, and to the seams between them."""
    numbers = list(dict.fromkeys(touched))
    if len(numbers) < 2:
        found = f"only object {numbers[0]}" if numbers else "no object"
        raise InputError(f"The merge touches {found}. Click on or drag across two or more.")
    window = canvas.window_of(numbers)
    labels = canvas.labels[window]
    merged = np.logical_or.reduce([labels == number for number in numbers])
    return canvas.change(window, merged | _seams(labels, merged), numbers[0])


def _seams(labels: Array, merged: Mask) -> Mask:
    """Return the short runs of background, along any axis, that have two objects at their ends."""
    seams = np.zeros_like(merged)
    for axis in range(labels.ndim):
        numbers, inside, found = (np.moveaxis(each, axis, 0) for each in (labels, merged, seams))
        run = inside
        for width in range(1, min(WIDEST_SEAM, len(numbers) - 2) + 1):
            run = run[:-1] & (numbers[width:] == 0)
            bridged = run[:-1] & inside[width + 1 :]
            bridged &= numbers[: -width - 1] != numbers[width + 1 :]
            for offset in range(1, width + 1):
                found[offset : offset + len(bridged)] |= bridged
    if not seams.any():
        return seams
    # Where dividing lines cross, no run has an object at both ends.
    gaps = ndi.binary_fill_holes(merged | seams) & ~merged & (labels == 0)
    return np.asarray(seams | (gaps & ndi.binary_dilation(seams, iterations=WIDEST_SEAM)))
