"""What other widgets can learn about a Labels layer that a method widget made."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.methods.result import Result


@dataclass(frozen=True, eq=False)
class Origin:
    """The result as it was computed, the scribbles that guided it, and whether it was kept.

    `shown` is its labels as the layer got them.
    """

    result: Result
    scribbles: Array | None
    shown: Array
    kept: bool = False


# Not in the layers' metadata, which napari copies and writers store.
origins: WeakKeyDictionary[Layer, Origin] = WeakKeyDictionary()
reviews: WeakKeyDictionary[Layer, Review] = WeakKeyDictionary()
"""Of the layers that a person has corrected or reviewed in Annotate."""


def is_corrected(layer: Layer) -> bool:
    """Tell whether a person has changed or reviewed the labels that a method made."""
    return layer in reviews or (layer in origins and not holds(layer, origins[layer].shown))


def holds(layer: Layer, labels: Array) -> bool:
    """Tell whether a layer's data are still these labels."""
    data = layer.data
    return isinstance(data, np.ndarray) and np.array_equal(data.squeeze(), labels.squeeze())
