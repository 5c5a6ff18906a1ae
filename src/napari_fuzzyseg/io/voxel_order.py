"""Medical formats count axes x, y, z, and an `Image` counts them z, y, x."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.image import Image

_REVERSED = [2, 1, 0, 3]


def label_layout(lengths: Sequence[int]) -> tuple[str, tuple[int, ...]]:
    """Return the axes and shape of a file's x, y, z and t. A slice is YX, whichever way it lies."""
    spatial = tuple(lengths[axis] for axis in _kept_axes(lengths))
    frames = tuple(length for length in lengths[3:4] if length > 1)
    return "T" * len(frames) + "ZYX"[-len(spatial) :], frames + spatial


def image_affine(affine: Array, lengths: Sequence[int]) -> Array:
    """Return a file's affine as an `Image` holds it. The axis that a slice has lost becomes z."""
    kept = _kept_axes(lengths)
    lost = [axis for axis in (2, 1, 0) if axis not in kept]
    return affine[_REVERSED][:, [*lost, *kept, 3]]


def file_affine(image: Image) -> Array:
    """Return an image's affine from (x, y, z, 1) to (x, y, z, 1)."""
    return image.affine[_REVERSED][:, _REVERSED]


def file_lengths(image: Image) -> tuple[int, ...]:
    """Return an image's lengths along x, y and z, and t if it has frames."""
    lengths = dict(zip(image.axes, image.data.shape, strict=True))
    return tuple(lengths.get(letter, 1) for letter in "XYZT"[: 3 + ("T" in lengths)])


def channels_last(image: Image, label_axes: str) -> Array:
    """Return an image's pixels with its other axes in the order given."""
    order = [image.axes.index(letter) for letter in f"{label_axes}CS" if letter in image.axes]
    return np.asarray(image).transpose(order)


def _kept_axes(lengths: Sequence[int]) -> list[int]:
    padded = (*lengths, 1, 1)[:3]
    lost = next((axis for axis in (2, 1, 0) if padded[axis] == 1), None)
    return [axis for axis in (2, 1, 0) if axis != lost]
