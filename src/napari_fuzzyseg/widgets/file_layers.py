"""Between image files and layers, keeping the axes and the geometry."""

from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import is_length
from napari_fuzzyseg.widgets.palette import class_colormap

FILE_KEY = "fuzzyseg_file"
"""In a layer's metadata: the `Image` that was read, without pixels, to save labels like it."""

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def image_layer(image: Image, name: str) -> LayerData:
    """Return an image as layer data, with plain channels as the first axis."""
    image = image.in_order(f"C{image.label_axes}S")
    options = _placed(image, name) | {"rgb": image.rgb}
    return _with_levels(image.data, image.axes), options, "image"


def labels_layer(image: Image, name: str) -> LayerData:
    """Return labels as layer data."""
    data = image.data if is_lazy(image.data) else np.require(image.data, requirements="W")
    options = _placed(image, name) | {"colormap": class_colormap()}
    return _with_levels(data, image.axes), options, "labels"


def _placed(image: Image, name: str) -> dict[str, Any]:
    """Layers stay on the voxel grid, where napari can paint."""
    axes, unit = image.axes.removesuffix("S"), image.unit if is_length(image.unit) else "pixel"
    sizes = dict(zip(spatial_letters(axes), image.spacing, strict=True))
    return {
        "name": name,
        "scale": [sizes.get(letter, 1.0) for letter in axes],
        "units": [unit if letter in sizes else "pixel" for letter in axes],
        "axis_labels": list(axes.lower()),
        "metadata": {FILE_KEY: image.without_pixels()} if image.coordinates == "patient" else {},
    }


def _with_levels(data: Any, axes: str) -> Any:
    """Give a large plane coarser levels, without which napari would read it whole."""
    levels = [data]
    halved = tuple(slice(None, None, 2 if letter in "YX" else 1) for letter in axes)
    while is_lazy(data) and max(levels[-1].shape[axes.index(a)] for a in "YX") > _COARSEST_SIDE:
        levels.append(levels[-1][halved])
    return levels if len(levels) > 1 else data
