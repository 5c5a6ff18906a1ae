"""Grows the seeds over a terrain, or by a distance."""

import numpy as np
import scipy

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.growth import MOST_COST, geodesic_voronoi
from napari_fuzzyseg.methods.watershed.cells.compartments import unowned
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.cells.terrain import Terrain
from napari_fuzzyseg.methods.watershed.objects.measuring import find_edges
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_CROSSING = 4.0  # radii of open ground that cost as much as to cross a sure wall
_FAR_SHARE, _OPEN_SHARE = 0.3, 0.35  # of a leaking cell's area, and of its outline
_LARGEST_HOLE = 4.0  # seeds


def grow_by_distance(frame: Frame, seeds: Seeds, distance: float) -> Array:
    """Give each pixel within a distance to the nearest seed."""
    spacing = np.divide(frame.spacing, min(frame.spacing))
    gaps, nearest = scipy.ndimage.distance_transform_edt(
        ~seeds.inside, spacing, return_indices=True
    )
    return seeds.labels[tuple(nearest)] * (gaps <= distance)


def grow(
    terrain: Terrain, strokes: Array | None, radius: float, reach: float, usual: float | None
) -> Array:
    """Return the cells at the grid's points. One that nothing stops is cut back to `usual`.

    Strokes on the background compete with the seeds.
    """
    picture, seeds = terrain.walls, terrain.seeds
    ground = np.ones(picture.shape, bool) if terrain.cover is None else terrain.cover > 0
    if picture.valid is not None:
        ground &= picture.valid
    ground |= seeds.inside
    steepness = np.float32(_CROSSING * radius / terrain.wall_width)
    doubted = picture.grey * np.minimum(picture.grey, 1) ** 2  # so that noise costs next to nothing
    costs = np.minimum(1 + steepness * doubted, MOST_COST)
    costs[~ground | unowned(terrain, ground, radius)] = np.inf
    progress.report()
    starts, nobody = seeds.labels, len(seeds.numbers)
    if strokes is not None:
        is_struck = (terrain.grid.sample(strokes) > 0) & (costs < np.inf) & ~seeds.inside
        starts = np.where(is_struck, nobody, starts)
    labels, lengths = geodesic_voronoi(starts, costs, picture.spacing, reach)
    labels[labels == nobody] = 0
    if usual is not None and terrain.is_walled:
        leaks = _leaking(labels, lengths > usual, picture)
        if leaks.any():
            labels[leaks.take(labels) & ~seeds.within(picture, usual)] = 0
    return labels


def on_pixels(labels: Array, terrain: Terrain, radius: float) -> Array:
    """Fill the holes of cells at the grid's points, and bring them to the frame's pixels."""
    grid, picture = terrain.grid, terrain.walls
    filled = _without_holes(labels, picture, _LARGEST_HOLE * picture.ball_volume(radius))
    if not grid.is_coarse:
        return filled
    side: Floats = (filled > 0) - np.float32(0.5)
    if terrain.cover is not None:  # it places the edge between the points
        side = np.where((filled > 0) == (terrain.cover > 0), terrain.cover, side * 1e-3)
    return grid.enlarge_labels(filled, grid.enlarge(side) > 0)


def _leaking(labels: Array, is_far: Mask, walls: Picture) -> Mask:
    """Tell which cells reach unusually far, and have no wall along much of their outline."""
    areas = np.bincount(labels.ravel())
    outline, contacts = find_edges(labels, walls.valid)
    pairs = np.hstack([outline, contacts, contacts[::-1]])
    owners, is_open = labels.take(pairs[0]), walls.grey.take(pairs).max(axis=0) < 1
    lengths, open_lengths, far_areas = (
        np.bincount(each, minlength=len(areas))
        for each in (owners, owners[is_open], labels[is_far])
    )
    return (far_areas > _FAR_SHARE * areas) & (open_lengths >= _OPEN_SHARE * lengths)


def _without_holes(labels: Array, picture: Picture, largest: float) -> Array:
    """Give a cell the small patches that it alone surrounds."""
    patches, count = scipy.ndimage.label(labels == 0)
    (inner, outer), _ = find_edges(patches, None)
    holes, around = patches.take(inner), labels.take(outer)
    owners = np.zeros(count + 1, labels.dtype)
    owners[holes] = around
    owners[holes[owners[holes] != around]] = 0
    owners[np.bincount(patches.ravel()) > largest] = 0
    for face in picture.faces():
        owners[patches[face]] = 0
    return labels + owners.take(patches) if owners.any() else labels
