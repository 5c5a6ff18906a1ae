"""The pixel values under the user's scribbles."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame

_MOST_CLASSES = 255


def painted_pixels(frame: Frame) -> tuple[Array, Array]:
    """Return the flat positions of a frame's painted pixels, and their class numbers."""
    numbers = np.zeros(0, np.uint8) if frame.scribbles is None else frame.scribbles.reshape(-1)
    positions = np.flatnonzero(numbers != 0)  # many times faster on booleans
    return positions, numbers[positions]


def scribbled_values(frames: Sequence[Frame]) -> dict[int, Array]:
    """Return each scribbled class's values as (pixel, channel), by ascending class number."""
    pieces = defaultdict(list)
    for frame in frames:
        positions, numbers = painted_pixels(frame)
        if len(present := np.unique(numbers)) > _MOST_CLASSES:
            raise InputError(
                f"The scribbles hold {len(present)} classes, and {_MOST_CLASSES} is the most. "
                "Paint one number per class, not per object."
            )
        for number in present.tolist():
            pieces[number].append(frame.rows[positions[numbers == number]])
    return {number: np.concatenate(pieces[number]) for number in sorted(pieces)}
