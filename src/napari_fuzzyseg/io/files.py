"""Reading and writing an image file of any format, chosen by its suffix."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io import nifti, pictures, tiff, zarr_folders
from napari_fuzzyseg.io.image_file import ImageFile

NIFTI_SUFFIXES = (".nii.gz", ".nii")
ZARR_SUFFIXES = (".ome.zarr", ".zarr")
TIFF_SUFFIXES = (".ome.tiff", ".ome.tif", ".tiff", ".tif")

_READERS: dict[str, Callable[[Path, bool], ImageFile]] = {
    **dict.fromkeys((*TIFF_SUFFIXES, ".btf", ".svs", ".lsm", ".stk"), tiff.read),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".webp"), pictures.read),
    **dict.fromkeys(NIFTI_SUFFIXES, nifti.read),
    **dict.fromkeys(ZARR_SUFFIXES, zarr_folders.read),
}
_WRITERS: dict[str, Callable[[Path, ImageFile], None]] = {
    **dict.fromkeys(TIFF_SUFFIXES, tiff.write),
    **dict.fromkeys(NIFTI_SUFFIXES, nifti.write),
}
FORMAT_NAMES = "TIFF, PNG, JPEG, BMP, WebP, NIfTI and OME-Zarr"


def image_suffix(path: Path) -> str:
    """Return the suffix that marks an image, in lower case, such as ".nii.gz"; or nothing."""
    name = path.name.lower()
    return next((suffix for suffix in _READERS if name.endswith(suffix)), "")


def image_stem(path: Path) -> str:
    """Return an image's name without that suffix."""
    return path.name[: len(path.name) - len(image_suffix(path))]


def output_suffix(source: Path) -> str:
    """Return the suffix for the results of an image: its own, if that format holds them."""
    suffix = image_suffix(source)
    if suffix in ZARR_SUFFIXES:
        return ZARR_SUFFIXES[0]
    return suffix if suffix in NIFTI_SUFFIXES else ".tif"


def read_image(path: str | PathLike[str]) -> ImageFile:
    """Read an image with its axes, spacing and unit.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or of an unknown format.
    """
    return _read(Path(path), as_labels=False)


def read_labels(path: str | PathLike[str]) -> ImageFile:
    """Read a mask or a truth. A palette's indices are class numbers, and so is grey as RGB."""
    image = _read(Path(path), as_labels=True)
    if "S" not in image.axes:
        has_alpha = np.ma.isMaskedArray(image.data)
        return replace(image, data=image.data.filled(0)) if has_alpha else image
    return image.with_labels(_one_value(np.moveaxis(image.data, image.axes.index("S"), 0)))


def write_image(path: Path, image: ImageFile) -> None:
    """Write labels or memberships. Wrap it in `atomic.replacing` to make that atomic."""
    if (write := _WRITERS.get(image_suffix(path))) is None:
        raise InputError(f"This format cannot be written. Use one of {', '.join(_WRITERS)}.")
    write(path, image)


def _read(path: Path, as_labels: bool) -> ImageFile:
    if (read := _READERS.get(image_suffix(path))) is None:
        raise InputError(f"Its format is unknown. The formats are {FORMAT_NAMES}.")
    try:
        return read(path, as_labels)
    except (InputError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"It cannot be opened: {error.strerror or error}.") from error
    except Exception as error:  # decoders raise all kinds for damaged data
        reason = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"It is truncated, damaged or not what its suffix says ({reason}). Copy it again."
        ) from error


def _one_value(samples: Array) -> Array:
    """Return the grey of RGB(A) planes, or number their colours, with black and clear as 0."""
    colours = np.asarray(samples[:3] * (samples[3] > 0) if len(samples) == 4 else samples)
    if (colours == colours[0]).all():
        return colours[0]
    # The codes ascend with the colours, so a class keeps its order in every file of a set.
    codes = np.ravel_multi_index(tuple(colours), [int(colours.max()) + 1] * 3)
    found, numbers = np.unique(codes, return_inverse=True)
    return (numbers + (found[0] != 0)).astype(np.min_scalar_type(len(found)))
