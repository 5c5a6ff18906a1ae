"""A mask, strokes, labels or a further channel, to be brought onto the grid of the image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from napari.layers import Labels, Layer

from napari_fuzzyseg.arrays import Placeholder
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.axes import CHANNEL_AXES, spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage, levels_of
from napari_fuzzyseg.widgets.inputs.placement import placed_on


@dataclass(frozen=True, eq=False)
class Overlay:
    """A layer that lies on an image. Making one reads no pixel.

    `layout` is the layer in the world of `onto`, and without an axis that the image's channels
    gave it, along which any painting counts. `role` is what messages call it. With
    `only_label`, it is where the layer holds that label.
    """

    layer: LayerImage
    layout: Image
    onto: Image
    role: str
    is_labels: bool
    only_label: int = 0

    @classmethod
    def of(cls, layer: Layer, image: LayerImage, onto: Image, role: str) -> Self:
        """Note a layer over the finest level of an image, to be read on the grid `onto`."""
        axes = axes_over(layer.ndim, image, role)
        levels = [LayerImage.of(layer, axes, level) for level in range(len(levels_of(layer)))]
        if not levels[0].is_from_file and spatial_letters(axes) == spatial_letters(image.axes):
            levels = [level.in_order_of(image) for level in levels]
        finest = placed_on(levels[0], image, role)
        fitting = (each for each in levels if each.layout.spatial_shape == onto.spatial_shape)
        own = next(fitting, levels[0])
        coarsening = np.linalg.solve(levels[0].layout.affine, own.layout.affine)
        layout = finest.with_data(Placeholder(own.layout.label_shape, own.array.dtype))
        layout = layout.replace(affine=finest.affine @ coarsening, notes=finest.notes)
        return cls(own, layout, onto, role, isinstance(layer, Labels))

    @property
    def name(self) -> str:
        return self.layer.name

    def image(self) -> Image:
        """Return the layer on its own grid, which `align` and `measure` take from there."""
        data, axis = self.layer.data(), self.layer.layout.channel_axis
        data = data if axis is None else data.max(axis=axis)
        return self.layout.replace(data=data == self.only_label if self.only_label else data)

    def aligned(self, *, copy: bool = False) -> Image:
        """Return it on the image's grid. With `copy`, later painting does not reach it."""
        aligned = align(self.image(), self.onto, self.role, labels=self.is_labels)
        data = aligned.data.copy() if copy else aligned.data
        return aligned.replace(data=data, notes=(*self.layout.notes, *aligned.notes))


def axes_over(ndim: int, image: LayerImage, role: str) -> str:
    """Name the axes of a layer after those of the image that it lies on."""
    of_layer = image.axes[: len(image.transform.scale) + (image.axes[0] in CHANNEL_AXES)]
    for axes in (image.transform.letters, of_layer, "TZYX"[-ndim:]):
        if len(axes) == ndim:
            return axes.replace("S", "C")
    raise InputError(f"The {role} has {ndim} axes, more than the image. Make it on this image.")
