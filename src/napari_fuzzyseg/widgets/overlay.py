"""A mask or scribbles, fitted to the grid of the image's labels."""

import math
from dataclasses import dataclass
from typing import Any, Self

import dask.array as da
import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array

_MOST_RESIZED_AT_ONCE = 1 << 26  # pixels


@dataclass(frozen=True, eq=False)
class Overlay:
    """A Labels layer's array, from `level` if the layer is multiscale.

    `channel_axis` is an axis that the image's channels gave it, along which any painting counts.
    `resized` is the shape to sample it to, if it covers the image at another resolution.
    """

    name: str
    data: Any
    level: int | None = None
    channel_axis: int | None = None
    resized: tuple[int, ...] | None = None

    @classmethod
    def of(
        cls, layer: Layer, image: Layer, channel_axis: int | None, shape: tuple[int, ...]
    ) -> Self:
        """Note a layer that lies on an image, whose labels have this shape."""
        axis = channel_axis if layer.ndim == image.ndim else None
        levels = list(layer.data) if layer.multiscale else [layer.data]
        shapes = [tuple(n for at, n in enumerate(each.shape) if at != axis) for each in levels]
        level = shapes.index(shape) if shape in shapes else 0
        resize = shape not in shapes and len(shapes[0]) == len(shape) and _covers(layer, image)
        return cls(
            layer.name,
            levels[level],
            level if layer.multiscale else None,
            axis,
            shape if resize else None,
        )

    def array(self, *, copy: bool = False) -> Any:
        """Return a NumPy or dask array. With `copy`, later painting does not reach it."""
        data = self.unresized()
        if copy and data is self.data:
            data = data.copy()
        return data if self.resized is None else resized(data, self.resized)

    def unresized(self) -> Any:
        data = self.data if isinstance(self.data, np.ndarray) else da.asarray(self.data)
        return data if self.channel_axis is None else data.max(axis=self.channel_axis)


def resized(array: Any, shape: tuple[int, ...]) -> Any:
    """Sample an array at the centres of another grid's pixels; lazily if either is large."""
    old_and_new = zip(array.shape, shape, strict=True)
    picks = [(2 * np.arange(new) + 1) * old // (2 * new) for old, new in old_and_new]
    if isinstance(array, np.ndarray) and math.prod(shape) <= _MOST_RESIZED_AT_ONCE:
        return _picked(array, picks)

    def block(block_info: Any) -> Array:
        spans = block_info[None]["array-location"]
        return _picked(array, [each[a:b] for each, (a, b) in zip(picks, spans, strict=True)])

    chunks = da.core.normalize_chunks("auto", shape, limit=1 << 22, dtype=array.dtype)
    return da.map_blocks(block, chunks=chunks, meta=np.empty((), array.dtype), dtype=array.dtype)


def _picked(array: Any, picks: list[Array]) -> Array:
    box = np.asarray(array[tuple(slice(each[0], each[-1] + 1) for each in picks)])
    for axis, each in reversed(list(enumerate(picks))):
        box = box.take(each - each[0], axis)
    return box


def _covers(layer: Layer, image: Layer) -> bool:
    """Tell whether two layers span the same part of the world, give or take a pixel."""
    ndim = min(layer.ndim, image.ndim)
    slack = np.maximum(layer.extent.step[-ndim:], image.extent.step[-ndim:])
    offsets = layer.extent.world[:, -ndim:] - image.extent.world[:, -ndim:]
    return bool((np.abs(offsets) < slack).all())
