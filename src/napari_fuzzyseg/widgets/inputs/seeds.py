"""Which layer most likely holds the seeds of an image."""

from collections.abc import Sequence

from napari.layers import Layer

from napari_fuzzyseg.widgets.layers.origins import is_corrected, origins
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY

_OTHER_ROLES = ("mask (", "scribbles (", "examples (", "background (", "truth (")


def likeliest_seeds(labels: Sequence[Layer], channels: Sequence[Layer | None]) -> Layer | None:
    """Return the objects found in one of these channels: corrected ones, or else the newest.

    Failing that, take the newest labels that came from elsewhere.
    """
    names = {channel.name for channel in channels if channel is not None}
    found = [layer for layer in labels if _holds_objects_of(layer, names)]
    foreign = [
        layer
        for layer in labels
        if METADATA_KEY not in layer.metadata and not layer.name.startswith(_OTHER_ROLES)
    ]
    return [None, *foreign, *found, *filter(is_corrected, found)][-1]


def _holds_objects_of(layer: Layer, names: set[str]) -> bool:
    own = layer.metadata.get(METADATA_KEY, {})
    if own.get("source") not in names or own.get("preview"):
        return False
    if layer in origins:
        return origins[layer].result.method.numbers_objects
    return layer.name.startswith("objects (")  # a lazy result has no origin
