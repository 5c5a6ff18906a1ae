"""The colours of the Labels layers that the plugin makes."""

from functools import cache

from napari.utils.colormaps import CyclicLabelColormap, label_colormap
from napari.utils.colormaps.standardize_color import transform_color

from napari_fuzzyseg.arrays import Array

# napari's own 3, 4 and 5 are all purple, and its 7 and 8 both grey. The others stay as they are,
# to match the user's own layers.
_CHANGED = {4: "#ff9f1c", 5: "#009e73", 7: "#f0509b", 8: "#1f5fd6"}


def class_colormap() -> CyclicLabelColormap:
    """Return napari's label colours, with the look-alikes among the first few replaced."""
    colors = label_colormap(49, 0.5).colors.copy()
    colors[list(_CHANGED)] = transform_color(list(_CHANGED.values()))
    return CyclicLabelColormap(colors=colors)


@cache
def class_color(number: int) -> Array:
    """Return a label's colour as RGBA."""
    return class_colormap().map(number)


def one_color(color: str) -> CyclicLabelColormap:
    """Return a colour map that shows all labels alike."""
    return CyclicLabelColormap(colors=["transparent", color, color])
