"""The mark on the layers that the plugin computes."""

from napari.layers import Image, Layer

METADATA_KEY = "fuzzyseg"
"""Every layer that the plugin computes has this key in its metadata."""


def is_original(layer: Layer) -> bool:
    """Tell whether a layer is an image that the plugin has not computed."""
    return isinstance(layer, Image) and METADATA_KEY not in layer.metadata
