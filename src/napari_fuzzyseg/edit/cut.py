"""Split an object along a line that the user draws."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.lines import trace
from napari_fuzzyseg.errors import InputError

_HEADING = 5  # the last pixels of a line, which say where it was going


def cut_object(canvas: Canvas, line: Array, depth_axis: int | None = None) -> Change:
    """Cut the object that most of a polyline lies on. The larger part keeps the number.

    In a volume the cut goes straight through, along `depth_axis`: by default the first spatial
    axis along which the line moves least.
    """
    if depth_axis not in (None, 0, 1, 2):
        raise InputError(f"depth_axis={depth_axis!r} is no axis. Give 0, 1 or 2 for Z, Y or X.")
    crossed = canvas.labels[tuple(trace(line, canvas.labels.shape).T)]
    numbers, lengths = np.unique(crossed[crossed != 0], return_counts=True)
    if not len(numbers):
        raise InputError("The line crosses no object. Draw it across the object to cut.")
    number = int(numbers[lengths.argmax()])
    window = canvas.window_of([number], margin=1)
    inside = canvas.labels[window] == number
    if inside.ndim == 3 and depth_axis is None:
        depth_axis = int(np.ptp(line, axis=0).argmin())
    depth = () if inside.ndim == 2 or depth_axis is None else (depth_axis,)
    footprint = np.asarray(inside.any(axis=depth))
    blade = _blade(np.delete(line - corner(window), depth, axis=1), footprint)
    part = _smaller_part(footprint, blade)
    if not part.any():
        raise InputError(f"The line does not divide object {number}. Draw it right across.")
    return canvas.change(window, inside & np.expand_dims(part, depth), canvas.free_number())


def _blade(line: Array, footprint: Mask) -> Mask:
    """Draw a line, and continue each end that stops within the object as far as its edge."""
    pixels = trace(line, footprint.shape)
    blade = np.zeros_like(footprint)
    blade[tuple(pixels.T)] = True
    for end, *earlier in (pixels[:_HEADING], pixels[::-1][:_HEADING]):
        if earlier:
            far = end + (end - earlier[-1]) * max(footprint.shape)
            ray = trace(np.array([end, far]), footprint.shape)
            blade[tuple(ray[np.logical_and.accumulate(footprint[tuple(ray.T)])].T)] = True
    return blade & footprint


def _smaller_part(footprint: Mask, blade: Mask) -> Mask:
    """Return the second largest piece at the blade, with the blade and slivers nearest to it."""
    pieces, _ = ndi.label(footprint & ~blade)
    at_blade = np.setdiff1d(pieces[ndi.binary_dilation(blade)], [0])
    if len(at_blade) < 2:
        return np.zeros_like(blade)
    two_largest = at_blade[np.argsort(np.bincount(pieces.ravel())[at_blade], kind="stable")[-2:]]
    nearest = ndi.distance_transform_edt(
        ~np.isin(pieces, two_largest), return_distances=False, return_indices=True
    )
    is_cut = blade | np.isin(pieces, at_blade)
    return np.asarray(is_cut & (pieces[tuple(nearest)] == two_largest[0]))
