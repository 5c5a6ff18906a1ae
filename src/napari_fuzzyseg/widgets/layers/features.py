"""A Labels layer's features: measured ones go with its data, typed ones follow their objects."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer

from napari_fuzzyseg.comparison.overlap import Overlap

_MEASURED = "fuzzyseg_measured"  # in a layer's metadata: the features that Measure wrote
# napari's event does not say what the data were before.
_described: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()


def store_measurements(layer: Labels, table: pd.DataFrame) -> None:
    """Add a table to the features. A label that is in several frames gets its means."""
    measured = table.rename(columns={"label": "index"})
    if measured["index"].duplicated().any():
        measured = measured.drop(columns="frame").groupby("index", as_index=False).mean()
    names, typed = measured.columns.drop("index"), typed_features(layer)
    if typed is not None:
        measured = typed.drop(columns=names, errors="ignore").merge(measured, "outer", on="index")
    layer.features, layer.metadata[_MEASURED] = measured, list(names)
    watch_features(layer)


def typed_features(layer: Layer) -> pd.DataFrame | None:
    """Return the features that did not come from Measure, with the labels as "index"."""
    if not isinstance(layer, Labels):
        return None
    own = layer.features.drop(columns=layer.metadata.get(_MEASURED, []), errors="ignore")
    own = own if "index" in own else own.reset_index()  # without it, napari counts the rows
    return own if own.shape[1] > 1 else None


def watch_features(layer: Labels) -> None:
    """From now on, keep a layer's features true when it is given new data."""
    _described[layer] = layer.data
    layer.events.data.connect(_follow)


def features_can_follow(layer: Layer, labels: Any) -> bool:
    """Tell whether every object with a typed value would be found among new labels."""
    if (typed := typed_features(layer)) is None:
        return True
    values = typed.drop(columns="index")
    filled = typed["index"][(values.notna() & (values != "")).any(axis=1) & (typed["index"] > 0)]
    return bool(filled.isin(list(_new_numbers(layer.data, labels))).all())


def _follow(event: Any) -> None:
    """An object that is gone leaves its row under its negative number, which no label has."""
    layer = event.source
    before, _described[layer] = _described[layer], layer.data
    typed = typed_features(layer)
    if layer.metadata.pop(_MEASURED, None) is None and typed is None:
        return
    if typed is not None and before is not layer.data:
        numbers = _new_numbers(before, layer.data)
        typed["index"] = [numbers.get(old, -abs(old)) for old in typed["index"]]
    layer.features = pd.DataFrame() if typed is None else typed


def _new_numbers(old: Any, new: Any) -> dict[int, int]:
    in_memory = isinstance(old, np.ndarray) and isinstance(new, np.ndarray)
    if not in_memory or old.shape != new.shape:
        return {}
    pairs = (numbers.tolist() for numbers in Overlap.of(old, new).same_objects())
    return dict(zip(*pairs, strict=True))
