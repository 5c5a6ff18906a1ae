"""Decodes the planes of a DICOM image, and stacks them by their positions."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.dicom import slices
from napari_fuzzyseg.io.dicom.listing import planes_in
from napari_fuzzyseg.io.dicom.planes import Plane, damaged, planes_of
from napari_fuzzyseg.io.formats import Series, check_size
from napari_fuzzyseg.io.medical_extra import library

_PEAK_BYTES = 8  # for each value, as decoded and as stacked


def read(series: Series, as_labels: bool) -> Image:
    """Read an image in real values, such as HU. MONOCHROME1 is inverted, as it is displayed."""
    planes = planes_in(series)
    first = planes[0]
    if first.is_mosaic:
        raise InputError("Its slices are tiled as a mosaic. Convert it to NIfTI with dcm2niix.")
    check_size((len(planes), *first.shape), _PEAK_BYTES)
    data, geometry = _placed(planes) if first.is_placed else _unplaced(planes)
    kept = [(a, n) for a, n in zip("TZYXS", data.shape, strict=True) if n > 1 or a in "YX"]
    if not first.spacing:
        geometry = {"notes": geometry["notes"]}
    geometry["notes"] = (*first.notes, *geometry["notes"])
    return Image(
        data.reshape([length for _, length in kept]),
        "".join(letter for letter, _ in kept),
        unit="mm" if first.spacing else None,
        frame_interval=first.frame_interval or None if len(data) > 1 else None,
        **geometry,
    )


def _placed(planes: list[Plane]) -> tuple[Array, dict[str, Any]]:
    """Return TZYXS pixels, and their geometry as keywords of `Image`."""
    places, notes = slices.by_place(planes)
    frames = [plane for frame in zip(*places, strict=True) for plane in frame]
    data = _pixels(frames)
    data = data.reshape(-1, len(places), *data.shape[1:])
    if len(data) > 1 and (data == data[0]).all():
        data, notes = data[:1], [*notes, "Every slice has a duplicate, which was left out."]
    data, affine, more = slices.evenly_spaced(data, [place[0] for place in places])
    return data, {"affine": affine, "coordinates": "patient", "notes": [*notes, *more]}


def _unplaced(planes: list[Plane]) -> tuple[Array, dict[str, Any]]:
    """Take the frames of a file for time, unless it states a step between slices."""
    data, first = _pixels(planes), planes[0]
    sizes, step = first.spacing or (1, 1), abs(first.slice_step)
    affine = np.diag([step or sizes[1], *sizes, 1])
    geometry = {"affine": affine, "coordinates": "image", "notes": []}
    return (data[None] if step else data[:, None]), geometry


def _pixels(planes: Sequence[Plane]) -> Array:
    decoded: dict[tuple[Path, int], Array] = {}
    for path, of_file in groupby(sorted(planes, key=lambda p: p.path), lambda p: p.path):
        frames = _decode(path)
        decoded |= {(path, plane.index): frames[plane.index] for plane in of_file}
    return np.stack([decoded[plane.path, plane.index] for plane in planes])


def _decode(path: Path) -> Array:
    """Return a file's frames, each with its own slope, in the narrowest usual type."""
    sitk, planes = library("SimpleITK"), planes_of(path)
    try:
        frames = sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
        frames = frames.reshape(len(planes), *planes[0].shape[:2], -1)
    except (RuntimeError, ValueError):  # the message may quote the header
        raise damaged(path) from None
    scalings = np.array([(plane.slope, plane.intercept) for plane in planes])
    if (scalings != scalings[0]).any():  # SimpleITK gives every frame the first one's
        slopes, intercepts = scalings.T.reshape(2, -1, 1, 1, 1)
        frames = (frames - intercepts[0]) / slopes[0] * slopes + intercepts
    if planes[0].dose_scaling and frames.dtype.kind != "f":  # it has not been applied
        frames = frames * planes[0].dose_scaling
    if frames.dtype.kind == "f":
        return frames.astype(np.float32)
    is_short = frames.dtype == np.int32 and np.array_equal(frames, frames.astype(np.int16))
    return frames.astype(np.int16) if is_short else frames
