"""What the user picked to segment, noted on the GUI thread and read in the worker."""

from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.source import Image, ImageFacts
from napari_fuzzyseg.widgets.geometry import Geometry


def levels_of(layer: Layer) -> list[Any]:
    """Return a layer's arrays from the finest to the coarsest, unread."""
    return list(layer.data) if layer.multiscale else [layer.data]


@dataclass(frozen=True, eq=False)
class Overlay:
    """A mask or scribbles, and how to fit them to the labels' grid.

    `channel_axis` is an axis that the image's channels gave it, along which any painting counts.
    `resized` is the shape to sample it to, if it covers the image at another resolution.
    """

    name: str
    data: Any
    channel_axis: int | None = None
    resized: tuple[int, ...] | None = None

    def array(self) -> Any:
        data = self.data if isinstance(self.data, np.ndarray) else as_dask(self.data)
        if self.channel_axis is not None:
            data = data.max(axis=self.channel_axis)
        for axis, length in enumerate(self.resized or ()):
            data = np.take(data, nearest_pixels(data.shape[axis], length), axis=axis)
        return data


@dataclass(frozen=True, eq=False)
class Source:
    """The chosen layers' arrays with the facts about them. Making one reads no pixel.

    Several `arrays` are the channels of one image, stacked along a last axis. With `only_label`,
    the image is where a Labels layer holds that label, or any label if it is 0.
    """

    layers: tuple[Layer, ...]
    names: tuple[str, ...]
    arrays: tuple[Any, ...]
    level: int
    geometry: Geometry
    rgb: bool
    channel_axis: int | None
    frame_axis: int | None
    mask: Overlay | None = None
    scribbles: Overlay | None = None
    only_label: int | None = None

    @property
    def layer(self) -> Layer:
        return self.layers[0]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the labels."""
        return tuple(n for axis, n in enumerate(self.arrays[0].shape) if axis != self.channel_axis)

    @property
    def is_lazy(self) -> bool:
        """Whether the pixels are not in memory."""
        return not all(isinstance(array, np.ndarray) for array in self.arrays)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The pixel size along each spatial axis, in `geometry.unit`."""
        axes = [axis for axis in range(len(self.arrays[0].shape)) if axis != self.channel_axis]
        steps = zip(axes, self.geometry.spacing, strict=True)
        return tuple(step for axis, step in steps if axis != self.frame_axis)

    @property
    def facts(self) -> ImageFacts:
        """The keywords of `segment` for `data()`, but for the mask and the scribbles."""
        return {
            "channel_axis": self.channel_axis,
            "rgb": self.rgb,
            "frame_axis": self.frame_axis,
            "spacing": self.spacing,
        }

    def data(self) -> Any:
        """Return the image as one NumPy or dask array. Call it in the worker."""
        arrays = [as_dask(array) for array in self.arrays] if self.is_lazy else self.arrays
        if self.only_label is not None:
            return arrays[0] == self.only_label if self.only_label else arrays[0] != 0
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)

    def image(self) -> Image:
        """Return the checked image. Call it in the worker."""
        overlays = {"mask": self.mask, "scribbles": self.scribbles}
        arrays = {name: self._settled(overlay) for name, overlay in overlays.items() if overlay}
        return Image.of(self.data(), **self.facts, **arrays)

    def _settled(self, overlay: Overlay) -> Any:
        """Return an overlay's array, copied where the user may go on painting during the run."""
        array = overlay.array()
        return array.copy() if array is overlay.data and not self.is_lazy else array


def as_dask(array: Any) -> da.Array:
    """Wrap any array without reading it."""
    return array if isinstance(array, da.Array) else da.from_array(array, name=False)


def nearest_pixels(old_length: int, new_length: int) -> Array:
    """Return the old pixel under the centre of each new one."""
    return (2 * np.arange(new_length) + 1) * old_length // (2 * new_length)
