"""Add the object under a click, or the one that a drag spans."""

from collections import Counter
from dataclasses import replace

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.lines import trace
from napari_fuzzyseg.edit.outline.flooding import flood_if_even
from napari_fuzzyseg.edit.outline.pixels import fill_outline, one_piece
from napari_fuzzyseg.edit.outline.search import find_outline
from napari_fuzzyseg.edit.outline.span import outline_between
from napari_fuzzyseg.edit.outline.stars import DAB, ball_radius
from napari_fuzzyseg.errors import InputError

_LEAST_ENCLOSURE = 0.2
_SPECK = 1.75  # the radius below which an outline is only the peak of a blurred point


def add_object(canvas: Canvas, click: Array) -> Change:
    """Give a new number to the object at a click, outlined from the image and its neighbours."""
    if number := canvas.labels[tuple(click)]:
        raise InputError(
            f"Object {number} is at {canvas.name(click)} already. Click on one that has no label."
        )
    _check_valid(canvas, click)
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
    if radii[best] < _SPECK and (neighbours is None or neighbours.log_size > np.log(DAB)):
        drawings[best] = _dab(canvas, *drawings[best], click)
    return canvas.change(*drawings[best], _new_number(canvas, *drawings[best]))


def outline_spanned(canvas: Canvas, ends: Array) -> tuple[Change, int]:
    """Outline the object between two pixels, in place of any at their middle. Return its number."""
    pixels = trace(ends, canvas.labels.shape)
    if len(pixels) < 2:
        raise InputError(
            "The drag has no length within the image. Drag from one end of an object to the other."
        )
    ends, middle = pixels[[0, -1]], pixels[len(pixels) // 2]
    old = int(canvas.labels[tuple(middle)])
    cleared = replace(canvas, lifted=old)
    _check_valid(cleared, middle)
    window, inside = fill_outline(cleared, outline_between(cleared, ends, middle), middle)
    number = old or _new_number(canvas, window, inside)
    changes = [canvas.change(window, inside, number)]
    if old:
        remains = canvas.labels == old
        remains[window] &= ~inside
        changes.append(canvas.change(canvas.whole, remains, 0))
    return Change.joined(canvas.image.label_shape, changes), number


def _new_number(canvas: Canvas, window: Window, inside: Mask) -> int:
    """A cell has the number of the seed that it holds, by which their tables are joined."""
    wide = canvas.grown(window, max(inside.shape * canvas.steps))
    if (seeds := canvas.image.frame(canvas.index, wide).seeds) is not None:
        held = seeds[tuple((np.argwhere(inside) + corner(window) - corner(wide)).T)]
        for number, count in Counter(held[held > 0].tolist()).most_common():
            if 2 * count > (seeds == number).sum() and number not in canvas.labels:
                return int(number)
    return canvas.free_number()


def _dab(canvas: Canvas, window: Window, speck: Mask, click: Array) -> tuple[Window, Mask]:
    """Return a speck together with a small ball around its centre."""
    wide = canvas.grown(window, DAB)
    pixels, free = np.argwhere(speck) + corner(window) - corner(wide), canvas.free(wide)
    offsets = (np.moveaxis(np.indices(free.shape), 0, -1) - pixels.mean(axis=0)) * canvas.steps
    inside = np.linalg.norm(offsets, axis=-1) <= DAB
    inside[tuple(pixels.T)] = True
    return wide, one_piece(inside, free, tuple(click - corner(wide)))


def _check_valid(canvas: Canvas, click: Array) -> None:
    if not canvas.free(canvas.around(click[np.newaxis], 0)).all():
        raise InputError(
            f"The pixel at {canvas.name(click)} is masked, transparent or not finite. Click on "
            "another pixel of the object."
        )
