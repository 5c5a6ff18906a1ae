"""NIfTI. Arrays are held with their axes reversed, as (T)ZYX, which is how napari slices them."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import class_names, nifti_geometry
from napari_fuzzyseg.io.formats import Format, Series, check_size, layout_by_reading
from napari_fuzzyseg.io.voxel_order import channels_last, label_layout

SUFFIXES = (".nii.gz", ".nii")
_NAMES_START = f"fuzzyseg_{class_names.KEY}=".encode()  # of a comment in the header's extensions
_COMMENT = 6  # the extension's code
_MOST_AXES = 5
_MOST_COMPRESSION = 1032  # the limit of gzip's method
_FLOAT32_ERROR = 1e-6
_CHANNELS = "channels"  # as the intent's name, where they take the axis of time


def read(series: Series, as_labels: bool) -> Image:
    """Read a volume, with its intensity scaling applied and its axes of length 1 dropped."""
    import nibabel  # with pydicom, a quarter of a second that other formats are spared

    volume: Any = nibabel.load(series.path, mmap=False)
    shape, header = volume.shape, volume.header
    _check_declared_size(series.path, shape, header.get_data_dtype().itemsize)
    if len(shape) > _MOST_AXES:
        raise InputError(f"It has {len(shape)} axes, and {_MOST_AXES} is the most. Split it.")
    if len(shape) == 4 and header.get_intent()[2] == _CHANNELS:
        header.set_data_shape(shape := (*shape[:3], 1, shape[3]))
    axes, label_shape = label_layout(shape[:4])
    data = _real_values(volume.dataobj).T.reshape(-1, *label_shape)
    data, axes = (data, "C" + axes) if len(data) > 1 else (data[0], axes)
    if data.dtype.names:
        data, axes = structured_to_unstructured(data), axes + "S"
    is_labels = header.get_intent()[0] == "label"
    image = Image(data, axes, header=header, is_labels=is_labels, **nifti_geometry.read(header))
    comments = [each.get_content() for each in header.extensions if each.get_code() == _COMMENT]
    line = next((each for each in comments if each.startswith(_NAMES_START)), b"")
    return image.replace(class_names=class_names.from_line(line.decode()))


def write(path: Path, image: Image) -> None:
    """Write labels or an image. Only the geometry carries over from the file it was read from."""
    import nibabel

    if nifti_geometry.still_describes(image.header, image):
        source, order = image.header, image.label_axes
    else:
        source, order = nifti_geometry.new_header(image), "TZYX"
    data = channels_last(image, order[::-1])
    if data.dtype == np.float16:
        data = data.astype(np.float32)
    if image.rgb and data.dtype == np.uint8:
        data = unstructured_to_structured(data, names=list("RGBA"[: data.shape[-1]]))
    lengths = source.get_data_shape()[:4]
    shape = lengths if math.prod(lengths[3:]) > 1 else lengths[:3]
    if data.ndim > len(image.label_axes):
        # Tools for scans expect memberships on the fourth axis. The standard has channels fifth.
        of_scan = image.coordinates == "patient" and data.dtype.kind == "f"
        shape = (*shape, *[1] * ((3 if of_scan else 4) - len(shape)), data.shape[-1])
    is_long = isinstance(source, nibabel.Nifti2Header) or max(shape) > np.iinfo(np.int16).max
    kind = nibabel.Nifti2Image if is_long else nibabel.Nifti1Image
    volume = kind(data.reshape(shape), None, dtype=data.dtype)
    nifti_geometry.copy(source, volume.header)
    if len(shape) == _MOST_AXES and not of_scan:
        volume.header.set_intent("vector")
    elif data.ndim > len(image.label_axes):
        volume.header.set_intent("none", name=_CHANNELS)
    elif image.is_labels and image.channel_axis is None:
        volume.header.set_intent("label")
    if image.class_names:
        comment = _NAMES_START + class_names.to_line(image.class_names).encode()
        volume.header.extensions.append(nibabel.nifti1.Nifti1Extension(_COMMENT, comment))
    volume.to_filename(path)


def _real_values(stored: Any) -> Array:
    """Apply the slope. Whole numbers that it has only quantised become whole again."""
    values, step = np.asarray(stored), abs(stored.slope)
    if stored.dtype.kind not in "ui" or step > 0.5:
        return values
    whole = np.rint(values)
    error = step / 2 + _FLOAT32_ERROR * np.abs(whole).max()
    return whole if np.abs(values - whole).max() <= error else values


def _check_declared_size(path: Path, shape: tuple[int, ...], item_bytes: int) -> None:
    most = path.stat().st_size * (_MOST_COMPRESSION if path.suffix.lower() == ".gz" else 1)
    if math.prod(shape) * item_bytes > most:
        raise InputError(
            f"It declares {' × '.join(map(str, shape))} values, more than a file of its size can "
            "hold, so it is truncated or damaged. Copy it again."
        )
    check_size(shape, item_bytes)


FORMAT = Format(
    "NIfTI",
    SUFFIXES,
    read,
    write,
    SUFFIXES,
    results_suffix=lambda suffix: suffix,
    read_layout=layout_by_reading(read),
)
