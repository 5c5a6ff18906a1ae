"""Add the object under a click."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.outline.flooding import flood_if_even
from napari_fuzzyseg.edit.outline.pixels import fill_outline
from napari_fuzzyseg.edit.outline.search import find_outline
from napari_fuzzyseg.edit.outline.stars import ball_radius
from napari_fuzzyseg.errors import InputError

_LEAST_ENCLOSURE = 0.2


def add_object(canvas: Canvas, click: Array) -> Change:
    """Give a new number to the object at a click, outlined from the image and its neighbours."""
    if number := canvas.labels[tuple(click)]:
        raise InputError(
            f"Object {number} is at {canvas.name(click)} already. Click on one that has no label."
        )
    if not canvas.free(canvas.around(click[np.newaxis], 0)).all():
        raise InputError(
            f"The pixel at {canvas.name(click)} is masked, transparent or not finite. Click on "
            "another pixel of the object."
        )
    found, neighbours = find_outline(canvas, click)
    drawings = [fill_outline(canvas, found.whole, click)]
    # The more of the image a shape fills, the likelier it is the background.
    if found.enclosure[0] < max(_LEAST_ENCLOSURE, 0.6 * drawings[0][1].sum() / canvas.labels.size):
        raise InputError(
            f"The image shows no edge around {canvas.name(click)}. Click inside an object, or "
            "paint it with the brush."
        )
    if flood := flood_if_even(canvas, *drawings[0], click):
        drawings.insert(0, flood)
    radii = [ball_radius(inside.sum(), canvas.steps) for _, inside in drawings]
    best = 0 if neighbours is None else neighbours.surprise(np.log(radii)).argmin()
    return canvas.change(*drawings[best], canvas.free_number())
