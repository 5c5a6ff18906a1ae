"""Add the object under a click."""

from scipy import ndimage as ndi
from skimage.filters import threshold_otsu

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.errors import InputError

_REACH = 40


def add_object(canvas: Canvas, click: Array) -> Change:
    """Outline the free pixels that are connected to a click and on its side of Otsu's threshold."""
    if number := canvas.labels[tuple(click)]:
        raise InputError(
            f"Object {number} is at {canvas.name(click)} already. Click on one that has no label."
        )
    window = canvas.grown(tuple(slice(at, at + 1) for at in click), _REACH)
    frame = canvas.image.frame(canvas.index, window)
    grey = ndi.gaussian_filter(frame.pixels.mean(axis=-1), 1 / canvas.steps)
    bright = grey > threshold_otsu(grey.ravel())
    seed = tuple(click - corner(window))
    pieces, _ = ndi.label((bright == bright[seed]) & (canvas.labels[window] == 0))
    return canvas.change(window, pieces == pieces[seed], canvas.free_number())
