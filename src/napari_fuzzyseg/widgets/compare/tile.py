"""One cell of the grid: the image's layers, and a Labels layer over them."""

from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_fuzzyseg.widgets.compare.tile_contents import TileContent
from napari_fuzzyseg.widgets.inputs.layer_image import levels_of
from napari_fuzzyseg.widgets.inputs.selection import Selection

_CAPTION_SIZE = 7
_LOOKS = ("contrast_limits", "gamma", "colormap")


class Tile:
    """Its layers hold the very arrays of the user's layers and of the result.

    Its images follow the contrast and the colours that the user gives those layers.
    """

    def __init__(self, source: Selection, number: int, content: TileContent) -> None:
        self._source, self._content = source, TileContent("")
        self._blank = source.transform.place(np.zeros(source.layout.label_shape, np.uint8))
        self.images = [_twin(layer, f"{layer.name} (tile {number})") for layer in source.layers]
        self.labels = Labels(self._blank, **source.transform.layer_kwargs())
        self.labels.name_overlay.update({"visible": True, "box": True, "font_size": _CAPTION_SIZE})
        self.labels.editable = False
        self.show(content)
        for layer, look in product(source.layers, _LOOKS):
            getattr(layer.events, look).connect(self._follow_look)

    @property
    def layers(self) -> list[Layer]:
        """From the bottom up."""
        return [*self.images, self.labels]

    def show(self, content: TileContent) -> None:
        layer = self.labels
        if content.colormap is not self._content.colormap:
            layer.colormap = content.colormap()
        if not content.draws_like(self._content):
            labels = content.labels()
            layer.data = self._blank if labels is None else self._source.transform.place(labels)
            layer.editable = False  # new data turns it on, and the next run would lose the paint
        if content.contour != layer.contour:
            layer.contour = content.contour
        if content.opacity != layer.opacity:
            layer.opacity = content.opacity
        layer.name = content.caption
        self._content = content

    def _follow_look(self, event: Any) -> None:
        for layer, twin in zip(self._source.layers, self.images, strict=True):
            setattr(twin, event.type, getattr(layer, event.type))


def _twin(layer: Image, name: str) -> Image:
    """Return a layer that looks like another and shares its data."""
    _, state, _ = layer.as_layer_data_tuple()
    own = {"name": name, "visible": True, "affine": layer.affine.affine_matrix}
    return Image(levels_of(layer) if layer.multiscale else layer.data, **state | own)
