"""The user's corrections: each marker value is one object."""

from dataclasses import dataclass

import numpy as np
import scipy
import skimage

from napari_fuzzyseg.arrays import Array, Floats, Mask, Window
from napari_fuzzyseg.kernels.watershed import number_in_order
from napari_fuzzyseg.methods.watershed.objects.hierarchy import relabel
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_REACH = 1.5  # radii around a marker in which a missed object is sought


@dataclass(frozen=True, eq=False)
class Markers:
    """Scribbles, and the images that tell where a marked object ends."""

    scribbles: Array
    picture: Picture
    basins: Array
    relief: Floats
    height: Floats
    radius: float

    def correct(self, labels: Array) -> Array:
        """Split objects with several values, join those with the same, and add missed ones."""
        pixels = np.flatnonzero(self.scribbles)
        count = int(labels.max())
        ids = np.unique(self.scribbles.take(pixels), return_inverse=True)[1] + count + 1
        seeds = np.zeros(labels.shape, np.int32)
        seeds.put(pixels, ids)
        owners = labels.take(pixels)
        marked, marks = np.unique(np.stack([owners, ids])[:, owners > 0], axis=1)

        numbers = np.arange(count + 1, dtype=np.int32)
        numbers[marked] = marks
        corrected = numbers.take(labels)
        if (crowded := np.flatnonzero(np.bincount(marked) > 1)).size:
            boxes = scipy.ndimage.find_objects(labels)
            for label in crowded:
                box = boxes[label - 1]
                inside = labels[box] == label
                corrected[box][inside] = self._split(box, inside, seeds[box] * inside)[inside]
        if (missed := np.setdiff1d(ids, marks)).size:
            boxes = scipy.ndimage.find_objects(seeds)
            for mark in missed:
                self._grow(corrected, seeds, mark, boxes[mark - 1])
        numbers = number_in_order(corrected.reshape(-1), int(ids.max()))
        return relabel(corrected, np.arange(numbers.max() + 1))

    def _split(self, box: Window, inside: Mask, seeds: Array) -> Array:
        """Give marked basins to their markers, by distance if they have several, and flood on."""
        basins = self.basins[box]
        nearest = scipy.ndimage.distance_transform_edt(
            seeds == 0, self.picture.spacing, False, True
        )
        owned, owners = np.unique(np.stack([basins[seeds > 0], seeds[seeds > 0]]), axis=1)
        table = np.zeros(int(basins.max()) + 1, np.int32)
        table[owned] = np.where(np.bincount(owned)[owned] > 1, -1, owners)
        starts = np.where(table[basins] < 0, seeds[tuple(nearest)], table[basins])
        return skimage.segmentation.watershed(self.relief[box], starts, mask=inside)

    def _grow(self, labels: Array, seeds: Array, mark: int, box: Window) -> None:
        """Add the free pixels around a marker that are at least half as high as it."""
        reach, spacing = _REACH * self.radius, self.picture.spacing
        box = tuple(
            slice(max(part.start - int(reach / step), 0), part.stop + int(reach / step))
            for part, step in zip(box, spacing, strict=True)
        )
        painted, height = seeds[box] == mark, self.height[box]
        free = (labels[box] == 0) & (seeds[box] == 0)
        free &= scipy.ndimage.distance_transform_edt(~painted, spacing) <= reach
        free &= height > max(height[painted].mean() / 2, 0)
        if self.picture.valid is not None:
            free &= self.picture.valid[box]
        labels[box][scipy.ndimage.binary_propagation(painted, mask=free | painted)] = mark
