"""Cuts an image into equal tiles, and reads windows of it inside dask tasks."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from operator import getitem
from typing import Any, Self, TypeVar

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.highlevelgraph import HighLevelGraph
from dask.utils import cached_cumsum

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Sliceable, Window, is_lazy
from napari_fuzzyseg.engine.tiles.scheduler import compute, unique_name
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image

R = TypeVar("R")
Shape = tuple[int, ...]
Place = tuple[int, ...]
"""A tile's frame, then its position in the grid along each spatial axis."""
Task = tuple[Any, ...]

WORTH_A_TASK = 1 << 20  # pixels
_MOST_PIXELS = 1 << 22  # in a tile: its memberships are the bulk of a thread's memory
_LARGEST_IMAGE = 250 * 10**9  # pixels
_FEW_TILES = 256  # up to this many, small chunks cost too little to be worth merging


@dataclass(frozen=True, eq=False)
class Tiles:
    """A regular grid over each frame of an image."""

    image: Image
    shape: Shape

    @classmethod
    def of(cls, image: Image, narrowest: Shape | None = None, fewest_pixels: int = 0) -> Self:
        """Follow the image's own chunks, merging small ones and splitting large ones.

        No tile is narrower than `narrowest`, and if memory allows it is twice as wide.
        """
        full = np.array(image.spatial_shape)
        floor = np.minimum(narrowest or 1, full).clip(1)
        tile = np.minimum(_spatial_chunks(image), full)
        wanted = np.where(floor > 1, 2 * floor, 1)
        tile = np.minimum(tile * -(-wanted // tile), full)
        fewest_pixels = fewest_pixels or pixels_per_task(image.spatial_shape)
        while tile.prod() < fewest_pixels and (tile < full).any():
            axis = np.where(tile < full, tile, np.inf).argmin()
            tile[axis] = min(2 * tile[axis], full[axis])
        while tile.prod() > _MOST_PIXELS and (tile >= 2 * floor).any():
            axis = np.where(tile >= 2 * floor, tile, 0).argmax()
            tile[axis] = -(-tile[axis] // 2)
        return cls(image, tuple(tile.tolist()))

    @cached_property
    def chunks(self) -> tuple[Shape, ...]:
        """The tiles' lengths along each spatial axis."""
        return da.core.normalize_chunks(self.shape, self.image.spatial_shape)

    @cached_property
    def places(self) -> list[Place]:
        """All the tiles, in raster order."""
        return list(np.ndindex(self.image.n_frames, *map(len, self.chunks)))

    def window(self, place: Place) -> Window:
        """Return the part of its frame that a tile covers."""
        return tuple(
            slice(index * length, min((index + 1) * length, end))
            for index, length, end in zip(
                place[1:], self.shape, self.image.spatial_shape, strict=True
            )
        )

    def graph(self, name: str, tasks: dict[Any, Task]) -> HighLevelGraph:
        """Return the graph of tasks that hold those of `read`."""
        inputs: list[Any] = [
            array for array in self._arrays.values() if isinstance(array, da.Array)
        ]
        return HighLevelGraph.from_collections(name, tasks, inputs)

    def read(self, index: int, window: Window) -> Task:
        """Return a task that gives a window of a frame as a `Frame`."""
        image = self.image
        box = image.label_key(slice(index, index + 1), window)
        data, *overlays = self._arrays.values()
        data_box = box
        if (axis := image.channel_axis) is not None:
            data_box = (*box[:axis], slice(0, data.shape[axis]), *box[axis:])
        parts = [
            _read_box(each, box if len(each.shape) == len(box) else window) for each in overlays
        ]
        build = partial(_as_frame, self._layout, list(self._arrays), window, image.spatial_shape)
        return (build, _read_box(data, data_box), *parts)

    def map(self, function: Callable[[Frame], R], windows: Sequence[tuple[int, Window]]) -> list[R]:
        """Return `function` of windows, each given with its frame's index, a few at a time."""
        if not windows or not any(map(is_lazy, self._arrays.values())):
            return progress.staged_map(lambda at: function(self.image.frame(*at)), windows)
        name = unique_name("window")
        tasks = {(name, n): (function, self.read(*at)) for n, at in enumerate(windows)}
        return compute(self.graph(name, tasks), list(tasks))

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        arrays = {"data": self.image.data, **self.image.overlays}
        return {name: da.asarray(a) if is_dask_collection(a) else a for name, a in arrays.items()}

    @cached_property
    def _layout(self) -> dict[str, Any]:
        """All that a task needs to know of the image but its arrays."""
        return {name: getattr(self.image, name) for name in ("axes", "spacing", "channel_names")}


def pixels_per_task(shape: Shape) -> int:
    """Return the size up to which the chunks of an array are worth merging."""
    return min(math.prod(shape) // _FEW_TILES, WORTH_A_TASK)


def check_extent(shape: Shape) -> None:
    """Refuse labels of unknown shape, or with so many tiles that their graph would fill memory."""
    if any(map(math.isnan, shape)):
        raise InputError("The dask array's shape is unknown. Call its compute_chunk_sizes() first.")
    if math.prod(shape) > _LARGEST_IMAGE:
        raise InputError(
            f"The image declares {' × '.join(map(str, shape))} pixels, and {_LARGEST_IMAGE:,} is "
            "the most. If that size is right, segment it in parts or at a coarser level."
        )


def _spatial_chunks(image: Image) -> list[int]:
    chunks = getattr(image.data, "chunks", None) or image.data.shape
    others = (image.channel_axis, image.frame_axis)
    return [int(np.max(lengths)) for axis, lengths in enumerate(chunks) if axis not in others]


def _as_frame(
    layout: dict[str, Any], names: list[str], window: Window, full_shape: Shape, *arrays: Any
) -> Frame:
    frame = Image(**layout, **dict(zip(names, arrays, strict=True))).frame()
    return replace(frame, origin=tuple(part.start for part in window), full_shape=full_shape)


def _read_box(array: Sliceable, box: Window) -> Task:
    """Return a task that reads a box. A dask array's chunks join the graph, to be read once."""
    if isinstance(array, np.ndarray):
        return (partial(np.asanyarray, array[box]),)  # a cluster is sent this part only
    if not isinstance(array, da.Array):
        return (partial(getitem, array, box),)
    per_axis = [_overlaps(lengths, part) for lengths, part in zip(array.chunks, box, strict=True)]
    blocks, sources, targets = zip(
        *(zip(*overlap, strict=True) for overlap in product(*per_axis)), strict=True
    )
    return (partial(_assemble, sources, targets), *((array.name, *block) for block in blocks))


def _overlaps(lengths: Shape, part: slice) -> list[tuple[int, slice, slice]]:
    """Return the chunks that meet `part`, each with what they share, seen from both."""
    edges = cached_cumsum(lengths, initial_zero=True)
    overlaps = []
    for index in range(bisect_right(edges, part.start) - 1, bisect_left(edges, part.stop)):
        start, stop = max(edges[index], part.start), min(edges[index + 1], part.stop)
        source = slice(start - edges[index], stop - edges[index])
        overlaps.append((index, source, slice(start - part.start, stop - part.start)))
    return overlaps


def _assemble(sources: Sequence[Window], targets: Sequence[Window], *blocks: Array) -> Array:
    if len(blocks) == 1:
        return blocks[0][sources[0]]
    empty: Any = np.ma.empty if any(map(np.ma.isMaskedArray, blocks)) else np.empty
    box = empty([part.stop for part in targets[-1]], blocks[0].dtype)
    for block, source, target in zip(blocks, sources, targets, strict=True):
        box[target] = block[source]
    return box
