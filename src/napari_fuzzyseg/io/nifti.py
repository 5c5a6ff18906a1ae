"""NIfTI. Arrays are held with their axes reversed, as (T)ZYX, which is how napari slices them."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.geometry import step_lengths, with_spacing
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import MICROMETRE
from napari_fuzzyseg.io.formats import Format, Series, check_size

SUFFIXES = (".nii.gz", ".nii")
_FILE_AXES = "XYZTC"
_UNITS = {"mm": "mm", "micron": MICROMETRE, "meter": "m"}
_MOST_COMPRESSION = 1032  # the limit of gzip's method
_GEOMETRY_FIELDS = (
    *("pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)
_ZYX = [2, 1, 0, 3]
_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_FLOAT32_ERROR = 1e-5


def read(series: Series, as_labels: bool) -> Image:
    """Read a volume, with its intensity scaling applied and its axes of length 1 dropped."""
    volume: Any = nibabel.load(series.path, mmap=False)
    shape, header = volume.shape, volume.header
    _check_declared_size(series.path, shape, header.get_data_dtype().itemsize)
    if len(shape) > len(_FILE_AXES):
        raise InputError(f"It has {len(shape)} axes, and 5 is the most. Split it.")
    n_channels = math.prod(shape[4:])
    data = np.asarray(volume.dataobj).T.reshape(
        (n_channels,) * (n_channels > 1) + _label_shape(header)
    )
    axes = "C" * (n_channels > 1) + _label_axes(header)
    if data.dtype.names:
        data, axes = structured_to_unstructured(data), axes + "S"
    return Image(
        data,
        axes,
        affine=_affine(header),
        coordinates="patient",
        unit=_unit(header),
        header=header,
        is_labels=header.get_intent()[0] == "label",
    )


def write(path: Path, image: Image) -> None:
    """Write labels, or memberships as a last axis."""
    data = np.asarray(image).transpose([image.axes.index(a) for a in "XYZTCS" if a in image.axes])
    source = image.header if _still_describes(image.header, image) else _new_header(image)
    shape = source.get_data_shape()[: 4 if "T" in image.axes else 3]
    if image.channel_axis is not None:
        shape = (*shape, *[1] * (3 - len(shape)), data.shape[-1])
    kind = nibabel.Nifti2Image if isinstance(source, nibabel.Nifti2Header) else nibabel.Nifti1Image
    volume = kind(data.reshape(shape), None, dtype=data.dtype)
    # Only the geometry carries over: other fields describe intensities, or the patient.
    for name in _GEOMETRY_FIELDS:
        volume.header[name] = source[name]
    if image.channel_axis is None:
        volume.header.set_intent("label")
    volume.to_filename(path)


def _label_shape(header: Any) -> tuple[int, ...]:
    return tuple(length for length in header.get_data_shape()[:4][::-1] if length > 1)


def _label_axes(header: Any) -> str:
    """Return the axes in memory. A single slice is YX, whichever way it lies."""
    frames = "T" * (math.prod(header.get_data_shape()[3:4]) > 1)
    return frames + "XYZ"[: len(_label_shape(header)) - len(frames)][::-1]


def _unit(header: Any) -> str:
    return _UNITS.get(header.get_xyzt_units()[0], "mm")


def _affine(header: Any) -> Array:
    lengths = (*header.get_data_shape()[:3], 1, 1)[:3]
    order = sorted((2, 1, 0), key=lambda axis: lengths[axis] > 1)  # a dropped axis becomes z
    affine = (_RAS_TO_LPS @ header.get_best_affine())[_ZYX][:, [*order, 3]]
    # The header holds float32, whose shortest spelling is what the scanner meant.
    zooms = np.array([float(str(zoom)) for zoom in header["pixdim"][1:4][order]])
    steps = step_lengths(affine)
    return with_spacing(
        affine, np.where(np.isclose(zooms, steps, _FLOAT32_ERROR, 0), zooms, steps).tolist()
    )


def _still_describes(header: Any, image: Image) -> bool:
    """Tell whether an image is where it was read, so that both its transforms can be copied."""
    return (
        isinstance(header, nibabel.Nifti1Header)
        and (_label_axes(header), _label_shape(header)) == (image.label_axes, image.label_shape)
        and _unit(header) == image.unit
        and np.allclose(_affine(header), image.affine)
    )


def _new_header(image: Image) -> Any:
    lengths = dict(zip(image.axes, image.data.shape, strict=True))
    affine = image.affine[_ZYX][:, _ZYX]
    if image.coordinates == "patient":
        affine = _RAS_TO_LPS @ affine
    header = nibabel.Nifti1Header()
    header.set_data_shape([lengths.get(letter, 1) for letter in "XYZT"[: 3 + ("T" in lengths)]])
    header.set_qform(affine, "aligned")
    header.set_sform(affine, "aligned")
    header.set_xyzt_units(next((code for code, u in _UNITS.items() if u == image.unit), "unknown"))
    return header


def _check_declared_size(path: Path, shape: tuple[int, ...], item_bytes: int) -> None:
    most = path.stat().st_size * (_MOST_COMPRESSION if path.suffix.lower() == ".gz" else 1)
    if math.prod(shape) * item_bytes > most:
        raise InputError(
            f"It declares {' × '.join(map(str, shape))} values, more than a file of its size can "
            "hold, so it is truncated or damaged. Copy it again."
        )
    check_size(shape, item_bytes)


FORMAT = Format("NIfTI", SUFFIXES, read, write, SUFFIXES, results_suffix=lambda suffix: suffix)
