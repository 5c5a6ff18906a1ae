"""Makes each outline that is drawn on a Labels layer a filled object with a number of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Labels
from scipy import ndimage as ndi
from skimage.draw import polygon2mask

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.examples import grown

_REACH = 512  # pixels around a stroke, within which it may continue earlier ones
_GAP = 0.3  # of an outline's width: ends that are closer count as meeting
_SAME_OBJECT = 1 / 3  # of the smaller of two shapes
_LEAST_HOLE = 0.5  # of a stroke's area; smaller ones are gaps between neighbours


def number_outlines(layer: Labels) -> None:
    """From now on, give each outline the next number, and fill those drawn with the brush."""
    if isinstance(layer.data, np.ndarray) and _finish_stroke not in layer.mouse_drag_callbacks:
        # Before napari's brush, so that the stroke and its filling are one step to undo.
        layer.mouse_drag_callbacks.insert(0, _finish_stroke)
        layer.events.paint.connect(_on_painted)
        _select_after(layer, int(layer.data.max()))


def plane_under(layer: Labels, event: Any) -> tuple[Any, ...]:
    """Return the index of the slice of a layer that a mouse event is on."""
    shown = np.subtract(event.dims_displayed, len(event.position) - layer.ndim)
    point = np.rint(layer.world_to_data(event.position)).astype(int)
    point = point.clip(0, np.subtract(layer.data.shape, 1)).tolist()
    return tuple(slice(None) if axis in shown else at for axis, at in enumerate(point))


def outlined(before: Array, stroke: Mask, path: Array, brush: float) -> tuple[Mask, int]:
    """Return the object that a stroke along a path makes, and the example that it adds to, or 0."""
    shape = ndi.binary_fill_holes(stroke | _inside(path, stroke.shape, brush + 1))
    enclosed = ndi.binary_fill_holes(shape | (before > 0))
    enclosed &= ~shape & ~ndi.binary_fill_holes(before > 0)
    if enclosed.sum() >= _LEAST_HOLE * stroke.sum():  # closed by a neighbour, or by earlier strokes
        walls = [before == n for n in np.unique(before[ndi.binary_dilation(enclosed)]) if n]
        lines = [wall for wall in walls if ndi.distance_transform_edt(wall).max() <= brush / 2 + 1]
        return np.any([stroke, shape & (before == 0), enclosed, *lines], axis=0), 0
    numbers, overlaps = np.unique(before[shape & (before > 0)], return_counts=True)
    joined = numbers[overlaps.argmax()] if len(numbers) else 0
    if joined and overlaps.max() < _SAME_OBJECT * min(shape.sum(), (before == joined).sum()):
        joined = 0
    return stroke | (shape & (before == 0)), int(joined)


def _inside(path: Array, shape: tuple[int, ...], reach: float) -> Mask:
    """Return what a path encloses, if its ends nearly meet or both come near the border."""
    ends = path[[0, -1]]
    beyond = np.select([ends <= reach, ends >= np.subtract(shape, 1 + reach)], [-1, shape], ends)
    if (beyond != ends).any(axis=1).all():
        corner = np.where(beyond[0] != ends[0], beyond[0], beyond[1])
        return polygon2mask(shape, [*path, beyond[1], corner, beyond[0]])
    if np.linalg.norm(ends[1] - ends[0]) < _GAP * np.ptp(path, axis=0).max():
        return polygon2mask(shape, path)
    return np.zeros(shape, bool)


def _finish_stroke(layer: Labels, event: Any) -> Iterator[None]:
    if layer.mode != "paint" or event.button != 1 or len(event.dims_displayed) != 2:
        return
    plane, number = plane_under(layer, event), layer.selected_label
    before, positions = layer.data[plane].copy(), [event.position]
    yield
    while event.type == "mouse_move":
        positions.append(event.position)
        yield
    changed = layer.data[plane] != before
    if not number or not changed.any():
        return
    box = grown(ndi.find_objects(changed.view(np.uint8))[0], (_REACH, _REACH), before.shape)
    corner, axes = (
        [part.start for part in box],
        [at for at, s in enumerate(plane) if s == slice(None)],
    )
    path = np.array([layer.world_to_data(position) for position in positions])[:, axes] - corner
    shape, joined = outlined(before[box], changed[box], path, layer.brush_size)
    pixels = np.tile([0 if part == slice(None) else part for part in plane], (shape.sum(), 1))
    pixels[:, axes] = np.argwhere(shape) + corner
    layer.data_setitem(tuple(pixels.T), joined or number)


def _on_painted(event: Any) -> None:
    if event.source.selected_label:
        _select_after(event.source, event.source.selected_label)


def _select_after(layer: Labels, number: int) -> None:
    layer.selected_label = number % int(np.iinfo(layer.data.dtype).max) + 1
