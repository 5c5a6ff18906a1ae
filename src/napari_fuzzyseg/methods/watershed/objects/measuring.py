"""Measures basins and their edges. Pairs of pixels are flat indices of shape (2, pair)."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.objects import N_TOTALS, add_basin_totals
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions
from napari_fuzzyseg.methods.watershed.objects.picture import Picture


def measure_regions(
    basins: Array, count: int, distance: Floats, height: Floats, detail: Floats, picture: Picture
) -> Regions:
    """Measure basins 1..count. Row 0 describes one dummy pixel, so that nothing divides by 0."""
    totals, radii = np.zeros((count + 1, N_TOTALS)), np.zeros(count + 1)
    totals[0, [0, 10]] = 1
    shape, corner = (1, *basins.shape)[-3:], np.array((0, *picture.origin)[-3:], float)
    volumes: list[Array] = [image.reshape(shape) for image in (basins, distance, height, detail)]
    labels, distance, height, detail = volumes
    add_basin_totals(labels, distance, height, detail, corner, totals, radii)
    return Regions(totals, radii, picture.n_dimensions)


def find_edges(basins: Array, valid: Mask | None) -> tuple[Array, Array]:
    """Return the pixel pairs from a basin to the valid background, and those between basins."""
    pairs = _unlike_neighbors(basins)
    first_in, second_in = basins.take(pairs) > 0
    # `compress` is several times faster than indexing the second axis by a mask.
    outline = np.hstack([pairs.compress(~second_in, 1), pairs.compress(~first_in, 1)[::-1]])
    if valid is not None:
        outline = outline.compress(valid.take(outline[1]), 1)
    return outline, pairs.compress(first_in & second_in, 1)


def find_contacts(basins: Array) -> Array:
    """Return the pixel pairs between basins."""
    return _unlike_neighbors(basins, among=basins > 0)


def measure_contacts(
    basins: Array, contacts: Array, distance: Floats, detail: Floats, cover: Floats, pixel: float
) -> Boundaries:
    """Describe each pair of pixels as a boundary. `pixel` is the finest spacing."""
    first, second = basins.take(contacts)
    depths = distance.take(contacts).astype(float)
    nearer, further = np.minimum(*depths), np.maximum(*depths)
    ends = (nearer < 1.2 * pixel).astype(float)
    groove, covered = -detail.take(contacts).min(axis=0), cover.take(contacts).mean(axis=0)
    return Boundaries(first, second, further, np.ones(len(ends)), groove, ends, ends * covered)


def _unlike_neighbors(labels: Array, among: Mask | None = None) -> Array:
    flat = labels.reshape(-1)

    def along(axis: int) -> Array:
        stride = math.prod(labels.shape[axis + 1 :])
        unlike = np.empty(labels.shape, bool)
        np.not_equal(flat[:-stride], flat[stride:], out=unlike.reshape(-1)[:-stride])
        if among is not None:
            unlike &= among
            unlike.reshape(-1)[:-stride] &= among.reshape(-1)[stride:]
        np.moveaxis(unlike, axis, 0)[-1] = False
        first = np.flatnonzero(unlike)
        return np.stack([first, first + stride])

    return np.concatenate(parallel_map(along, range(labels.ndim)), axis=1)
