"""Labels together with what their numbers mean, as exports need them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd
from skimage import measure

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.label_values import whole_numbers
from napari_fuzzyseg.io.formats import is_large
from napari_fuzzyseg.measurement.classes.classification import CLASS
from napari_fuzzyseg.measurement.table import CLASS_NAME

LabelKind = Literal["auto", "objects", "classes"]
_PIECES_OF_A_CLASS = 2  # on average; an object is in one


@dataclass(frozen=True, eq=False)
class Labelled:
    """Labels in memory, and the image on whose grid they lie if it is at hand.

    Attributes
    ----------
    objects
        Whether the labels number objects. Their `class_names` then give each object's class.
    classes
        The classes of objects by frame and label, which go before those.
    coarseness
        For a level of a pyramid: how many pixels of the image's file one spans, in x and y.
    """

    labels: Image
    objects: bool
    image: Image | None = None
    classes: Mapping[tuple[int, int], str] = field(default_factory=dict)
    coarseness: tuple[float, float] = (1, 1)

    @classmethod
    def of(cls, labels: Image, kind: LabelKind = "auto", image: Image | None = None) -> Self:
        """Check and load labels, and tell objects from classes if need be."""
        if kind not in get_args(LabelKind):
            raise InputError(f"kind={kind!r} is unknown. Choose from {get_args(LabelKind)}.")
        if is_large(labels.data.shape[-2:], "YX"):
            raise InputError("A plane of over 134 megapixels cannot be exported. Export a crop.")
        data = whole_numbers(np.asarray(labels)) if labels.channel_axis is None else None
        if data is None:
            raise InputError("These are not labels. Give whole numbers from 0 up, in one channel.")
        labels = labels.replace(data=data.view(np.uint8) if data.dtype == bool else data)
        return cls(labels, _are_objects(labels) if kind == "auto" else kind == "objects", image)

    @cached_property
    def volumes(self) -> Array:
        """The labels as TZYX."""
        return with_all_axes(self.labels, "TZYX")

    def planes(self) -> Iterator[tuple[int, int, Array]]:
        """Yield the frame, the slice and the labels of each plane."""
        for t, z in np.ndindex(self.volumes.shape[:2]):
            progress.report()
            yield t, z, self.volumes[t, z]

    def class_of(self, frame: int, label: int) -> str:
        """Return the name of a class, or of an object's class if it has one."""
        name = self.classes.get((frame, label)) or self.labels.class_names.get(label, "")
        return name or ("" if self.objects else unnamed_class(label))


def object_classes(table: pd.DataFrame) -> dict[tuple[int, int], str]:
    """Return the classes in a table of objects, by frame and label."""
    if CLASS not in table:
        return {}
    return {
        (int(row.get("frame", 0)), int(row["label"])): row.get(CLASS_NAME)
        or unnamed_class(int(row[CLASS]))
        for row in table.fillna({CLASS: 0, CLASS_NAME: ""}).to_dict("records")
        if row[CLASS]
    }


def unnamed_class(number: int) -> str:
    return f"Class {number}"


def with_all_axes(image: Image, axes: str) -> Array:
    """Return an image's pixels with these axes, of length 1 where it lacks one. RGB is C."""
    own = image.axes.replace("S", "C")
    data = image.data.transpose([own.index(letter) for letter in axes if letter in own])
    return data[tuple(slice(None) if letter in own else None for letter in axes)]


def _are_objects(labels: Image) -> bool:
    """Objects lie on a background, each in one piece, and do not each have a name."""
    names = labels.class_names
    if labels.data.all() or 0 < len(names) == len(set(names.values())):
        return False
    frame = max(with_all_axes(labels, "TZYX"), key=np.count_nonzero)
    n_values = max(1, len(np.unique(frame[frame > 0])))
    return bool(measure.label(frame).max() < _PIECES_OF_A_CLASS * n_values)
