"""The pixel values under the user's scribbles."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame

_MOST_CLASSES = 255


def scribbled_values(frames: Sequence[Frame]) -> dict[int, Array]:
    """Return each scribbled class's values as (pixel, channel), by ascending class number."""
    pieces = defaultdict(list)
    for frame in frames:
        if frame.scribbles is None:
            continue
        positions = np.flatnonzero(frame.scribbles)
        numbers = frame.scribbles.reshape(-1)[positions]
        if len(present := np.unique(numbers)) > _MOST_CLASSES:
            raise InputError(
                f"The scribbles hold {len(present)} classes, and {_MOST_CLASSES} is the most. "
                "Paint one number per class, not per object."
            )
        for number in present.tolist():
            pieces[number].append(frame.rows[positions[numbers == number]])
    return {number: np.concatenate(pieces[number]) for number in sorted(pieces)}
