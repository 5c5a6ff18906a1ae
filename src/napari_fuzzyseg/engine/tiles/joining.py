"""Joins the objects or basins of neighbouring tiles, and numbers them as in memory.

Each tile is labelled one pixel further than it reaches along every axis. Two ids that cover the
same pixel there are one object. Objects are numbered by their first pixel, frame after frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import imagecodecs
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.tiles.tiling import Place, Shape

ID_DTYPE = np.dtype(np.uint32)
_NOWHERE = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Seams:
    """What joining needs of a tile: where each id starts, and both faces along each axis."""

    firsts: Array
    near_faces: list[Array]
    far_faces: list[Array]

    @classmethod
    def of(cls, ids: Array, window: Window, full_shape: Shape) -> Self:
        """Take them from the ids of a tile's window and of the pixel beyond it."""
        own = ids[tuple(slice(part.stop - part.start) for part in window)]
        firsts = first_pixels(own, [part.start for part in window], full_shape, int(ids.max()))
        axes = range(ids.ndim)
        return cls(firsts, [ids.take(0, a) for a in axes], [ids.take(-1, a) for a in axes])


def first_pixels(ids: Array, origin: Sequence[int], full_shape: Shape, largest: int) -> Array:
    """Return the raster position in the whole frame at which each id up to `largest` starts."""
    flat = ids.ravel()
    run_starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    present, first_runs = np.unique(flat[run_starts], return_index=True)
    local = np.unravel_index(run_starts[first_runs], ids.shape)
    firsts = np.full(largest + 1, _NOWHERE)
    firsts[present] = np.ravel_multi_index(tuple(map(np.add, local, origin)), full_shape)
    firsts[0] = _NOWHERE
    return firsts


def positional_ids(ids: Array, origin: Sequence[int], full_shape: Shape) -> Array:
    """Name objects after where they start, on which all tiles that see a whole object agree."""
    firsts = first_pixels(ids, origin, full_shape, int(ids.max()))
    names = (firsts % np.iinfo(ID_DTYPE).max + 1).astype(ID_DTYPE)
    names[0] = 0
    return names[ids]


def join(
    places: Sequence[Place], full_shape: Shape, unanimous: bool, *seams: Seams
) -> dict[Place, Array]:
    """Return, for each tile, the final number of each of its ids.

    If `unanimous`, an object that any tile has dropped is dropped from all. That carries the news
    that a long object touches the image's border to the tiles which cannot see the border.
    """
    offsets = np.cumsum([0, *(len(tile.firsts) for tile in seams)])
    pairs = _same_objects(places, seams, offsets)
    is_background = np.isin(pairs, offsets)
    disputed, pairs = pairs[is_background[::-1]], pairs[:, ~is_background.any(axis=0)]
    links = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (offsets[-1],) * 2)
    n_objects, objects = connected_components(links, directed=False)
    starts = np.full(n_objects, _NOWHERE)
    for place, tile, offset in zip(places, seams, offsets, strict=False):
        present = np.flatnonzero(tile.firsts != _NOWHERE)
        earlier_frames = place[0] * math.prod(full_shape)
        np.minimum.at(starts, objects[offset + present], tile.firsts[present] + earlier_frames)
    if unanimous:
        starts[objects[disputed]] = _NOWHERE
    numbers = np.empty(n_objects, ID_DTYPE)
    numbers[starts.argsort()] = np.arange(1, n_objects + 1)
    numbers[starts == _NOWHERE] = 0
    return dict(zip(places, np.split(numbers[objects], offsets[1:-1]), strict=True))


def _same_objects(places: Sequence[Place], seams: Sequence[Seams], offsets: Array) -> Array:
    """Return the ids that share a pixel as (2, pair), with the tiles' ids counted end to end."""
    index_of = {place: index for index, place in enumerate(places)}
    pairs = [np.empty((2, 0), np.int64)]
    for index, (place, tile) in enumerate(zip(places, seams, strict=True)):
        for axis, far in enumerate(tile.far_faces):
            beyond = index_of.get((*place[: axis + 1], place[axis + 1] + 1, *place[axis + 2 :]))
            if beyond is not None:
                near, base = seams[beyond].near_faces[axis], len(seams[beyond].firsts)
                codes = np.unique(far.astype(np.int64) * base + near.astype(np.int64))
                pairs.append(np.array(np.divmod(codes, base)) + offsets[[index, beyond], None])
    return np.hstack(pairs)


def pack(ids: Array) -> bytes:
    """Compress a tile's ids, which have to wait until every other tile is labelled."""
    return bytes(imagecodecs.zstd_encode(imagecodecs.numpy_encode(ids), level=1))


def renumber(packed: bytes, numbers: Array) -> Array:
    """Return a packed tile with its final numbers."""
    return numbers[imagecodecs.numpy_decode(imagecodecs.zstd_decode(packed))]
