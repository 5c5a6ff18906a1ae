"""The colours of the classes of objects."""

from napari.utils.colormaps.standardize_color import transform_color

from napari_fuzzyseg.arrays import Array

# Blue for the weakest class, and warm colours for the others, as on a slide.
_WEAKEST, _STRONGEST = "#2f9bff", "#ff3b3b"
_BETWEEN = ("#ffe14d", "#ff9f1c", "#f0509b", "#009e73", "#9b59ff", "#7fe0e0")


def class_colors(n_classes: int) -> Array:
    """Return RGBA for each class."""
    return transform_color([_WEAKEST, *_BETWEEN[: n_classes - 2], _STRONGEST])
