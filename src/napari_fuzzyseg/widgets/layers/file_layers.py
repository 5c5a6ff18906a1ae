"""From images to layers, keeping the axes and the geometry."""

from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import is_lazy, label_dtype
from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import is_length
from napari_fuzzyseg.widgets.layers.ct_windows import opening_window
from napari_fuzzyseg.widgets.layers.features import naming_options
from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY, FileGrid
from napari_fuzzyseg.widgets.layers.layer_transform import transposed
from napari_fuzzyseg.widgets.layers.palette import class_colormap

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def image_layer(image: Image, name: str) -> LayerData:
    """Return an image as layer data, with plain channels as the first axis."""
    data, options = _shown(image, name)
    return data, options | {"rgb": image.rgb} | opening_window(image), "image"


def labels_layer(image: Image, name: str) -> LayerData:
    """Return labels as layer data."""
    data = image.data
    if data.dtype.kind == "f":
        data = data.astype(np.uint32 if is_lazy(data) else label_dtype(data.max()))
    if not is_lazy(data):
        data = np.require(data, data.dtype.newbyteorder("="), "W")
    data, options = _shown(image.replace(data=data), name)
    options |= naming_options(image.class_names, options["metadata"])
    return data, options | {"colormap": class_colormap()}, "labels"


def _shown(image: Image, name: str) -> tuple[Any, dict[str, Any]]:
    """Layers stay on the voxel grid, where napari can paint. Only swaps transpose the array."""
    grid = FileGrid.for_display(image)
    image = image.in_order(f"C{image.label_axes}S")
    axes = image.axes.removesuffix("S")
    spatial = [at for at, letter in enumerate(axes) if letter in SPATIAL_AXES]
    stored, own = np.argsort(grid.order), slice(3 - len(spatial), 3)
    moves = np.arange(len(image.axes))
    moves[spatial] = moves[spatial][stored]
    levels = [transposed(level, moves.tolist()) for level in _levels(image)]

    steps = grid.shown[own, own][:, stored]
    scale, translate, affine = np.ones(len(axes)), np.zeros(len(axes)), np.eye(len(axes) + 1)
    if np.count_nonzero(steps) == len(steps) and steps.diagonal().all():
        scale[spatial], translate[spatial] = steps.diagonal(), grid.shown[own, 3]
    else:  # turned within the plane
        scale[spatial] = image.spacing
        affine[np.ix_(spatial, spatial)] = steps / image.spacing
        affine[spatial, -1] = grid.shown[own, 3]
    units = dict.fromkeys(SPATIAL_AXES, image.unit if is_length(image.unit) else "pixel")
    if "T" in axes and image.frame_interval:
        scale[axes.index("T")], units["T"] = image.frame_interval, "s"
    options = {
        "name": name,
        "scale": scale,
        "translate": translate,
        "affine": affine,
        "units": [units.get(letter, "pixel") for letter in axes],
        "axis_labels": list(axes.lower()),
        "metadata": {FILE_KEY: grid},
    }
    return levels if len(levels) > 1 else levels[0], options


def _levels(image: Image) -> list[Any]:
    """Give a large plane coarser levels, without which napari would read it whole."""
    levels, axes = [image.data, *image.pyramid], image.axes
    halved = tuple(slice(None, None, 2 if letter in "YX" else 1) for letter in axes)
    while (
        is_lazy(image.data) and max(levels[-1].shape[axes.index(a)] for a in "YX") > _COARSEST_SIDE
    ):
        levels.append(levels[-1][halved])
    return levels
