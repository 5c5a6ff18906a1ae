"""Labels on the grid of the image that they describe, to be read a window at a time."""

import math
import warnings
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Sliceable, Window, is_lazy
from napari_fuzzyseg.errors import InputError, SegmentationWarning
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align, share_outside
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image, Spacing

Place = tuple[int, Window]
"""A frame's index and a window of it."""

_WINDOW_PIXELS = 1 << 24  # of a lazy image that are held at a time


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """`labels` have the shape of the image's labels, or of one frame.

    Without `has_pixels`, `image` gives only the axes and the geometry.
    """

    labels: Sliceable
    image: Image
    has_pixels: bool

    @classmethod
    def of(cls, labels: Any, image: Any, spacing: Spacing | None = None, **axes: Any) -> Self:
        """Take the arguments of `measure`."""
        source = _with_axes(labels, image, {"channel_axis": None} | axes)
        if isinstance(labels, Image):
            is_placed = isinstance(image, Image)
            on_grid = _on_grid_of(labels, source, "label image") if is_placed else labels
            source, labels = _calibrated(source, labels), on_grid.data
        source, labels = Image.of(source, spacing=spacing), checks.array(labels, "label image")
        if tuple(labels.shape) != source.spatial_shape:
            check_shape("image without its channels", source.label_shape, labels.shape)
        return cls(labels, source, image is not None)

    def with_labels(self, labels: Any, name: str) -> Self:
        """Return the image with other labels, which messages call `name`."""
        if isinstance(labels, Image):
            labels = _on_grid_of(labels, self.image, name).data
        labels = checks.array(labels, name)
        if tuple(labels.shape) != self.image.spatial_shape:
            check_shape(name, labels.shape, self.image.label_shape)
        return replace(self, labels=labels)

    def places(self, *others: Self) -> list[Place]:
        """Return the whole frames, or windows of them if its or the others' data are lazy."""
        arrays = [self.image.data, *(each.labels for each in (self, *others))]
        most_pixels = _WINDOW_PIXELS if any(map(is_lazy, arrays)) else math.inf
        windows = _windows(self.image.spatial_shape, most_pixels)
        return list(product(range(self.image.n_frames), windows))

    def read_labels(self, index: int, window: Window) -> Array:
        has_frames = tuple(self.labels.shape) != self.image.spatial_shape
        key = self.image.label_key(index, window) if has_frames else window
        return checks.labels(self.labels[key], "label image")

    def read_frame(self, index: int, window: Window) -> Frame | None:
        return self.image.frame(index, window) if self.has_pixels else None


def _windows(shape: tuple[int, ...], most_pixels: float) -> list[Window]:
    sides = list(shape)
    while math.prod(sides) > most_pixels:
        longest = sides.index(max(sides))
        sides[longest] = 1 << (sides[longest] - 1).bit_length() - 1  # as chunks are cut
    cuts = zip(shape, sides, strict=True)
    parts = ([slice(a, min(a + side, n)) for a in range(0, n, side)] for n, side in cuts)
    return list(product(*parts))


def _on_grid_of(labels: Image, image: Image, name: str) -> Image:
    aligned = align(labels, image, name)
    outside = share_outside(labels, image)
    cut = f"{outside:.1%} of the labelled pixels lie outside the image, and are not measured."
    for note in [*aligned.notes, *[cut] * (outside > 0)]:
        warnings.warn(note, SegmentationWarning, stacklevel=4)
    return aligned


def _with_axes(labels: Any, image: Any, keywords: dict[str, Any]) -> Image:
    """Return the image, or else the labels. An array's axes follow from those of the labels."""
    given = labels if image is None else image
    if isinstance(given, Image):
        if _are_frames(given, labels):
            given = given.with_axes(given.axes.replace("Z", "T"))
        return Image.of(given, **keywords)
    shape = np.shape(labels.data if isinstance(labels, Image) else labels)
    if image is None or (np.shape(image) == shape and keywords["channel_axis"] is None):
        keywords = keywords | {"channel_axis": None, "rgb": False}
    if (
        isinstance(labels, Image)
        and labels.frame_axis is not None
        and keywords["frame_axis"] is None
    ):
        ndim, channels = np.ndim(given), keywords["channel_axis"]
        comes_later = channels is not None and channels % ndim <= labels.frame_axis
        keywords = keywords | {"frame_axis": labels.frame_axis + comes_later}
    return Image.of(given, **keywords)


def _are_frames(image: Image, labels: Any) -> bool:
    """Tell whether an image's depth, for which it states no step, is time by its labels."""
    is_assumed = "Z" in image.unknown_steps or not image.is_calibrated
    are_series = isinstance(labels, Image) and (image.label_axes, labels.axes) == ("ZYX", "TYX")
    return is_assumed and are_series and image.label_shape == labels.data.shape


def _calibrated(image: Image, labels: Image) -> Image:
    """Give an image the pixel size or the unit that only its labels have."""
    if image.unit or not labels.is_calibrated:
        return image
    if "image" not in (image.coordinates, labels.coordinates):  # they share one space
        return image.replace(unit=labels.unit)
    if image.spatial_shape == labels.spatial_shape and (labels.unit or not image.is_calibrated):
        return image.replace(affine=labels.affine, unit=labels.unit)
    return image


def check_shape(name: str, shape: tuple[int, ...], of_labels: tuple[int, ...]) -> None:
    if tuple(shape) != tuple(of_labels):
        raise InputError(
            f"The {name} has shape {shape}, but the labels have {of_labels}. "
            "Pass labels made from this image, and check channel_axis."
        )
