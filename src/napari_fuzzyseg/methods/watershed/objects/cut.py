"""From a hierarchy to the objects that the user asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.watershed.examples.outlines import Outlines
from napari_fuzzyseg.methods.watershed.objects.hierarchy import Hierarchy, only, relabel
from napari_fuzzyseg.methods.watershed.objects.markers import Markers


@dataclass(frozen=True, eq=False)
class Cut:
    """Gives the objects for a value of `split`, less those on `faces` or outside the sizes.

    The sizes count pixels, and 0 sets no limit.
    """

    hierarchy: Hierarchy
    markers: Markers | None
    faces: Sequence[Window | Mask]
    min_size: int
    max_size: int
    outlines: Outlines | None

    def __call__(self, split: float) -> Array:
        if not 0 <= split <= 1:
            raise InputError(f"Merge or split is {split}. Give a value from 0 to 1.")
        labels = relabel(self.hierarchy.basins, self.hierarchy.groups(split))
        if self.markers is not None:
            labels = self.markers.correct(labels)
        if self.outlines is not None:
            labels = self.outlines.correct(labels)
        if not (self.faces or self.min_size or self.max_size):
            return labels
        sizes = np.bincount(labels.reshape(-1))
        kept = (sizes >= self.min_size) & (sizes <= (self.max_size or labels.size))
        for face in self.faces:
            kept[labels[face]] = False
        return only(labels, kept)
