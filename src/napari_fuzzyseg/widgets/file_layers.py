"""Between image files and layers, keeping the axes, the spacing and NIfTI's affine."""

from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.image.units import METRES
from napari_fuzzyseg.io import nifti
from napari_fuzzyseg.io.image_file import SPATIAL_AXES, ImageFile
from napari_fuzzyseg.widgets.palette import class_colormap

NIFTI_HEADER = "nifti_header"
"""The key in a layer's metadata. Layers stay on the voxel grid, where napari can paint."""

LayerData = tuple[Any, dict[str, Any], str]
_COARSEST_SIDE = 2048


def image_layer(file: ImageFile, name: str) -> LayerData:
    """Return an image as layer data, with plain channels as the first axis."""
    file = file.in_order(f"C{file.label_axes}S")
    options = _placed(file, file.axes.removesuffix("S"), name) | {"rgb": "S" in file.axes}
    return _with_levels(file.data, file.axes), options, "image"


def labels_layer(file: ImageFile, name: str) -> LayerData:
    """Return labels as layer data."""
    data = file.data if is_lazy(file.data) else np.require(file.data, requirements="W")
    options = _placed(file, file.axes, name) | {"colormap": class_colormap()}
    return _with_levels(data, file.axes), options, "labels"


def _placed(file: ImageFile, axes: str, name: str) -> dict[str, Any]:
    unit = file.unit if file.unit in METRES else "pixel"
    return {
        "name": name,
        "scale": [file.sizes.get(letter, 1.0) for letter in axes],
        "units": [unit if letter in SPATIAL_AXES else "pixel" for letter in axes],
        "axis_labels": list(axes.lower()),
        "metadata": {NIFTI_HEADER: file.header} if nifti.is_header(file.header) else {},
    }


def _with_levels(data: Any, axes: str) -> Any:
    """Give a large plane coarser levels, without which napari would read it whole."""
    levels = [data]
    halved = tuple(slice(None, None, 2 if letter in "YX" else 1) for letter in axes)
    while is_lazy(data) and max(levels[-1].shape[axes.index(a)] for a in "YX") > _COARSEST_SIDE:
        levels.append(levels[-1][halved])
    return levels if len(levels) > 1 else data
