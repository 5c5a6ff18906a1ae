"""napari's File > Open for NIfTI, and File > Save for labels as NIfTI or calibrated TIFF."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import napari
import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.units import plain_unit
from napari_fuzzyseg.io import files, nifti
from napari_fuzzyseg.io.atomic import replacing
from napari_fuzzyseg.io.image_file import SPATIAL_AXES, ImageFile
from napari_fuzzyseg.widgets.file_layers import NIFTI_HEADER, LayerData, image_layer, labels_layer

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Return the reader if all the files are NIfTI. Other formats are left to napari."""
    is_nifti = all(files.image_suffix(each) in files.NIFTI_SUFFIXES for each in _listed(path))
    return _read if is_nifti else None


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a Labels layer with its spacing, or with the affine of the NIfTI image under it."""
    labels = _narrowed(np.asarray(data[0] if attributes.get("multiscale") else data))
    try:
        _write(Path(path), labels, attributes)
    except InputError as error:  # napari would take any ValueError for "no writer found"
        raise OSError(f"Cannot save {Path(path).name}. {error}") from error
    return [path]


def _write(path: Path, labels: Array, attributes: dict[str, Any]) -> None:
    image = _calibrated(labels, attributes)
    if files.image_suffix(path) in files.NIFTI_SUFFIXES:
        image = replace(image, header=_header_for(labels, attributes))
        if image.header is not None:
            image = replace(image, axes=nifti.label_axes(image.header))
    with replacing(path) as partial:
        files.write_image(partial, image)


def _listed(path: Paths) -> list[Path]:
    return [Path(each) for each in (path if isinstance(path, list) else [path])]


def _read(path: Paths) -> list[LayerData]:
    layers = []
    for each in _listed(path):
        try:
            file = files.read_image(each)
        except InputError as error:
            raise InputError(f"Cannot open {each.name}. {error}") from error
        as_layer = labels_layer if nifti.holds_labels(file) else image_layer
        if _is_mask(file.data):  # only a Labels layer can be chosen as a mask
            file, as_layer = replace(file, data=file.data.astype(np.uint8)), labels_layer
        layers.append(as_layer(file, files.image_stem(each)))
    return layers


def _is_mask(data: Array) -> bool:
    return bool(data.max() == 1 and np.count_nonzero(data) == np.count_nonzero(data == 1))


def _narrowed(labels: Array) -> Array:
    """Use a type that ImageJ and NIfTI readers know, if the labels allow it."""
    return labels if labels.min() < 0 else labels.astype(label_dtype(labels.max()), copy=False)


def _calibrated(labels: Array, attributes: dict[str, Any]) -> ImageFile:
    named = "".join(label[:1] for label in attributes["axis_labels"]).upper()
    if labels.ndim > len("TZCYX"):
        raise InputError(f"These labels have {labels.ndim} axes, and 5 is the most. Split them.")
    usual = {2: "YX", 3: "TYX" if named.startswith("T") else "ZYX", 4: "TZYX", 5: "TZCYX"}
    axes = named if named in ("TCYX", "ZCYX", "ZTYX", "TCZYX", "CZYX") else usual[labels.ndim]
    units = attributes["units"]
    unit = units[-1]
    spacing = tuple(
        abs(float((size * own).m_as(unit) if own.is_compatible_with(unit) else size))
        for letter, size, own in zip(axes, attributes["scale"], units, strict=True)
        if letter in SPATIAL_AXES
    )
    symbol = plain_unit(f"{unit:~}")
    return ImageFile(labels, axes, spacing if symbol or set(spacing) != {1} else None, symbol)


def _header_for(labels: Array, attributes: dict[str, Any]) -> Any:
    """Return the layer's own NIfTI header, or that of the image which it was painted on."""
    own = attributes["metadata"].get(NIFTI_HEADER)
    if own is not None and nifti.label_shape(own) == labels.shape:
        return own
    layers = viewer.layers if (viewer := napari.current_viewer()) else []
    under = [
        layer
        for layer in layers
        if NIFTI_HEADER in layer.metadata
        and nifti.label_shape(layer.metadata[NIFTI_HEADER]) == labels.shape
    ]
    under = [layer for layer in under if layer.visible] or under
    headers = [layer.metadata[NIFTI_HEADER] for layer in under]
    if not all(nifti.same_place(headers[0], header) for header in headers):
        raise InputError(
            f"These labels fit {' and '.join(layer.name for layer in under)}, whose affines "
            "differ. Show only the image that they belong to, and save again."
        )
    return headers[0] if headers else None
