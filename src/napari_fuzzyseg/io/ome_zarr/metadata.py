"""Describes an `Image` in the attributes of an OME-Zarr group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.geometry import step_lengths
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import unit_name
from napari_fuzzyseg.io.ome_zarr.header import AXIS_TYPES, OWN_ATTRIBUTES, RGB, Header, Ticks


def attributes_of(
    image: Image, header: Header, names: Mapping[str, str], strides: Sequence[Any]
) -> dict[str, Any]:
    """Return them for the axes `names`, and levels whose pixels are so many of the finest apart."""
    ticks = _ticks(image, header)
    shared = {a: header.shared.get(a, Ticks()) for a in names}
    steps = [ticks[a].step / shared[a].step for a in names]
    starts = [(ticks[a].start - shared[a].start) / shared[a].step for a in names]
    is_placed = image.coordinates != "image"
    moves = [{"type": "translation", "translation": starts}] * is_placed
    scales = [{"type": "scale", "scale": np.multiply(steps, each).tolist()} for each in strides]
    multiscale: dict[str, Any] = {
        "name": "labels" if image.is_labels else "image",
        "axes": [
            {"name": name, "type": AXIS_TYPES[a]} | ({"unit": u} if (u := ticks[a].unit) else {})
            for a, name in names.items()
        ],
        "datasets": [
            {"path": str(level), "coordinateTransformations": [scale, *moves]}
            for level, scale in enumerate(scales)
        ],
        "type": "nearest",
    }
    if header.shared:
        shift = [each.start for each in shared.values()]
        multiscale["coordinateTransformations"] = [
            {"type": "scale", "scale": [each.step for each in shared.values()]},
            *[{"type": "translation", "translation": shift}] * any(shift),
        ]
    version = {"version": header.version}
    inner: dict[str, Any] = version if header.version == "0.4" else {}
    content: dict[str, Any] = {"multiscales": [inner | multiscale]}
    if image.is_labels:
        named = [{"label-value": n, "name": name} for n, name in image.class_names.items()]
        content["image-label"] = inner | ({"properties": named} if named else {})
    elif image.channel_names or (image.rgb and image.data.shape[image.axes.index("S")] == 3):
        content["omero"] = {"channels": _channels(image)}
    return (content if inner else {"ome": version | content}) | _own_attributes(image)


def _ticks(image: Image, header: Header) -> dict[str, Ticks]:
    interval = image.frame_interval
    time = header.time if interval in (None, header.time.seconds) else Ticks(interval, 0, "second")
    unit = image.unit and unit_name(image.unit)
    spatial = zip(SPATIAL_AXES, step_lengths(image.affine), image.affine[:3, 3], strict=True)
    return {"T": time, "C": Ticks()} | {
        letter: Ticks(step, float(start), None if letter in image.unknown_steps else unit)
        for letter, step, start in spatial
    }


def _channels(image: Image) -> list[dict[str, Any]]:
    """The format wants a colour and a display range beside each name."""
    dtype = image.data.dtype
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
    window = {"min": low, "max": high, "start": low, "end": high}
    return [
        {"label": name, "color": RGB[n] if image.rgb else "FFFFFF", "window": window}
        for n, name in enumerate(image.channel_names or ["", "", ""])
    ]


def _own_attributes(image: Image) -> dict[str, Any]:
    own: dict[str, Any] = {"rgb": True} if image.rgb else {}
    directions = image.affine[:3, :3] / step_lengths(image.affine)
    if image.coordinates == "patient" or not np.array_equal(directions, np.eye(3)):
        own |= {"directions": directions.tolist(), "coordinates": image.coordinates}
    return {OWN_ATTRIBUTES: own} if own else {}
