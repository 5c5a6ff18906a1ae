"""What the user picked to segment, noted on the GUI thread and read in the worker."""

from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array, is_lazy, label_dtype
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.overlay import Overlay


def levels_of(layer: Layer) -> list[Any]:
    """Return a layer's arrays from the finest to the coarsest, unread."""
    return list(layer.data) if layer.multiscale else [layer.data]


def is_lazy_layer(layer: Layer) -> bool:
    """Tell whether a layer is meant to be read a piece at a time."""
    return layer.multiscale or not isinstance(layer.data, np.ndarray)


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen layers and their arrays. Making one reads no pixel.

    `layout` is the image that they make, without its pixels. Several `arrays` are its channels,
    stacked along a last axis. With `only_label`, the image is where a Labels layer holds that
    label, or any label if it is 0. `markers` are rows of pixel coordinates, one per object, which
    stand in for scribbles.
    """

    layers: tuple[Layer, ...]
    names: tuple[str, ...]
    arrays: tuple[Any, ...]
    level: int
    layout: Image
    mask: Overlay | None = None
    scribbles: Overlay | None = None
    only_label: int | None = None
    markers: Array | None = None

    @property
    def layer(self) -> Layer:
        return self.layers[0]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def transform(self) -> LayerTransform:
        """What puts a layer of results in the image's place."""
        return self.layout.header

    @property
    def is_lazy(self) -> bool:
        """Whether the pixels are not in memory."""
        return not all(isinstance(array, np.ndarray) for array in self.arrays)

    def data(self) -> Any:
        """Return the image as one NumPy, dask or zarr array. Call it in the worker."""
        if len(self.arrays) == 1 and self.only_label is None and is_lazy(self.arrays[0]):
            return self.arrays[0]
        arrays = [as_dask(array) for array in self.arrays] if self.is_lazy else self.arrays
        if self.only_label is not None:
            return arrays[0] == self.only_label if self.only_label else arrays[0] != 0
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)

    def image(self, *, copy: bool = True) -> Image:
        """Return the checked image, with its own mask and scribbles. Call it in the worker."""
        overlays = {"mask": self.mask, "scribbles": self.scribbles}
        arrays = {name: overlay.array(copy=copy) for name, overlay in overlays.items() if overlay}
        if self.markers is not None:
            arrays["scribbles"] = numbered_pixels(self.markers, self.layout.label_shape)
        return Image.of(self.layout.replace(data=self.data()), **arrays)


def as_dask(array: Any) -> da.Array:
    """Wrap any array without reading it."""
    return array if isinstance(array, da.Array) else da.from_array(array, name=False)


def numbered_pixels(coordinates: Array, shape: tuple[int, ...]) -> Array:
    """Return labels that are 0 but for the given pixels, which count up from 1."""
    labels = np.zeros(shape, label_dtype(len(coordinates)))
    labels[tuple(coordinates.T)] = np.arange(1, len(coordinates) + 1)
    return labels
