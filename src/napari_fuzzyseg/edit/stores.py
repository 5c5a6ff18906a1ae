"""Where an editor's labels live: in its own copy, or with an owner such as a layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.label_values import whole_numbers


class OwnLabels:
    """A copy of the labels that were given, as integers."""

    def __init__(self, labels: Any, image: Image) -> None:
        if isinstance(labels, Image):
            labels = align(labels, image, "labels").data
        labels = checks.array(labels, "labels")
        _check_shape(labels, image)
        numbers = whole_numbers(np.asanyarray(labels))
        if numbers is None:
            raise InputError("The labels must be whole numbers, with 0 for the background.")
        self._labels: Array = np.array(numbers, np.uint8 if numbers.dtype == bool else None)

    def read(self) -> Array:
        return self._labels

    def write(self, change: Change) -> None:
        self._labels = change.widened(self._labels)
        self._labels[change.indices] = change.after


@dataclass(frozen=True)
class SharedLabels:
    """Integer labels that their owner may change or replace at any time."""

    current: Callable[[], Any]
    write: Callable[[Change], None]
    image: Image

    def read(self) -> Array:
        labels: Array = self.current()
        _check_shape(labels, self.image)
        return labels


LabelStore = OwnLabels | SharedLabels


def _check_shape(labels: Any, image: Image) -> None:
    if tuple(labels.shape) != image.label_shape:
        raise InputError(
            f"The shape of the labels, {labels.shape}, differs from the image's, "
            f"{image.label_shape}. Give labels of this image, or say which axis holds its "
            "channels (channel_axis)."
        )
