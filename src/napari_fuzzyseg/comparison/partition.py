"""A segmentation in the one form in which any two can be compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import within


@dataclass(frozen=True, eq=False)
class Partition:
    """Every segmented pixel has a class above 0.

    Objects count as two classes, 1 for their background and 2 for all of them. Where other
    labels leave pixels at 0, those become one more class. `background` names that class.
    """

    classes: Array
    objects: Array | None = None
    background: int | None = None

    @classmethod
    def of(cls, labels: Array, loaded: LoadedImage, objects: bool) -> Self:
        if objects:
            return cls(loaded.masked((labels > 0) + np.uint8(1)), labels, background=1)
        if within(labels, loaded.valid).all():
            return cls(labels)
        background = int(labels.max()) + 1
        classes = labels.astype(label_dtype(background))
        classes[labels == 0] = background
        return cls(loaded.masked(classes), background=background)
