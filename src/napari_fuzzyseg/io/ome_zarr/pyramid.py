"""A multiscale OME-Zarr image that tasks fill, a whole number of chunks each."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import dask.array as da
import numpy as np
from dask.core import flatten

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window, is_lazy
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable, compute_each
from napari_fuzzyseg.engine.tiles.tiling import WORTH_A_TASK, Shape, Task, Tiles
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.ome_zarr.header import AXIS_TYPES, Header
from napari_fuzzyseg.io.ome_zarr.metadata import attributes_of
from napari_fuzzyseg.io.ome_zarr.reading import import_zarr

_VIEWABLE_SIDE = 2048  # pixels; a larger image needs levels
_OVERVIEW_SIDE = 512


def write_zarr(path: Path, image: Image) -> None:
    """Write an image with its levels. A lazy one is computed once, a tile at a time."""
    tile = Tiles.of(image, fewest_pixels=WORTH_A_TASK).shape
    pyramid, axes = Pyramid.create(path, image, tile), image.axes.replace("S", "C")
    if not is_lazy(image.data):  # without dask, so that it can be part of a worker's task
        store, _ = pyramid.store(dict.fromkeys(axes, slice(None)), None)
        store(np.asarray(image))
        return pyramid.finish(lambda tasks: [task() for (task,) in tasks])
    lengths = {"T": 1, "C": -1} | dict(zip(spatial_letters(axes), tile, strict=True))
    data = da.asarray(image.data).rechunk(tuple(lengths[letter] for letter in axes))
    blocks = zip(
        da.core.slices_from_chunks(data.chunks), flatten(data.__dask_keys__()), strict=True
    )
    stores = [pyramid.store(dict(zip(axes, box, strict=True)), key) for box, key in blocks]
    compute_each(stores, data.dask)
    return pyramid.finish()


@dataclass(frozen=True, eq=False)
class Pyramid:
    """`axes` holds the letters of the file's axes, and `shapes` the shape of each level."""

    path: Path
    axes: str
    shapes: list[Shape]

    @classmethod
    def create(cls, path: Path, image: Image, tile: Shape) -> Self:
        """Write the metadata of all the levels, and no pixel yet. No two tiles share a chunk."""
        header = image.header if isinstance(image.header, Header) else Header()
        lengths = {a: 1 for a in "TZ" if header.levels[0].get(a) == 1}
        lengths |= zip(image.axes.replace("S", "C"), image.data.shape, strict=True)
        axes = "".join(letter for letter in AXIS_TYPES if letter in lengths)
        levels = _levels(image, header)
        shapes = [tuple((lengths | level)[letter] for letter in axes) for level in levels]
        strides = np.cumprod([[1] * len(axes), *(_stride(*two) for two in pairwise(shapes))], 0)
        names = {letter: header.names.get(letter, letter.lower()) for letter in axes}
        attributes = attributes_of(image, header, names, list(strides))
        options: dict[str, Any]
        if header.version == "0.4":
            zarr_format, options = 2, {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
        else:
            zarr_format, options = 3, {"dimension_names": list(names.values())}
        group = import_zarr().create_group(path, zarr_format=zarr_format, attributes=attributes)
        chunk = (1, 1, 1, *_chunk_within(tile, image.spatial_shape))[-len(axes) :]
        for level, shape in enumerate(shapes):
            chunks, dtype = np.minimum(chunk, shape).tolist(), image.data.dtype
            group.create_array(str(level), shape=shape, chunks=chunks, dtype=dtype, **options)
        return cls(path.resolve(), axes, shapes)

    def store(self, where: Mapping[str, slice | int], values: Any) -> Task:
        """Return a task that writes to the finest level. `values` has an axis for each slice."""
        order = np.argsort([self.axes.index(a) for a in where if isinstance(where[a], slice)])
        box = tuple(where.get(letter, 0) for letter in self.axes)
        return (partial(_write, self.path / "0", box, order), values)

    def load(self, where: Mapping[str, slice | int]) -> Task:
        """Return a task that reads from the finest level, with the axes in the file's order."""
        return (partial(_read, self.path / "0", tuple(where.get(a, 0) for a in self.axes)),)

    def finish(self, compute: Any = compute_each) -> None:
        """Fill each coarser level from the one before, once the finest is whole."""
        for level, shape in enumerate(self.shapes[1:], 1):
            source, target = self.path / str(level - 1), self.path / str(level)
            stride = _stride(self.shapes[level - 1], shape)
            boxes = da.core.slices_from_chunks(
                da.core.normalize_chunks(_open(target).chunks, shape)
            )
            with progress.stage(1 - 4.0 ** (1 - level), 1 - 4.0**-level):
                compute([(partial(_shrink, source, target, box, stride),) for box in boxes])
        for leftover in self.path.rglob("*.partial"):  # zarr's, from a worker that was killed
            leftover.unlink()


def _levels(image: Image, header: Header) -> list[dict[str, int]]:
    """Return the spatial lengths of each level: those of the source, or else halved in turn."""
    finest = dict(zip(spatial_letters(image.axes), image.spatial_shape, strict=True))
    given = [{a: level.get(a, n) for a, n in finest.items()} for level in header.levels]
    if len(given) > 1 and given[0] == finest:
        return given
    shapes, spacing = [np.array(image.spatial_shape)], np.array(image.spacing)
    while shapes[0].max() > _VIEWABLE_SIDE and shapes[-1].max() > _OVERVIEW_SIDE:
        # A coarse axis waits for the others to catch up.
        stride = np.where(spacing < 2 * spacing[shapes[-1] > 1].min(), 2, 1)
        shapes.append(-(-shapes[-1] // stride))
        spacing = spacing * stride
    return [dict(zip(finest, shape.tolist(), strict=True)) for shape in shapes]


def _stride(shape: Shape, coarser: Shape) -> Array:
    """Return the ratios of two levels' lengths, whole if rounding a length explains the rest."""
    ratios = np.divide(shape, coarser)
    whole = np.rint(ratios).clip(1)
    return np.where(np.abs(shape / whole - coarser) < 1, whole, ratios)


def _chunk_within(tile: Shape, full: Shape) -> Shape:
    """Return a chunk shape that viewers read quickly, and that no two tiles share."""
    chunk = list(tile)
    while math.prod(chunk) > WORTH_A_TASK:
        halvable = [a for a, n in enumerate(chunk) if n % 2 == 0 or tile[a] >= full[a]]
        axis = max(halvable, key=chunk.__getitem__, default=None)
        if axis is None or chunk[axis] == 1:
            break
        chunk[axis] = -(-chunk[axis] // 2)
    return tuple(chunk)


def _open(path: Path) -> Any:
    # Opened anew by each task, so that a worker which cannot see it does not write elsewhere.
    check_reachable(path)
    return import_zarr().open_array(path, mode="r+")


def _read(path: Path, box: tuple[Any, ...]) -> Array:
    return _open(path)[box]


def _write(path: Path, box: tuple[Any, ...], order: Array, values: Array) -> None:
    """Zeros need no file. zarr's own test for them takes longer than compressing does."""
    level = _open(path).with_config({"write_empty_chunks": True})
    if values.any():
        level[box] = np.transpose(values, order)


def _shrink(source: Path, target: Path, box: Window, stride: Array) -> None:
    """Subsample by nearest neighbour, which invents no label."""
    picks = [(np.arange(p.start, p.stop) * n).astype(int) for p, n in zip(box, stride, strict=True)]
    values = _open(source)[tuple(slice(at[0], at[-1] + 1) for at in picks)]
    for axis, at in enumerate(picks):
        values = values.take(at - at[0], axis)
    _write(target, box, np.arange(values.ndim), values)
