"""A layer as an `Image`, noted on the GUI thread and read in the worker."""

from dataclasses import dataclass, replace
from typing import Any, Self

import dask.array as da
import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Placeholder
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform, transposed


@dataclass(frozen=True, eq=False)
class LayerImage:
    """One level of a layer. `array` is the layer's own, and `axes` names its axes.

    `level` is None unless the layer is multiscale. `is_from_file` also holds where nothing is
    known of the file.
    """

    name: str
    array: Any
    axes: str
    transform: LayerTransform
    level: int | None = None
    is_from_file: bool = False

    @classmethod
    def of(cls, layer: Layer, axes: str, level: int = 0) -> Self:
        array = levels_of(layer)[level]
        transform = LayerTransform.of(layer)
        transform = transform.coarsened(layer.downsample_factors[level][: layer.ndim])
        transform = transform.named(axes, array.shape)
        is_from_file = bool(transform.grid or layer.source.path)
        return cls(
            layer.name, array, axes, transform, level if layer.multiscale else None, is_from_file
        )

    @property
    def moves(self) -> list[int]:
        """The transposition from the layer's array to the image's."""
        return self.transform.moves(self.axes)

    @property
    def layout(self) -> Image:
        """The image without its pixels."""
        shape = tuple(self.array.shape[axis] for axis in self.moves)
        return self.transform.layout(Placeholder(shape, np.dtype(self.array.dtype)), self.axes)

    def in_order_of(self, other: "LayerImage") -> Self:
        """Return it turned like another layer, as an array that was made in napari is."""
        return replace(self, transform=replace(self.transform, order=other.transform.order))

    def data(self) -> Any:
        """Return the image's pixels as a NumPy or dask array. None is read."""
        array = self.array if isinstance(self.array, np.ndarray) else as_dask(self.array)
        return transposed(array, self.moves)


def levels_of(layer: Layer) -> list[Any]:
    """Return a layer's arrays from the finest to the coarsest, unread."""
    return list(layer.data) if layer.multiscale else [layer.data]


def as_dask(array: Any) -> da.Array:
    """Wrap any array without reading it."""
    return array if isinstance(array, da.Array) else da.from_array(array, name=False)
