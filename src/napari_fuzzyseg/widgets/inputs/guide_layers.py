"""New, empty layers on an image, for the user to paint or to place points on."""

import math
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points
from napari.viewer import Viewer

from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.viewport import view_corners, window_under
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.palette import class_colormap, one_color

_BRUSH_ON_SCREEN, _PEN_ON_SCREEN = 12, 2  # pixels
_LONGEST_SIDE = 8192  # napari cannot draw much larger layers at their full size
_EXAMPLE_COLOR, _BACKGROUND_COLOR = "#2bff6a", "#ff3b3b"


def add_scribbles(viewer: Viewer, source: Selection) -> Labels:
    """Add a Labels layer for classes, with a brush that suits the zoom."""
    return _add_strokes(viewer, source, "scribbles", colormap=class_colormap())


def add_background(viewer: Viewer, source: Selection) -> Labels:
    """Add a Labels layer for strokes on what is not an object."""
    return _add_strokes(viewer, source, "background", colormap=one_color(_BACKGROUND_COLOR))


def add_examples(viewer: Viewer, source: Selection) -> Labels:
    """Add a Labels layer for outlines, which takes over the source's present examples.

    Outlines need every pixel, so on a very large image it covers only the region around the view.
    """
    full = np.array(source.layout.label_shape)
    shape = np.concatenate([full[:-2], full[-2:].clip(max=_LONGEST_SIDE)])
    middle = [(part.start + part.stop) // 2 for part in window_under(view_corners(viewer), source)]
    corner = (middle - shape // 2).clip(0, full - shape)
    data = np.zeros(shape, np.uint16)
    if source.examples is not None:
        data[...] = source.examples.aligned().data[tuple(map(slice, corner, corner + shape))]
    transform = source.transform.cropped(corner.tolist())
    name = f"examples ({source.title})"
    return _add_labels(viewer, data, transform, name=name, colormap=one_color(_EXAMPLE_COLOR))


def sharpen_pen(viewer: Viewer, layer: Labels) -> None:
    """Show a layer as outlines, and make them and its brush thin lines at the present zoom."""
    layer.contour = _in_pixels(_PEN_ON_SCREEN, viewer, layer.extent.step[-1])
    layer.brush_size = (layer.contour - 1) | 1  # napari rounds an even size up


def add_markers(viewer: Viewer, source: Selection) -> Points:
    """Add a Points layer."""
    return viewer.add_points(
        ndim=len(source.transform.scale),
        name=f"markers ({source.title})",
        size=_in_pixels(_BRUSH_ON_SCREEN, viewer, source.layout.spacing[-1]),
        face_color="white",
        border_color="black",
        **source.transform.layer_kwargs(),
    )


def is_marked(layer: Layer | None) -> bool:
    """Tell whether anything is painted, drawn or placed. A lazy layer is taken to be."""
    if isinstance(layer, Labels):
        return not isinstance(layer.data, np.ndarray) or bool(layer.data.any())
    return layer is not None and len(layer.data) > 0


def _add_strokes(viewer: Viewer, source: Selection, word: str, **style: Any) -> Labels:
    """On a very large image, the layer has a coarser grid."""
    full = source.layout.label_shape
    step = math.ceil(max(full[-2:]) / _LONGEST_SIDE)
    shape = (*full[:-2], *(math.ceil(length / step) for length in full[-2:]))
    transform, name = source.transform.coarsened(np.divide(full, shape)), f"{word} ({source.title})"
    layer = _add_labels(viewer, np.zeros(shape, np.uint8), transform, name=name, **style)
    layer.brush_size = _in_pixels(_BRUSH_ON_SCREEN, viewer, source.layout.spacing[-1] * step)
    return layer


def _add_labels(viewer: Viewer, data: Any, transform: LayerTransform, **style: Any) -> Labels:
    return viewer.add_labels(transform.place(data), opacity=1, **style, **transform.layer_kwargs())


def _in_pixels(on_screen: int, viewer: Viewer, pixel_size: float) -> int:
    return max(1, round(on_screen / viewer.scene.camera.zoom / pixel_size))
