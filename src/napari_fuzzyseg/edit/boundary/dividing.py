"""Divides a shape along the best plane, which a watershed bends into a seam nearby."""

import numpy as np
from scipy import ndimage as ndi
from skimage.segmentation import watershed

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.boundary.clump import Clump
from napari_fuzzyseg.edit.boundary.planes import best_plane
from napari_fuzzyseg.edit.coarse import CoarseGrid

BAND = 0.3  # how far the boundary may leave the plane
STRAIGHTNESS = 6
_MOST_NODES = 2500


def divide(inside: Mask, values: Array, clicks: Array, steps: Array) -> Mask:
    """Return the part of a connected shape that belongs to the second of two clicks."""
    grid = CoarseGrid.of(inside.shape, steps, inside.sum() / _MOST_NODES)
    first, second = (grid.nearest(click) for click in clicks)
    if first == second:
        side = (grid.pixels - clicks.mean(axis=0)) @ ((clicks[1] - clicks[0]) * steps**2)
    else:
        coarse = grid.take(inside)
        coarse[first] = coarse[second] = True
        parts = _parts(Clump.of(coarse, grid.take(values), grid.steps), first, second)
        side = np.subtract(*(ndi.distance_transform_edt(parts != n, grid.steps) for n in (1, 2)))
    part = inside & (grid.spread(side) > 0)
    part[tuple(clicks.T)] = False, True
    return part


def _parts(clump: Clump, *clicks: tuple[int, ...]) -> Array:
    """Return 1 and 2 for the parts at the two clicks."""
    points = np.array([clump.points[click] for click in clicks])
    plane = best_plane(clump, points)
    side = clump.points @ plane.normal - plane.level
    markers = np.zeros(side.shape, np.int32)
    for number, sign, click in zip((1, 2), (-1, 1), clicks, strict=True):
        # What the plane cuts off elsewhere, as from a bent shape, is left to the flood.
        pieces, _ = ndi.label(clump.inside & (sign * side > 0))
        core = (pieces == pieces[click]) & (sign * side >= min(BAND, sign * side[click] - 1e-9))
        markers[core] = number
    relief = plane.seam * clump.valleys - STRAIGHTNESS * np.abs(side)
    return np.asarray(watershed(relief, markers, mask=clump.inside))
