"""A Labels layer's features: measured ones go with its data, typed ones follow their objects."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer

from napari_fuzzyseg.comparison.overlap import Overlap
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.measurement.table import CLASS_NAME

_MEASURED = "fuzzyseg_measured"  # in a layer's metadata: the features that Measure wrote
_NAMED = "fuzzyseg_named"  # likewise: that the names among the features belong to the numbers
# napari's event does not say what the data were before.
_described: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()
_classified: WeakKeyDictionary[Layer, tuple[Any, pd.DataFrame]] = WeakKeyDictionary()


def class_names_in(features: pd.DataFrame, metadata: Mapping[str, Any]) -> dict[int, str]:
    """Return the names of the classes of a Labels layer that has these attributes."""
    if not metadata.get(_NAMED) or not {"index", CLASS_NAME} <= set(features):
        return {}
    return checks.class_names(features.set_index("index")[CLASS_NAME].dropna().astype(str).items())


def class_names_of(layer: Layer | None) -> dict[int, str]:
    return class_names_in(layer.features, layer.metadata) if isinstance(layer, Labels) else {}


def name_classes(layer: Labels, names: Mapping[int, str]) -> None:
    """Put names among the features, in place of any earlier ones."""
    if names != class_names_of(layer):
        _set_features(layer, layer.features.drop(columns=CLASS_NAME, errors="ignore"), names)


def note_object_classes(layer: Layer, objects: pd.DataFrame) -> None:
    """Remember the table into which a layer's objects were classified."""
    _classified[layer] = layer.data, objects


def classified_objects(layer: Layer) -> pd.DataFrame:
    """Return that table. It is empty once the layer has new data, whose numbers may differ."""
    data, objects = _classified.get(layer, (None, None))
    return objects if data is layer.data else pd.DataFrame()


def naming_options(names: Mapping[int, str], metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that give a new Labels layer these names, beside its other metadata."""
    return (
        {"features": _as_features(names), "metadata": {**metadata, _NAMED: True}} if names else {}
    )


def _as_features(names: Mapping[int, str]) -> pd.DataFrame:
    return pd.DataFrame(names.items(), columns=["index", CLASS_NAME])


def _set_features(layer: Labels, others: pd.DataFrame, names: Mapping[int, str]) -> None:
    layer.metadata[_NAMED] = bool(names)
    if names:
        others = others if "index" in others else others.reset_index()
        others = _as_features(names).merge(others, "outer", on="index").fillna({CLASS_NAME: ""})
    layer.features = others


def store_measurements(layer: Labels, table: pd.DataFrame) -> None:
    """Add a table to the features. A label that is in several frames gets its means."""
    measured = table.rename(columns={"label": "index"}).drop(columns=CLASS_NAME, errors="ignore")
    if measured["index"].duplicated().any():
        measured = measured.drop(columns="frame").groupby("index", as_index=False).mean()
    names, typed = measured.columns.drop("index"), typed_features(layer)
    if typed is not None:
        measured = typed.drop(columns=names, errors="ignore").merge(measured, "outer", on="index")
    _set_features(layer, measured, class_names_of(layer))
    layer.metadata[_MEASURED] = list(names)
    watch_features(layer)


def typed_features(layer: Layer) -> pd.DataFrame | None:
    """Return the features that are neither measured nor class names, with the labels as "index"."""
    if not isinstance(layer, Labels):
        return None
    known = [*layer.metadata.get(_MEASURED, []), *[CLASS_NAME] * layer.metadata.get(_NAMED, False)]
    own = layer.features.drop(columns=known, errors="ignore")
    own = own if "index" in own else own.reset_index()  # without it, napari counts the rows
    return own if own.shape[1] > 1 else None


def watch_features(layer: Labels) -> None:
    """From now on, keep a layer's features true when it is edited or given new data."""
    _described[layer] = layer.data
    layer.events.data.connect(_follow)
    layer.events.paint.connect(_blank_edited)


def features_can_follow(layer: Layer, labels: Any) -> bool:
    """Tell whether every object with a typed value would be found among new labels."""
    if (typed := typed_features(layer)) is None:
        return True
    values = typed.drop(columns="index")
    filled = typed["index"][(values.notna() & (values != "")).any(axis=1) & (typed["index"] > 0)]
    return bool(filled.isin(list(_new_numbers(layer.data, labels))).all())


def retire_features(layer: Labels, numbers: Sequence[int]) -> None:
    """Keep new objects from getting the rows of removed ones, whose numbers they are to have."""
    if len(objects := classified_objects(layer)):
        gone = [number for number in numbers if not (layer.data == number).any()]
        note_object_classes(layer, objects[~objects["label"].isin(gone)])
    if "index" in (features := layer.features):
        listed = features["index"][features["index"].isin(numbers)].tolist()
        if gone := [number for number in listed if not (layer.data == number).any()]:
            index = features["index"]
            layer.features = features.assign(index=index.mask(index.isin(gone), -index.astype(int)))


def _blank_edited(event: Any) -> None:
    """Take away the measurements of the labels that a stroke or a gesture has changed."""
    layer, features = event.source, event.source.features
    if measured := [name for name in layer.metadata.get(_MEASURED, []) if name in features]:
        # Each step of napari's history ends with the old values and the new.
        edited = np.concatenate([np.unique(each) for step in event.value for each in step[-2:]])
        is_kept = ~features["index"].isin(edited)
        layer.features = features.assign(**features[measured].where(is_kept, axis=0))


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
    _set_features(layer, pd.DataFrame() if typed is None else typed, class_names_of(layer))


def _new_numbers(old: Any, new: Any) -> dict[int, int]:
    in_memory = isinstance(old, np.ndarray) and isinstance(new, np.ndarray)
    if not in_memory or old.shape != new.shape:
        return {}
    pairs = (numbers.tolist() for numbers in Overlap.of(old, new).same_objects())
    return dict(zip(*pairs, strict=True))
