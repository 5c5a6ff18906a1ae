"""What the user picked to segment, noted on the GUI thread and read in the worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array, Placeholder, is_lazy, label_dtype
from napari_fuzzyseg.image.image import OVERLAYS, Image
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage, as_dask
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.shape_mask import ShapeMask, ShapeObjects
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.lineage import Inputs


def is_lazy_layer(layer: Layer) -> bool:
    """Tell whether a layer is meant to be read a piece at a time."""
    return layer.multiscale or not isinstance(layer.data, np.ndarray)


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen layers and their arrays. Making one reads no pixel.

    `first` is the first layer at the chosen level, and `finest` at level 0. `layout` is the image
    that the layers make, without its pixels; further `channels` are stacked along a last axis. With
    `only_label`, the image is where a Labels layer holds that label, or any label if it is 0.
    `markers` are rows of pixel coordinates, one per object, which stand in for scribbles.
    `inputs` is what a result remembers of all this.
    """

    layers: tuple[Layer, ...]
    first: LayerImage
    finest: LayerImage
    layout: Image
    channels: tuple[Overlay, ...] = ()
    mask: Overlay | ShapeMask | None = None
    scribbles: Overlay | None = None
    examples: Overlay | ShapeObjects | None = None
    background: Overlay | None = None
    seeds: Overlay | None = None
    only_label: int | None = None
    markers: Array | None = None
    inputs: Inputs = field(default_factory=Inputs)
    telling_end: str = ""

    @classmethod
    def of(cls, layers: Sequence[Layer], axes: str, level: int) -> Self:
        """Note a layer that has these axes, and its further channels."""
        first, finest = (LayerImage.of(layers[0], axes, each) for each in (level, 0))
        layout = first.layout
        if len(layers) > 1:
            pixels = Placeholder((*layout.data.shape, len(layers)), layout.data.dtype)
            layout = first.transform.layout(pixels, axes + "C", [each.name for each in layers])
        if layout.coordinates == "image":  # overlays are given a position in its world
            layout = layout.replace(coordinates="stage")
        channels = [
            Overlay.of(each, finest, layout, f"channel “{each.name}”") for each in layers[1:]
        ]
        return cls(tuple(layers), first, finest, layout, tuple(channels))

    @property
    def layer(self) -> Layer:
        return self.layers[0]

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def title(self) -> str:
        """Its name within those of the layers that are made from it."""
        return self.name + self.telling_end

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *(channel.name for channel in self.channels))

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The layers' own arrays."""
        return (self.first.array, *(channel.layer.array for channel in self.channels))

    @property
    def level(self) -> int:
        return self.first.level or 0

    @property
    def transform(self) -> LayerTransform:
        """What puts a layer of results in the image's place."""
        return self.first.transform

    @property
    def is_lazy(self) -> bool:
        """Whether the pixels are not in memory."""
        return not all(isinstance(array, np.ndarray) for array in self.arrays)

    @property
    def overlays(self) -> dict[str, Overlay | ShapeMask]:
        """Those of the mask and the paintings that it has, by their keywords in `segment`."""
        return {name: each for name in OVERLAYS if (each := getattr(self, name)) is not None}

    def overlay(self, layer: Layer | None, role: str) -> Overlay | None:
        """Note a layer that lies on the image. `role` is what messages call it."""
        return None if layer is None else Overlay.of(layer, self.finest, self.layout, role)

    def data(self) -> Any:
        """Return the image as one NumPy or dask array. Call it in the worker."""
        return self._pixels().data

    def image(self, *, copy: bool = True) -> Image:
        """Return the checked image, with its own mask and paintings. Call it in the worker."""
        image = self._pixels()
        aligned = {name: overlay.aligned(copy=copy) for name, overlay in self.overlays.items()}
        arrays = {name: overlay.data for name, overlay in aligned.items()}
        if self.markers is not None:
            arrays["scribbles"] = numbered_pixels(self.markers, self.layout.label_shape)
        notes = [note for each in (image, *aligned.values()) for note in each.notes]
        return Image.of(image.replace(notes=notes), **arrays)

    def _pixels(self) -> Image:
        data = self.first.data()
        if self.only_label is not None:
            data = data == self.only_label if self.only_label else data != 0
        if not self.channels:
            return self.layout.replace(data=data)
        channels = [channel.aligned() for channel in self.channels]
        arrays = [data, *(channel.data for channel in channels)]
        if any(map(is_lazy, arrays)):
            arrays = [as_dask(array) for array in arrays]
        notes = [note for each in (self.layout, *channels) for note in each.notes]
        return self.layout.replace(data=np.stack(arrays, axis=-1), notes=notes)


def numbered_pixels(coordinates: Array, shape: tuple[int, ...]) -> Array:
    """Return labels that are 0 but for the given pixels, which count up from 1."""
    labels = np.zeros(shape, label_dtype(len(coordinates)))
    labels[tuple(coordinates.T)] = np.arange(1, len(coordinates) + 1)
    return labels
