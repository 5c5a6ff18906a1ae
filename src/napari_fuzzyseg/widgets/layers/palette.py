"""The colours of the layers that the plugin makes."""

from functools import cache

import numpy as np
from napari.utils.colormaps import Colormap, CyclicLabelColormap, ensure_colormap, label_colormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_fuzzyseg.arrays import Array

LABEL_OPACITY = 0.4
"""That of results, at which the image is still plain to see."""

_GLOW_OPACITY = 0.8
# napari's own 1 is a dark red, which hardly shows on the darkest class. Its 3, 4 and 5 are all
# purple, and its 7 and 8 both grey. The others stay as they are, to match the user's own layers.
_CHANGED = {1: "#f0e442", 4: "#ff7f1c", 5: "#009e73", 7: "#f0509b", 8: "#1f5fd6"}


def class_colormap(clear: int | None = None) -> CyclicLabelColormap:
    """Return napari's label colours, with the look-alikes among the first few replaced.

    The class `clear` gets no colour.
    """
    colors = _class_colors().copy()
    if clear is not None and clear < len(colors):
        colors[clear] = 0
    return CyclicLabelColormap(colors=colors)


@cache
def _class_colors() -> Array:
    colors = label_colormap(49, 0.5).colors.copy()
    colors[list(_CHANGED)] = transform_color(list(_CHANGED.values()))
    return colors


@cache
def class_color(number: int) -> Array:
    """Return a label's colour as RGBA."""
    return class_colormap().map(number)


@cache
def glow() -> Colormap:
    """Return a ramp for maps of doubt, through which the image shows, the more the lower it is."""
    values = np.linspace(0, 1, 33)
    colors = ensure_colormap("magma").map(values)
    colors[:, 3] = _GLOW_OPACITY * np.minimum(1, 2 * values)
    return Colormap(colors, name="clear to magma")


def one_color(color: str) -> CyclicLabelColormap:
    """Return a colour map that shows all labels alike."""
    return CyclicLabelColormap(colors=["transparent", color, color])
