"""How example objects choose the measurement and move its cuts.

`taught` holds each object's class from 1, and 0 for those that are no examples.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.measurement.classes.cuts import beyond
from napari_fuzzyseg.measurement.classes.scale import Scale
from napari_fuzzyseg.measurement.parents import key_columns

Examples = Mapping[Any, int]
"""Classes by label, or by (frame, label) in a time series."""


def taught_classes(table: pd.DataFrame, examples: Examples | None, n_classes: int) -> Array:
    keys, taught = key_columns(table), np.zeros(len(table), int)
    form = "{(0, 7): 2}, by frame and label" if len(keys) > 1 else "{7: 2}, by label"
    if not isinstance(examples, Mapping | None):
        raise InputError(f"Give the examples' classes as {form}.")
    for key, number in (examples or {}).items():
        is_it = np.size(key) == len(keys) and (table[keys].to_numpy() == key).all(axis=1)
        if not np.any(is_it):
            raise InputError(f"The example {key!r} is no object. Give classes as {form}.")
        if number not in range(1, n_classes + 1):
            raise InputError(f"An example has class {number!r}. Use 1 to {n_classes}.")
        taught[is_it] = number
    return taught


def lead(scale: Scale, taught: Array) -> float:
    """Return the least step up from one class's examples to the next's, or 0 with one class."""
    means = [scale.positions[taught == number].mean() for number in np.unique(taught[taught > 0])]
    return float(np.diff(means).min()) if len(means) > 1 else 0.0


def taught_cuts(scale: Scale, cuts: Array, taught: Array) -> Array:
    """Move each cut that puts an example on the wrong side."""
    if lead(scale, taught) < 0:
        raise InputError(
            f"By {scale.name}, the examples of a lower class are stronger than those of a higher "
            "one. Number the classes from weak to strong, or choose another measurement."
        )
    positions, moved = scale.positions, cuts.copy()
    for index, cut in enumerate(cuts):
        below, above = (
            positions[(taught > 0) & (taught <= index + 1)],
            positions[taught > index + 1],
        )
        if (below <= cut).all() and (above > cut).all():
            continue
        if len(below) and len(above):
            moved[index] = (below.max() + above.min()) / 2
        elif len(below):
            moved[index] = _just_above(below.max(), positions)
        else:
            moved[index] = -_just_above(-above.min(), -positions)
    return np.sort(moved)


def _just_above(position: float, positions: Array) -> float:
    higher = positions[positions > position]
    return (position + higher.min()) / 2 if len(higher) else beyond(positions)
