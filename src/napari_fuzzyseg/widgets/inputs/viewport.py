"""Which part of an image the viewer shows."""

import math
from itertools import product

import numpy as np
from napari.viewer import Viewer

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.widgets.inputs.selection import Selection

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
