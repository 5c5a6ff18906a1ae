"""A classification as recipes store it, and what it makes of a table of objects."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, model_validator

from napari_fuzzyseg.arrays import Array, Matrix, as_matrix
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.clustering import distances, to_memberships
from napari_fuzzyseg.measurement.classes import cuts as cutting
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.examples import Examples, taught_classes, taught_cuts
from napari_fuzzyseg.measurement.classes.scale import Scale
from napari_fuzzyseg.measurement.parents import key_columns
from napari_fuzzyseg.measurement.table import CLASS_NAME

CLASS, MEMBERSHIP = "class", "membership"
MOST_CLASSES = 8
ONE_OR_MORE = BeforeValidator(lambda given: np.array(given, object).reshape(-1).tolist())
"""Lets a single value stand for a list of it."""


class Classification(Declared):
    """How objects are sorted. What it leaves open is found anew in each image.

    `cuts` fix the classes of one measurement, in its own units. For several, `centres` do, with
    distances in `spreads`. Both lie on the measurements' scales.
    """

    measurements: Annotated[tuple[NonNegativeInt | str, ...], ONE_OR_MORE] = ()
    n_classes: Annotated[int, Field(ge=2, le=MOST_CLASSES)] = 2
    cuts: Annotated[tuple[float, ...], ONE_OR_MORE] = ()
    centres: Matrix = ()
    spreads: tuple[PositiveFloat, ...] = ()
    class_names: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        n_measurements = len(self.measurements)
        if self.cuts and (len(self.cuts) != self.n_classes - 1 or n_measurements > 1):
            raise ValueError(f"give {self.n_classes - 1} cut(s), along one measurement")
        if any(a > b for a, b in pairwise(self.cuts)):
            raise ValueError("give the cuts in rising order")
        lengths = {len(row) for row in (*self.centres, self.spreads)}
        if self.centres and (len(self.centres) > self.n_classes or lengths != {n_measurements}):
            raise ValueError("give a centre for each class, and a spread for each measurement")
        if len(self.class_names) not in (0, self.n_classes):
            raise ValueError(f"give {self.n_classes} class names, from weak to strong")
        return self

    def apply(self, candidates: Candidates, examples: Examples | None = None) -> "Classified":
        """Sort the objects. Examples keep the class that they are given."""
        table = candidates.table
        taught = taught_classes(table, examples, self.n_classes)
        scales = [candidates.named(name) for name in self.measurements]
        scales = scales or [candidates.likeliest(taught)]
        named = self.replace(measurements=[scale.name for scale in scales])
        if len(scales) == 1:
            fixed, classes, memberships = named._along_one(scales[0], taught)
        else:
            fixed, classes, memberships = named._among_several(scales, taught)
        objects = table[key_columns(table)].copy()
        objects[CLASS] = np.where(taught > 0, taught, classes + 1)
        if self.class_names:
            objects[CLASS_NAME] = np.take(self.class_names, objects[CLASS] - 1)
        objects[MEMBERSHIP] = np.where(taught > 0, 1, memberships).astype(float)
        return Classified(objects, scales, fixed)

    def _along_one(self, scale: Scale, taught: Array) -> tuple[Self, Array, Array]:
        values = np.array(self.cuts)
        if not self.cuts:
            found = cutting.find_cuts(scale, self.n_classes)
            values = scale.value(taught_cuts(scale, found, taught))
        fixed = self.replace(cuts=values.tolist())
        return fixed, *cutting.assign(scale.positions, scale.position(values))

    def _among_several(self, scales: list[Scale], taught: Array) -> tuple[Self, Array, Array]:
        if not len(taught):
            return self, taught, np.empty(0)
        positions = np.array([scale.positions for scale in scales])
        spreads = np.array(self.spreads or [row.std() or 1.0 for row in positions])
        features = positions / spreads[:, None]
        if self.centres:
            centres = np.array(self.centres) / spreads
        else:
            centres = cutting.centres_of(features, self.n_classes)
            centres = centres[centres.sum(axis=1).argsort()]
            for number in np.unique(taught[(taught > 0) & (taught <= len(centres))]):
                centres[number - 1] = features[:, taught == number].mean(axis=1)
        squared = distances(np.ascontiguousarray(features, np.float32), centres)
        memberships = to_memberships(squared, cutting.FUZZINESS)
        fixed = self.replace(centres=as_matrix(centres * spreads), spreads=spreads.tolist())
        return fixed, memberships.argmax(axis=0), memberships.max(axis=0)


@dataclass(frozen=True, eq=False)
class Classified:
    """`objects` is the table that `classify` returns. `fixed` sorts other images just so."""

    objects: pd.DataFrame
    scales: list[Scale]
    fixed: Classification

    @property
    def measured(self) -> pd.DataFrame:
        """The objects, with the measurements by which they were sorted."""
        return self.objects.assign(**{scale.name: scale.values for scale in self.scales})

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each class, empty ones too, with its count and its per cent of the objects."""
        n_classes, names = self.fixed.n_classes, self.fixed.class_names
        counts = np.bincount(self.objects[CLASS] - 1, minlength=n_classes)
        return pd.DataFrame(
            {
                CLASS: np.arange(1, n_classes + 1),
                **({CLASS_NAME: names} if names else {}),
                "count": counts,
                "percent": 100 * counts / counts.sum() if counts.any() else np.nan,
            }
        )
