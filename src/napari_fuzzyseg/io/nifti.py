"""NIfTI. Arrays are held with their axes reversed, as (T)ZYX, which is how napari slices them."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.units import MICROMETRE
from napari_fuzzyseg.io.image_file import (
    ImageFile,
    check_size,
    spacing_along,
)

_FILE_AXES = "XYZTC"
_UNITS = {"mm": "mm", "micron": MICROMETRE, "meter": "m"}
_MOST_COMPRESSION = 1032  # the limit of gzip's method
_GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_AFFINE_TOLERANCE = 1e-3


def read(path: Path, as_labels: bool) -> ImageFile:
    """Read a volume, with its intensity scaling applied and its axes of length 1 dropped."""
    volume: Any = nibabel.load(path, mmap=False)
    shape, header = volume.shape, volume.header
    _check_declared_size(path, shape, header.get_data_dtype().itemsize)
    if len(shape) > len(_FILE_AXES):
        raise InputError(f"It has {len(shape)} axes, and 5 is the most. Split it.")
    n_channels = math.prod(shape[4:])
    data = np.asarray(volume.dataobj).T.reshape(
        (n_channels,) * (n_channels > 1) + label_shape(header)
    )
    axes = "C" * (n_channels > 1) + label_axes(header)
    if data.dtype.names:
        data, axes = structured_to_unstructured(data), axes + "S"
    # The header holds float32, whose shortest spelling is what the scanner meant.
    zooms = [
        float(str(zoom)) for zoom, n in zip(header.get_zooms()[:3], shape, strict=False) if n > 1
    ]
    spacing = spacing_along(axes, dict(zip("XYZ", zooms, strict=False)))
    return ImageFile(data, axes, spacing, _UNITS.get(header.get_xyzt_units()[0], "mm"), header)


def write(path: Path, image: ImageFile) -> None:
    """Write labels, or memberships as a last axis, where `image.header` or the spacing says."""
    data = np.asarray(image.in_order(_FILE_AXES).data)
    source = _header_from_spacing(image) if image.header is None else image.header
    shape = source.get_data_shape()[: 4 if "T" in image.axes else 3]
    if "C" in image.axes:
        shape = (*shape, *[1] * (3 - len(shape)), data.shape[-1])
    kind = nibabel.Nifti2Image if isinstance(source, nibabel.Nifti2Header) else nibabel.Nifti1Image
    volume = kind(data.reshape(shape), None, dtype=data.dtype)
    # Only the geometry carries over: other fields describe intensities, or the patient.
    for name in _GEOMETRY_FIELDS:
        volume.header[name] = source[name]
    if "C" not in image.axes:
        volume.header.set_intent("label")
    volume.to_filename(path)


def label_shape(header: Any) -> tuple[int, ...]:
    """Return the shape in memory of labels for the volume with this header."""
    return tuple(length for length in header.get_data_shape()[:4][::-1] if length > 1)


def label_axes(header: Any) -> str:
    """Return their axes. A single slice is YX, whichever way it lies."""
    frames = "T" * (math.prod(header.get_data_shape()[3:4]) > 1)
    return frames + "XYZ"[: len(label_shape(header)) - len(frames)][::-1]


def holds_labels(image: ImageFile) -> bool:
    return image.header.get_intent()[0] == "label" and image.data.dtype.kind in "ui"


def is_header(header: object) -> bool:
    return isinstance(header, nibabel.Nifti1Header)


def same_place(header: Any, other: Any) -> bool:
    """Tell whether two headers put equal voxel indices at the same spot."""
    return np.allclose(header.get_best_affine(), other.get_best_affine(), atol=_AFFINE_TOLERANCE)


def _check_declared_size(path: Path, shape: tuple[int, ...], item_bytes: int) -> None:
    most = path.stat().st_size * (_MOST_COMPRESSION if path.suffix.lower() == ".gz" else 1)
    if math.prod(shape) * item_bytes > most:
        raise InputError(
            f"It declares {' × '.join(map(str, shape))} values, more than a file of its size can "
            "hold, so it is truncated or damaged. Copy it again."
        )
    check_size(shape, item_bytes)


def _header_from_spacing(image: ImageFile) -> Any:
    lengths = dict(zip(image.axes, image.data.shape, strict=True))
    zooms = [image.sizes.get(letter, 1.0) for letter in "XYZ"]
    header = nibabel.Nifti1Header()
    header.set_data_shape([lengths.get(letter, 1) for letter in "XYZT"[: 3 + ("T" in lengths)]])
    header.set_qform(np.diag([*zooms, 1]), "aligned")
    header.set_sform(np.diag([*zooms, 1]), "aligned")
    header.set_xyzt_units(next((code for code, u in _UNITS.items() if u == image.unit), "unknown"))
    return header
