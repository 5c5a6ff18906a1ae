"""NRRD and MetaImage, through SimpleITK, which turns every anatomical space into LPS."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import convert, is_length, unit_symbol
from napari_fuzzyseg.io import class_names, voxel_order
from napari_fuzzyseg.io.formats import Format, Series, check_size, layout_by_reading
from napari_fuzzyseg.io.medical_extra import library

_HEADER_BYTES = 1 << 20
_OWN = "fuzzyseg_"  # starts the keys for what neither format has a field for
_COLOUR_KINDS = re.compile(r"\b(RGBA?|[34])-color\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class VolumeGrid:
    """A file's lengths along x, y and any z and t, with its 4×4 affine in that order."""

    lengths: tuple[int, ...]
    affine: Array

    def holds(self, image: Image) -> bool:
        return voxel_order.label_layout(self.lengths)[1] == image.label_shape and np.allclose(
            voxel_order.image_affine(self.affine, self.lengths), image.affine, atol=0
        )


def list_series(path: Path) -> list[Series]:
    """Name a detached data file too, so that a change to it is noticed."""
    fields = _fields(path)
    name = fields.get("data file") or fields.get("datafile") or fields.get("ElementDataFile", "")
    return [Series(path, parts=(path, data) if (data := path.parent / name).is_file() else ())]


def read(series: Series, as_labels: bool) -> Image:
    """Read a picture, a volume or a series of volumes. A vector's components are channels."""
    sitk, fields = library("SimpleITK"), _fields(series.path)
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_image_io(series.path))
    reader.SetFileName(str(series.path))
    try:
        reader.ReadImageInformation()
        item_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        check_size((*reader.GetSize(), reader.GetNumberOfComponents()), 2 * item_bytes)
        volume = reader.Execute()
    except RuntimeError:  # its message quotes the header
        raise InputError(
            "It is truncated or damaged, or its data file is missing. Copy it again."
        ) from None
    if volume.GetDimension() > 4:
        raise InputError(f"It has {volume.GetDimension()} axes, and 4 is the most. Split it.")
    geometry = _geometry(volume, fields)
    axes, shape = voxel_order.label_layout(volume.GetSize())
    data = sitk.GetArrayFromImage(volume).reshape(*shape, -1)
    if any(re.fullmatch(r"Segment\d+_ID", key) for key in fields):
        return _segmentation(Image(data, axes + "C", **geometry), fields)
    if data.shape[-1] == 1:
        names, is_labels = fields.get(_OWN + class_names.KEY, ""), _OWN + "labels" in fields
        image = Image(data[..., 0], axes, is_labels=is_labels, **geometry)
        return image.replace(class_names=class_names.from_line(names))
    if _is_colour(data, fields):
        return Image(data, axes + "S", **geometry)
    is_sequence = "T" not in axes and fields.get("axis 0 index type") == "numeric"  # Slicer's
    return Image(np.moveaxis(data, -1, 0), ("T" if is_sequence else "C") + axes, **geometry)


def write(path: Path, image: Image) -> None:
    """Write labels or an image, compressed and in mm, which is what other programs assume."""
    sitk = library("SimpleITK")
    if isinstance(image.header, VolumeGrid) and image.header.holds(image):
        grid, order = image.header, image.label_axes
    else:
        grid, order = _new_grid(image), "TZYX"
    data = voxel_order.channels_last(image, order)
    data = data.astype("f4" if data.dtype == np.float16 else data.dtype.newbyteorder("="))
    has_channels = image.channel_axis is not None
    shape = grid.lengths[::-1] + data.shape[-1:] * has_channels
    volume = sitk.GetImageFromArray(data.reshape(shape), isVector=has_channels)
    _place(volume, grid.affine * _millimetres(image.unit), image.frame_interval)
    own = {
        "unit": image.unit if is_length(image.unit) else "pixel",
        "coordinates": image.coordinates,
        "channels": has_channels and ("colour" if image.rgb else "plain"),
        "labels": image.is_labels and "yes",
        class_names.KEY: class_names.to_line(image.class_names),
        "time_unit": image.frame_interval and "s",
    }
    for key, value in own.items():
        if value:
            volume.SetMetaData(_OWN + key, str(value).replace("µ", "u").replace("Å", "angstrom"))
    lower_case = path.with_suffix(path.suffix.lower())  # ITK goes by the suffix
    try:
        sitk.WriteImage(volume, str(lower_case), useCompression=True)
    except RuntimeError as error:
        raise OSError("It cannot be written. Check its folder and the free space.") from error
    lower_case.replace(path)


def _image_io(path: Path) -> str:
    return "NrrdImageIO" if path.suffix.lower() in NRRD.suffixes else "MetaImageIO"


def _fields(path: Path) -> dict[str, str]:
    """Return the header as text, since SimpleITK passes over units, kinds and data files."""
    with path.open("rb") as file:
        lines = file.read(_HEADER_BYTES).decode(errors="replace").splitlines()
    fields = {}
    for line in takewhile(bool, lines):
        key, *value = re.split(r":=|: | = ", line, maxsplit=1)
        fields[key] = "".join(value).strip()
        if key == "ElementDataFile":
            break
    return fields


def _geometry(volume: Any, fields: dict[str, str]) -> dict[str, Any]:
    """Return the geometry as keywords of `Image`."""
    ndim, spacing = volume.GetDimension(), volume.GetSpacing()
    n = min(ndim, 3)
    affine = np.diag([1, 1, spacing[0], 1.0])
    affine[:n, :n] = (np.reshape(volume.GetDirection(), (ndim, ndim)) * spacing)[:n, :n]
    affine[:n, 3] = volume.GetOrigin()[:n]
    has_place = any(key in fields for key in ("space directions", "Offset", "Position", "Origin"))
    has_size = has_place or any(k in fields for k in ("spacings", "ElementSpacing", "ElementSize"))
    stated = re.search(r'"([^"]+)"', fields.get("space units") or fields.get("units", ""))
    unit = unit_symbol(stated[1]) if stated else "mm" if has_size else None
    if _OWN + "unit" in fields:
        meant = unit_symbol(fields[_OWN + "unit"])
        affine[:3] *= _millimetres(unit) / _millimetres(meant)
        unit = meant
    is_patient = n == 3 and ("space" in fields or "ElementDataFile" in fields)
    coordinates = "image" if not has_place else "patient" if is_patient else "stage"
    if fields.get(_OWN + "coordinates") in ("image", "stage"):
        coordinates = fields[_OWN + "coordinates"]
    return {
        "affine": voxel_order.image_affine(affine, volume.GetSize()),
        "unit": unit,
        "coordinates": coordinates,
        "frame_interval": spacing[3] if ndim == 4 and _OWN + "time_unit" in fields else None,
        "header": VolumeGrid(volume.GetSize(), affine),
    }


def _is_colour(data: Array, fields: dict[str, str]) -> bool:
    """ITK writes RGB as any other vector, so three or four bytes are taken for colour too."""
    if data.shape[-1] not in (3, 4):
        return False
    if _OWN + "channels" in fields:
        return fields[_OWN + "channels"] == "colour"
    kinds = fields.get("kinds", "")
    return bool(_COLOUR_KINDS.search(kinds)) or (data.dtype == np.uint8 and "list" not in kinds)


def _segmentation(layers: Image, fields: dict[str, str]) -> Image:
    """Flatten Slicer's layers, each of which numbers its own segments."""
    n_segments = sum(bool(re.fullmatch(r"Segment\d+_ID", key)) for key in fields)
    values = [int(fields.get(f"Segment{n}_LabelValue", 1)) for n in range(n_segments)]
    are_distinct = len(set(values)) == n_segments
    numbers = values if are_distinct or layers.n_channels == 1 else range(1, n_segments + 1)
    names = {number: fields.get(f"Segment{n}_Name", "") for n, number in enumerate(numbers)}
    if layers.n_channels == 1:
        return layers.with_data(layers.data[..., 0]).replace(is_labels=True, class_names=names)
    labels = np.zeros(layers.label_shape, np.min_scalar_type(max(n_segments, *values)))
    notes = [] if are_distinct else ["Its segments were numbered from 1, in the file's order."]
    for n, value in enumerate(values):
        inside = layers.data[..., int(fields.get(f"Segment{n}_Layer", n))] == value
        labels[inside] = numbers[n]
    if n_shared := np.count_nonzero(np.count_nonzero(layers.data, axis=-1) > 1):
        notes.append(f"Its segments overlap in {n_shared:,} voxels, which went to the later one.")
    return layers.with_data(labels).replace(is_labels=True, class_names=names, notes=notes)


def _new_grid(image: Image) -> VolumeGrid:
    """A plane has two axes, unless they cannot say where it lies."""
    lengths, affine = voxel_order.file_lengths(image), voxel_order.file_affine(image)
    is_flat = image.coordinates != "patient" and not affine[2, [0, 1, 3]].any()
    return VolumeGrid(lengths[:2] if image.label_axes == "YX" and is_flat else lengths, affine)


def _place(volume: Any, affine: Array, frame_interval: float | None) -> None:
    ndim = volume.GetDimension()
    n = min(ndim, 3)
    steps = np.diag([1, 1, 1, frame_interval or 1.0])[:ndim, :ndim]
    steps[:n, :n] = affine[:n, :n]
    spacing = np.linalg.norm(steps, axis=0)
    volume.SetSpacing(spacing.tolist())
    volume.SetDirection((steps / spacing).ravel().tolist())
    volume.SetOrigin([*affine[:n, 3].tolist(), 0.0][:ndim])


def _millimetres(unit: str | None) -> float:
    return convert(1, unit, "mm") if unit and is_length(unit) else 1


NRRD = Format(
    "NRRD",
    (".seg.nrrd", ".nrrd", ".nhdr"),
    read,
    write,
    (".seg.nrrd", ".nrrd"),
    list_series,
    results_suffix=lambda suffix: ".nrrd",
    read_layout=layout_by_reading(read),
)
MHA = Format(
    "MHA",
    (".mha", ".mhd"),
    read,
    write,
    (".mha",),
    list_series,
    results_suffix=lambda _: ".mha",
    read_layout=layout_by_reading(read),
)
