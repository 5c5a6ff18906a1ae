"""Writes an image for ImageJ or as OME-TIFF, with its place in the fields that others read."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, is_lazy
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import SPATIAL_AXES, spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import LENGTHS, MICROMETRE
from napari_fuzzyseg.io import class_names
from napari_fuzzyseg.io.tiff import imagej, ome, pieces

TILE = 512
_IMAGEJ_ORDER = "TZCYXS"
_IMAGEJ_DTYPES = (np.uint8, np.uint16, np.float32)
_ASCII_SPELLINGS = {MICROMETRE: "micron", "in": "inch", "Å": r"\u00C5"}
_MOST_CLASSIC_BYTES = 2**31  # leaves room for data that compression enlarges


def write(path: Path, image: Image) -> None:
    """Write for ImageJ, or as OME-TIFF if the name says so or ImageJ cannot hold the array."""
    is_named_ome = path.stem.lower().endswith(".ome")
    stored = image.in_order(_storage_order(image.axes))
    annotation = _annotation(image, stored.axes)
    is_plain = not (annotation or is_named_ome or _origin(image))
    if image.is_labels and not is_plain:  # a plain file keeps the bytes that results folders hold
        annotation["content"] = "labels"
    data = _in_storable_type(stored.data)
    is_big = is_lazy(data) or data.nbytes > _MOST_CLASSIC_BYTES
    for_imagej = not (is_big or is_named_ome) and _suits_imagej(stored, data.dtype)
    tifffile.imwrite(
        path,
        _tiles_of(data, stored.axes.index("Y")) if is_big else data,
        shape=data.shape,
        dtype=data.dtype,
        tile=(TILE, TILE) if is_big else None,
        bigtiff=is_big,
        photometric="rgb" if image.rgb else "minisblack",
        planarconfig="contig" if image.rgb else None,
        compression="zlib",
        compressionargs={"level": 1},
        **(_imagej_options if for_imagej else _ome_options)(stored, annotation),
    )


def _storage_order(axes: str) -> str:
    """Return the axes so that pages are planes, as other programs expect."""
    return axes if axes.endswith("YX") and "S" not in axes else _IMAGEJ_ORDER


def _suits_imagej(image: Image, dtype: Any) -> bool:
    if image.axes != "".join(letter for letter in _IMAGEJ_ORDER if letter in image.axes):
        return False
    return dtype == np.uint8 and image.data.shape[-1] == 3 if image.rgb else dtype in _IMAGEJ_DTYPES


def _in_storable_type(data: Any) -> Any:
    """Convert the types that OME lacks."""
    if data.dtype == np.float16:
        return data.astype(np.float32)
    if data.dtype.kind not in "iu" or data.dtype.itemsize < 8:
        return data
    low, high = int(np.min(data)), int(np.max(data))
    for dtype in (np.int32, np.uint32):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return data.astype(dtype)
    raise InputError("Its values need 64 bits, and TIFF readers take 32. Renumber the labels.")


def _annotation(image: Image, stored_axes: str) -> dict[str, str]:
    """Return what the fields of ImageJ and OME cannot say."""
    annotation = {}
    if image.rgb or stored_axes != image.axes:
        annotation["axes"] = image.axes
    if image.class_names:
        annotation[class_names.KEY] = class_names.to_line(image.class_names)
    is_off_plane = "Z" not in image.axes and image.affine[0, 3]
    if image.coordinates == "patient" or not _is_upright(image) or is_off_plane:
        annotation["affine"] = " ".join(map(repr, image.affine.ravel().tolist()))
        annotation["coordinates"] = image.coordinates
    return annotation


def _is_upright(image: Image) -> bool:
    return np.array_equal(np.sign(image.affine[:3, :3]), np.eye(3))


def _stated_sizes(image: Image) -> dict[str, float]:
    sizes = zip(spatial_letters(image.axes), image.spacing, strict=True)
    is_stated = image.is_calibrated or _origin(image)
    return {a: size for a, size in sizes if is_stated and a not in image.unknown_steps}


def _origin(image: Image) -> dict[str, float]:
    places = zip(SPATIAL_AXES, image.affine[:3, 3].tolist(), strict=True)
    origin = {letter: place for letter, place in places if letter in image.axes}
    return origin if any(origin.values()) and _is_upright(image) else {}


def _imagej_options(image: Image, annotation: dict[str, str]) -> dict[str, Any]:
    keys: dict[str, Any] = {"axes": image.axes}
    options: dict[str, Any] = {"imagej": True, "metadata": keys}
    sizes = _stated_sizes(image)
    if {"X", "Y"} <= set(sizes):
        unit = image.unit or "pixel"
        keys["unit"] = _ASCII_SPELLINGS.get(unit, unit).encode("ascii", "backslashreplace").decode()
        options["resolution"] = (1 / sizes["X"], 1 / sizes["Y"])
        if "Z" in sizes:
            keys["spacing"] = sizes["Z"]
        elif "Z" in image.axes and image.spacing[0] != 1:  # which ImageJ would assume
            annotation = annotation | {"unknown_steps": "Z"}
    for letter, place in _origin(image).items():
        keys[f"{letter.lower()}origin"] = 0 - place / sizes.get(letter, 1)
    if "T" in image.axes and image.frame_interval:
        keys["finterval"] = image.frame_interval
    if image.channel_names and "C" in image.axes:
        keys["Labels"] = list(image.channel_names) * math.prod(image.label_shape[:-2])
    keys.update({imagej.PREFIX + key: value for key, value in annotation.items()})
    return options


def _ome_options(image: Image, annotation: dict[str, str]) -> dict[str, Any]:
    # A fixed identifier, so that the same labels give the same bytes.
    keys: dict[str, Any] = {"axes": image.axes, "UUID": "00000000-0000-0000-0000-000000000000"}
    unit = image.unit if image.unit in LENGTHS else "pixel"
    for letter, size in _stated_sizes(image).items():
        keys |= {f"PhysicalSize{letter}": size, f"PhysicalSize{letter}Unit": unit}
    if "T" in image.axes and image.frame_interval:
        keys |= {"TimeIncrement": image.frame_interval, "TimeIncrementUnit": "s"}
    if image.channel_names and not image.rgb:
        keys["Channel"] = {"Name": list(image.channel_names)}
    if _origin(image):
        keys["Plane"] = _plane_positions(image, unit)
    if annotation:
        keys["MapAnnotation"] = {"Namespace": ome.NAMESPACE, **annotation}
    return {"ome": True, "metadata": keys}


def _plane_positions(image: Image, unit: str) -> list[dict[str, Any]]:
    origin, step = _origin(image), _stated_sizes(image).get("Z", 0)
    planes = []
    for index in np.ndindex(image.data.shape[: image.axes.index("Y")]):
        depth = step * index[image.axes.index("Z")] if "Z" in origin else 0
        position = {f"Position{a}": place + depth * (a == "Z") for a, place in origin.items()}
        planes.append(position | {f"{key}Unit": unit for key in position})
    return planes


def _tiles_of(data: Any, y_axis: int) -> Iterator[Array]:
    """Yield a chunked array's tiles in the order of a TIFF, reading a few at a time."""
    height, width = data.shape[y_axis : y_axis + 2]
    run = pieces.PIECE_PIXELS // TILE
    for plane in np.ndindex(data.shape[:y_axis]):
        for top in range(0, height, TILE):
            for start in range(0, width, run):
                progress.report()
                band = np.asarray(data[(*plane, slice(top, top + TILE), slice(start, start + run))])
                yield from (band[:, left : left + TILE] for left in range(0, band.shape[1], TILE))
