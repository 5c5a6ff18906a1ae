"""Finds the places that belong to no seed: the background, and cells whose nucleus is unseen."""

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels.filters import distance_inside
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.methods.watershed.cells.terrain import Terrain
from napari_fuzzyseg.methods.watershed.objects.measuring import find_contacts

# In radii of a seed.
DEEPEST = 3.0
_SHORTEST_WALL = 1.0
_SHALLOWEST = 0.3
_CELL_SIZED = 1.0

_NECK = 0.7  # of a basin's depth; a narrower way into it is a gap in a wall
_MOST_HOPS = 12


def unowned(terrain: Terrain, ground: Mask, radius: float) -> Mask:
    """Return the parts of the ground that walls, with or without gaps, part from every seed."""
    picture, seeds = terrain.walls, terrain.seeds
    walls = _long((picture.grey > 1) & ~seeds.inside, terrain, radius)
    free = ground & ~walls
    depth = distance_inside(free, DEEPEST * radius, picture.spacing)
    basins, count = watershed(picture.grey * walls - depth, ground, picture.spacing, diagonal=True)
    peaks = _highest(basins.ravel(), depth.ravel(), count)
    # A seed may overlap its cell's wall, so only the basin of its deepest pixel is its own.
    labels, depths = seeds.labels[seeds.inside], depth[seeds.inside]
    is_deepest = depths == _highest(labels, depths, len(seeds.numbers))[labels]
    access = np.zeros(count + 1, np.float32)
    access[basins[seeds.inside][is_deepest]] = np.inf
    contacts = find_contacts(basins)
    necks = depth.take(contacts).min(axis=0)
    ends, necks = basins.take(contacts[:, necks > 0]), np.tile(necks[necks > 0], 2)
    for _ in range(_MOST_HOPS):
        np.maximum.at(access, ends.ravel(), np.minimum(access[ends[::-1].ravel()], necks))
    is_apart = (access < _NECK * peaks) & (peaks >= _SHALLOWEST * radius)
    if not terrain.is_walled:
        may_be_cell = peaks >= _CELL_SIZED * radius
        for face in picture.faces():
            may_be_cell[basins[face]] = True
        is_apart &= may_be_cell
    return is_apart.take(basins) & ~seeds.inside


def _long(walls: Mask, terrain: Terrain, radius: float) -> Mask:
    """Leave out the specks."""
    pieces, _ = scipy.ndimage.label(walls, np.ones((3,) * walls.ndim))
    least = terrain.walls.ball_volume(_SHORTEST_WALL * radius) * terrain.wall_width / (3 * radius)
    return walls & (np.bincount(pieces[walls], minlength=1) >= least).take(pieces)


def _highest(groups: Array, values: Array, count: int) -> Array:
    highest = np.zeros(count + 1, np.float32)
    np.maximum.at(highest, groups, values)
    return highest
