"""How a layer's world relates to the geometry of the file that it came from."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from napari.layers import Layer
from scipy.optimize import linear_sum_assignment

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.geometry import step_lengths
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files

FILE_KEY = "fuzzyseg_file"
"""In a layer's metadata: the `FileGrid` of the file that it was read as, made from or drawn on."""


@dataclass(frozen=True, eq=False)
class FileGrid:
    """A file's image without its pixels, and where napari shows it.

    Attributes
    ----------
    shown
        The affine from a stored pixel's (z, y, x, 1) to napari's world.
    order
        For each stored spatial axis, which of the layer's spatial axes it is.
    is_applied
        False for a layer that napari's own reader opened, which it shows in pixels.
    """

    image: Image
    shown: Array
    order: tuple[int, ...]
    is_applied: bool = True

    @classmethod
    def for_display(cls, image: Image) -> Self:
        """Show a scan with its axes along the patient's, and any other image as it is stored.

        napari cannot slice obliquely. So an oblique image is shown in a world that is turned with
        it, which images of the same obliquity share, whatever their order or resolution.
        """
        steps, n_axes = image.affine[:3, :3], len(image.spatial_shape)
        is_scan = image.coordinates == "patient"
        if is_scan or steps[0, 1:].any() or steps[1:, 0].any():
            places, signs = _anatomical(steps, n_axes) if is_scan else (np.arange(3), 1)
            shown = np.eye(4)
            shown[:3, :3] = np.eye(3)[:, places] * signs * step_lengths(image.affine)
            shown[:3, 3] = shown[:3, :3] @ np.linalg.solve(steps, image.affine[:3, 3])
        else:
            places, shown = np.arange(3), image.affine.copy()
        if n_axes == 2:
            shown[0, 3] = 0
        order = tuple((places[-n_axes:] - (3 - n_axes)).tolist())
        return cls(image.without_pixels(), shown, order)

    @property
    def to_file(self) -> Array:
        """The affine from napari's world to the file's."""
        return self.image.affine @ np.linalg.inv(self.shown)

    @property
    def has_position(self) -> bool:
        return self.image.coordinates != "image"


def grid_of(layer: Layer) -> FileGrid | None:
    """Return what is known of a layer's file. napari's reader drops it, so it is read again."""
    if FILE_KEY not in layer.metadata and layer.source.reader_plugin == "napari":
        layer.metadata[FILE_KEY] = _grid_in_pixels(Path(layer.source.path), layer.data.shape)
    return layer.metadata.get(FILE_KEY)


def check_slice_order(layer: Layer) -> None:
    """Refuse a series, such as DICOM, whose files napari's reader has stacked by their names."""
    if layer.source.reader_plugin == "napari" and _is_series(Path(layer.source.path)):
        raise InputError(
            f"napari's own reader stacked the files of “{layer.name}” by name, without their "
            "order or geometry. Open the folder again, and choose FuzzySeg as its reader."
        )


@cache
def _is_series(path: Path) -> bool:
    return path.is_dir() and not files.image_suffix(path) and files.format_of(path) is not None


def _grid_in_pixels(path: Path, shape: tuple[int, ...]) -> FileGrid | None:
    """Return the grid of a file that was opened whole, or as a layer per channel."""
    image = files.read_layout(path)
    if image is None or tuple(shape) not in (image.data.shape, image.label_shape):
        return None
    return FileGrid(image, np.eye(4), tuple(range(len(image.spatial_shape))), is_applied=False)


def _anatomical(steps: Array, n_axes: int) -> tuple[Array, Array]:
    """Return the world axis for each stored one, and whether it runs with it or against it."""
    cosines = steps / np.linalg.norm(steps, axis=0)
    nearest = linear_sum_assignment(np.abs(cosines.T), maximize=True)[1]
    signs = np.sign(cosines[nearest, range(3)])
    if n_axes == 3:
        return nearest, signs
    signs[nearest == 0] *= -1  # rows run down the screen, and the head belongs at the top
    return np.array([0, 1, 2] if nearest[1] < nearest[2] else [0, 2, 1]), signs
