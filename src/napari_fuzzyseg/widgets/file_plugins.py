"""napari's File > Open for NIfTI, and File > Save for labels as NIfTI or calibrated TIFF."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files, nifti
from napari_fuzzyseg.io.atomic import replacing
from napari_fuzzyseg.widgets.file_layers import FILE_KEY, LayerData, image_layer, labels_layer

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Return the reader if all the files are NIfTI. Other formats are left to napari."""
    is_nifti = all(files.image_suffix(each) in nifti.SUFFIXES for each in _listed(path))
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
    scan = _scan_under(labels, attributes) if files.format_of(path) is nifti.FORMAT else None
    image = _calibrated(labels, attributes) if scan is None else scan.with_data(labels)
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
        as_layer = image_layer
        if files.holds_labels(file):
            file, as_layer = files.to_labels(file), labels_layer
        layers.append(as_layer(file, files.image_stem(each)))
    return layers


def _narrowed(labels: Array) -> Array:
    """Use a type that ImageJ and NIfTI readers know, if the labels allow it."""
    return labels if labels.min() < 0 else labels.astype(label_dtype(labels.max()), copy=False)


def _calibrated(labels: Array, attributes: dict[str, Any]) -> Image:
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
    return Image(labels, axes, spacing=spacing, unit=f"{unit:~}")


def _scan_under(labels: Array, attributes: dict[str, Any]) -> Image | None:
    """Return the scan that a layer was read as or made from, or that it was painted on."""
    own = attributes["metadata"].get(FILE_KEY)
    if own is not None and own.label_shape == labels.shape:
        return own
    layers = viewer.layers if (viewer := napari.current_viewer()) else []
    under = [
        layer
        for layer in layers
        if FILE_KEY in layer.metadata and layer.metadata[FILE_KEY].label_shape == labels.shape
    ]
    under = [layer for layer in under if layer.visible] or under
    scans = [layer.metadata[FILE_KEY] for layer in under]
    if not all(np.allclose(scans[0].affine, scan.affine, atol=1e-3) for scan in scans):
        raise InputError(
            f"These labels fit {' and '.join(layer.name for layer in under)}, whose affines "
            "differ. Show only the image that they belong to, and save again."
        )
    return scans[0] if scans else None
