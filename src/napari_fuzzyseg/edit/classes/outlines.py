"""Fill the holes of a class, and smooth its outline."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes.region import Region, holes_in
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.kernels import filters

_SIGMA = 2.0  # in units of the finest pixel


def fill_holes(canvas: Canvas, click: Array, whole_class: bool, depth_axis: int | None) -> Change:
    """Fill what a region encloses, in the clicked slice too if there is a `depth_axis`."""
    region = Region.at(canvas, click, whole_class=whole_class)
    holes = region.holes.copy()
    if depth_axis is not None and holes.ndim == 3:
        plane = (*[slice(None)] * depth_axis, (click - corner(region.window))[depth_axis])
        holes[plane] |= holes_in(region.inside[plane])
    filled = holes & region.yielding() & (region.labels != region.number)
    if not filled.any():
        but = ", other than of further classes, which are left alone" * bool(holes.any())
        raise InputError(f"Class {region.number} has no holes here{but}.")
    return canvas.change(region.window, filled, region.number)


def smooth(canvas: Canvas, click: Array, whole_class: bool) -> Change:
    """Move a region's outline to where its Gaussian blur is a half."""
    region = Region.at(canvas, click, whole_class=whole_class, margin=3 * _SIGMA)
    inside, usable = region.inside, region.usable
    steps = np.where(_are_painted_across(inside), np.inf, canvas.steps).tolist()
    counted = None if usable.all() else usable  # the edge of the mask is no outline
    smoothed = filters.masked_gaussian(inside.astype(np.float32), _SIGMA, steps, counted) > 0.5
    if not (smoothed & inside).any():
        raise InputError(f"This part of class {region.number} is too thin to survive smoothing.")
    lost = inside & ~smoothed
    moved = lost | (smoothed & region.yielding() & (region.labels != region.number))
    if not moved.any():
        raise InputError(f"The outline of class {region.number} is smooth here already.")
    numbers = np.full(np.count_nonzero(moved), region.number, region.labels.dtype)
    if lost.any():
        numbers[lost[moved]] = region.heirs(lost)
    return canvas.change(region.window, moved, numbers)


def _are_painted_across(inside: Mask) -> list[bool]:
    """Tell for each axis whether a volume is painted on single slices along it."""
    if inside.ndim == 2:
        return [False, False]
    painted = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return [1 not in np.diff(slices) for slices in painted]
