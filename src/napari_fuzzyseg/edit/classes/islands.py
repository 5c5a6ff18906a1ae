"""Remove an island of a class, or all the others."""

from dataclasses import replace

import numpy as np
from skimage.segmentation import flood

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes.region import Region
from napari_fuzzyseg.errors import InputError


def remove_island(canvas: Canvas, click: Array) -> Change:
    """Give the island under a click to what surrounds it."""
    return _dissolve(Region.at(canvas, click, whole_class=False))


def keep_island(canvas: Canvas, click: Array) -> Change:
    """Give the other islands of the clicked class to what surrounds them."""
    whole = Region.at(canvas, click, whole_class=True)
    kept = flood(whole.inside.view(np.uint8), tuple(click - corner(whole.window)))
    if not (others := whole.inside & ~kept).any():
        raise InputError(f"Class {whole.number} has no other island to remove.")
    return _dissolve(replace(whole, inside=others))


def _dissolve(region: Region) -> Change:
    return region.canvas.change(region.window, region.inside, region.heirs(region.inside))
