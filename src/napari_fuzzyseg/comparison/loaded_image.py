"""The image on which methods are compared, read once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask, label_dtype
from napari_fuzzyseg.engine.checks import check_some_valid
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align, share_outside
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image

_LARGEST_LABEL = 2**31 - 2


@dataclass(frozen=True, eq=False)
class LoadedImage:
    """An image in memory. `valid` and `scribbles` are shaped like the labels, or None."""

    image: Image
    frames: list[Frame]

    @classmethod
    def of(cls, image: Image) -> Self:
        """Read an image, so that lazy data is not computed again for every method."""
        in_memory = image.replace(
            data=np.asanyarray(image.data),
            mask=None if image.mask is None else np.asarray(image.mask),
            scribbles=None if image.scribbles is None else np.asarray(image.scribbles),
        )
        frames = in_memory.frames()
        check_some_valid(frames)
        return cls(in_memory, frames)

    @cached_property
    def valid(self) -> Mask | None:
        return self._joined([frame.valid for frame in self.frames], fill=True)

    @cached_property
    def scribbles(self) -> Array | None:
        return self._joined([frame.scribbles for frame in self.frames], fill=False)

    @property
    def filled_frames(self) -> list[Frame]:
        """The frames that have valid pixels."""
        return [frame for frame in self.frames if frame.n_valid]

    @property
    def neighbors(self) -> Mask:
        """The structure that joins a pixel to those beside it, and never to another frame."""
        structure = scipy.ndimage.generate_binary_structure(len(self.image.spatial_shape), 1)
        empty = np.zeros_like(structure)
        axis = self.image.label_frame_axis
        return structure if axis is None else np.stack([empty, structure, empty], axis)

    def by_frame(self, array: Array) -> Array:
        """View an array that is shaped like the labels as (frame, *spatial)."""
        axis = self.image.label_frame_axis
        return array[np.newaxis] if axis is None else np.moveaxis(array, axis, 0)

    def masked(self, labels: Array) -> Array:
        """Return labels with 0 wherever the image is not segmented."""
        return labels if self.valid is None else labels * self.valid

    def checked_labels(self, labels: Any, name: str) -> tuple[Array, tuple[str, ...]]:
        """Return a label image on this one's grid as unsigned integers, and notes on aligning it.

        NaN becomes 0.
        """
        notes: tuple[str, ...] = ()
        if isinstance(labels, Image):
            aligned = align(labels, self.image, name)
            notes = aligned.notes
            if outside := share_outside(labels, self.image):
                notes += (f"{outside:.1%} of the {name} lies outside the image, and is left out.",)
            labels = aligned.data
        shape = checks.array(labels, name).shape
        if shape != self.image.label_shape:
            raise InputError(
                f"The shape of the {name}, {shape}, differs from the image's, "
                f"{self.image.label_shape}. "
                "Pass one label per pixel of this image, with no colour axis."
            )
        labels = checks.labels(labels, name)
        if int(labels.max()) > _LARGEST_LABEL:
            raise InputError(f"The {name} has values above {_LARGEST_LABEL:,}. Renumber them.")
        return self.masked(labels.astype(label_dtype(labels.max()))), notes

    def _joined(self, parts: list[Any], fill: bool) -> Array | None:
        if all(part is None for part in parts):
            return None
        blank = np.broadcast_to(fill, self.image.spatial_shape)
        axis = self.image.label_frame_axis
        filled = [blank if part is None else part for part in parts]
        return filled[0] if axis is None else np.stack(filled, axis)
