"""Remembers the tiles of lazy labels, so that the worker can prepare the first view."""

import math
from itertools import product
from typing import Any

import dask.array as da
import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.tiles.scheduler import unique_name
from napari_fuzzyseg.kernels.threads import parallel_map

_MOST_BYTES = 1 << 28


class TileMemory:
    """`array` equals the given one. napari waits on its GUI thread for any tile not yet known."""

    def __init__(self, lazy: Any) -> None:
        self._lazy = lazy
        self._capacity = max(1, _MOST_BYTES // (math.prod(lazy.chunksize) * lazy.dtype.itemsize))
        self._tiles: dict[tuple[int, ...], Array] = {}

    def array(self) -> Any:
        lazy = self._lazy
        meta = np.empty((0,) * lazy.ndim, lazy.dtype)
        return da.map_blocks(self._tile, chunks=lazy.chunks, meta=meta, name=unique_name("tile"))

    def prepare(self, window: Window) -> None:
        """Compute the tiles under a window."""
        per_axis = []
        for lengths, part in zip(self._lazy.chunks, window, strict=True):
            first, last = np.searchsorted(np.cumsum(lengths), [part.start, part.stop - 1], "right")
            per_axis.append(range(first, last + 1))
        parallel_map(self._tile, list(product(*per_axis))[: self._capacity])

    def _tile(self, block_id: tuple[int, ...]) -> Array:
        if (tile := self._tiles.get(block_id)) is None:
            tile = self._tiles[block_id] = self._lazy.blocks[block_id].compute(scheduler="sync")
            for oldest in list(self._tiles)[: -self._capacity]:
                self._tiles.pop(oldest, None)
        return tile
