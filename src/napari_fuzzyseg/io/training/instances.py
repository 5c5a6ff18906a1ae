"""Makes objects of classes, for programs that learn objects."""

import numpy as np
import scipy
from skimage import measure

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.io.labelled import Labelled, with_all_axes


def background_class(labelled: Labelled, *, masked: bool = False) -> int:
    """Return the class that is named so, or else the value that most of the border has.

    If `masked`, 0 is outside what was segmented, and the border is that of the rest.
    """
    for number, name in labelled.labels.class_names.items():
        if name.casefold() == "background":
            return number
    border = np.concatenate([_border(plane, masked) for _, _, plane in labelled.planes()])
    values, counts = np.unique(border, return_counts=True)
    return int(values[counts.argmax()]) if len(values) else 0


def _border(plane: Array, masked: bool) -> Array:
    inside = plane > 0 if masked else np.ones(plane.shape, bool)
    return plane[inside & ~scipy.ndimage.binary_erosion(inside)]


def as_objects(labelled: Labelled, background: int) -> Labelled:
    """Return the connected pieces of all other classes as objects, frame by frame."""
    objects = labelled.labels.with_data(np.zeros(labelled.labels.data.shape, np.uint32))
    for classes, pieces in zip(labelled.volumes, with_all_axes(objects, "TZYX"), strict=True):
        pieces[:] = measure.label(np.where(classes == background, 0, classes))
    return Labelled(objects, True, labelled.image)
