"""Which part of an image the viewer shows."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from napari.viewer import Viewer

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform

PREVIEW_PIXELS = 1 << 21
"""A preview takes no more pixels than this."""


def view_corners(viewer: Viewer, *, whole_plane: bool = False) -> Array:
    """Return the world coordinates of the corners of what the canvas shows, or of its plane."""
    dims, camera = viewer.dims, viewer.scene.camera
    spans = [(at, at) for at in dims.point]
    for place, axis in enumerate(dims.displayed):
        if whole_plane or dims.ndisplay == 3:
            spans[axis] = dims.range[axis].start, dims.range[axis].stop
        else:
            middle, reach = camera.center[place - 2], viewer.canvas.size[place] / camera.zoom / 2
            spans[axis] = middle - reach, middle + reach
    return np.array(list(product(*map(set, spans))))


def window_under(corners: Array, source: Selection) -> Window:
    """Return the part of the labels between world coordinates. It is never empty."""
    pixels = np.clip(
        np.rint(source.transform.to_pixels(corners)), 0, np.subtract(source.layout.label_shape, 1)
    )
    starts, stops = pixels.min(axis=0).astype(int), pixels.max(axis=0).astype(int) + 1
    return tuple(map(slice, starts.tolist(), stops.tolist()))


def preview_window(corners: Array, source: Selection) -> Window:
    """Return the part in view, or its middle if that is too much. It holds one frame at most."""
    starts, stops = np.array([(s.start, s.stop) for s in window_under(corners, source)]).T
    sizes = stops - starts
    if (axis := source.layout.label_frame_axis) is not None:
        sizes[axis] = 1
    while math.prod(sizes.tolist()) > PREVIEW_PIXELS:
        sizes[sizes.argmax()] *= 0.9
    starts = (starts + stops - sizes) // 2
    return tuple(map(slice, starts.tolist(), (starts + sizes).tolist()))


def frame_in_view(viewer: Viewer, source: Selection) -> Window:
    """Return all of the frame that the viewer is on."""
    shown = preview_window(view_corners(viewer), source)
    whole = [slice(0, length) for length in source.layout.spatial_shape]
    return source.layout.label_key(shown[source.layout.label_frame_axis or 0], whole)


def look_at(
    viewer: Viewer, transform: LayerTransform, pixel: Sequence[float], extent: float
) -> None:
    """Go to the slice and frame of a pixel of the labels, centre it, and zoom to show an extent."""
    index = np.zeros((1, len(transform.scale)))
    index[0, transform.label_axes] = pixel
    dims, camera = viewer.dims, viewer.scene.camera
    world = np.array(dims.point, float)
    world[-index.shape[1] :] = transform.to_world(index)[0]
    dims.point = tuple(world)
    camera.center = tuple(world[list(dims.displayed)])
    camera.zoom = min(viewer.canvas.size) / extent
