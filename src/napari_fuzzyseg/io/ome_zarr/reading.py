"""Opens OME-Zarr images and plain Zarr arrays as dask arrays."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable
from napari_fuzzyseg.engine.tiles.tiling import check_extent, pixels_per_task
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import convert, is_length, unit_symbol
from napari_fuzzyseg.io.ome_zarr.header import AXIS_TYPES, OWN_ATTRIBUTES, RGB, Header, Ticks
from napari_fuzzyseg.io.zarr_folders import ome_attributes

Metadata = Mapping[str, Any]


def import_zarr() -> Any:
    """Return the zarr package, which is optional."""
    try:
        import zarr
    except ImportError as error:
        raise InputError('Zarr files need: pip install "napari-fuzzyseg[large]"') from error
    return zarr


def read_zarr(path: Path) -> Image:
    """Open an OME-Zarr image up to version 0.5, a level of one, or a plain array. Read no pixel."""
    zarr, path = import_zarr(), path.resolve()
    node = zarr.open(path, mode="r")
    if isinstance(node, zarr.Group):
        return _read_multiscale(node, 0)
    for multiscale in ome_attributes(path.parent).get("multiscales", ())[:1]:
        if path.name in (levels := [level["path"] for level in multiscale["datasets"]]):
            return _read_multiscale(zarr.open(path.parent, mode="r"), levels.index(path.name))
    colour = "S" * (node.ndim > 2 and node.shape[-1] in (3, 4))  # as `segment` takes an array
    return Image(_as_dask(node), ("ZYX" + colour).rjust(node.ndim, "Q")[-node.ndim :])


def _read_multiscale(group: Any, first: int) -> Image:
    attributes, own = group.attrs.get("ome", group.attrs), group.attrs.get(OWN_ATTRIBUTES, {})
    multiscale = attributes["multiscales"][0]
    if "coordinateSystems" in multiscale:
        raise InputError("This OME-Zarr is newer than version 0.5. Convert it to 0.4 or 0.5.")
    finest, *coarser = multiscale["datasets"][first:]
    arrays = [
        group[finest["path"]],
        *(a for d in coarser if (a := group.get(d["path"])) is not None),
    ]
    axes = _axes_by_letter(multiscale, arrays[0].shape)
    shared = multiscale.get("coordinateTransformations", ())
    transforms = [*finest.get("coordinateTransformations", ()), *shared]
    ticks = _ticks(axes, transforms)
    header = Header(
        version="0.4" if group.metadata.zarr_format == 2 else "0.5",
        names={letter: axis["name"] for letter, axis in axes.items()},
        levels=[dict(zip(axes, array.shape, strict=True)) for array in arrays],
        time=ticks.get("T", Ticks()),
        shared=_ticks(axes, shared) if shared else {},
    )
    letters = "".join(a for a, length in header.levels[0].items() if length > 1 or a in "YX")
    key = tuple(slice(None) if letter in letters else 0 for letter in axes)
    data, *pyramid = (_as_dask(array)[key] for array in arrays)
    channels = attributes.get("omero", {}).get("channels", ())
    names = [channel.get("label") for channel in channels]
    is_named = all(names) and len(names) == header.levels[0].get("C", 1)
    if "C" in letters and own.get("rgb", _is_rgb(channels, data, letters.index("C"))):
        letters = letters.replace("C", "S")
    affine, unit = _affine(ticks, own.get("directions", np.eye(3)))
    is_placed = any(transform["type"] == "translation" for transform in transforms)
    unitless = "".join(a for a in letters if a in SPATIAL_AXES and unit and not ticks[a].unit)
    return Image(
        data,
        letters,
        affine=affine,
        unit=unit,
        coordinates=own.get("coordinates", "stage") if is_placed else "image",
        channel_names=names if is_named else (),
        frame_interval=header.time.seconds,
        pyramid=pyramid,
        is_labels="image-label" in attributes or Path(group.store.root).parent.name == "labels",
        class_names=_class_names(attributes.get("image-label") or {}),
        unknown_steps=unitless,
        header=header,
    )


def _class_names(about_labels: Metadata) -> dict[int, str]:
    named = [each for each in about_labels.get("properties", ()) if each.get("name")]
    return {each["label-value"]: str(each["name"]) for each in named}


def _axes_by_letter(multiscale: Metadata, shape: tuple[int, ...]) -> dict[str, Metadata]:
    """Before version 0.4, axes were only names, and before 0.3 there were always five."""
    axes = [{"name": a} if isinstance(a, str) else a for a in multiscale.get("axes", "tczyx")]
    types: list[Any] = [
        kind
        if (kind := axis.get("type")) in AXIS_TYPES.values()
        else AXIS_TYPES.get(axis["name"].upper(), "channel")
        for axis in axes
    ]
    letters = {"time": ["T"], "channel": ["C"], "space": [*SPATIAL_AXES[-types.count("space") :]]}
    named = {letters[kind].pop(0): a for kind, a in zip(types, axes, strict=True) if letters[kind]}
    if not len(named) == len(axes) == len(shape) or "Y" not in named:
        raise InputError(
            f"The axes {[axis['name'] for axis in axes]} do not describe an image of shape "
            f"{shape} with 2 or 3 spatial axes, channels and time. Correct its metadata."
        )
    return named


def _ticks(axes: Mapping[str, Metadata], transforms: list[Metadata]) -> dict[str, Ticks]:
    """Apply the transformations in turn."""
    steps, starts = np.ones(len(axes)), np.zeros(len(axes))
    for transform in transforms:
        kind = transform["type"]
        values: Any = transform.get(kind)
        if kind == "scale" and np.shape(values) == steps.shape:
            steps, starts = steps * values, starts * values
        elif kind == "translation" and np.shape(values) == steps.shape:
            starts = starts + values
        elif kind != "identity":
            raise InputError(
                f"The transformation {transform} is no scale or translation with {len(axes)} "
                "numbers. Correct the image's metadata."
            )
    along = zip(axes, steps.tolist(), starts.tolist(), strict=True)
    return {letter: Ticks(step, start, axes[letter].get("unit")) for letter, step, start in along}


def _affine(ticks: Mapping[str, Ticks], directions: Any) -> tuple[Array, str | None]:
    """Return the affine, all in the unit of x, and that unit's symbol."""
    spatial = [ticks.get(letter, Ticks(ticks["X"].step)) for letter in SPATIAL_AXES]
    units = [unit_symbol(each.unit or "") or "" for each in spatial]
    factors = [
        convert(1, u, units[-1]) if is_length(u) and is_length(units[-1]) else 1 for u in units
    ]
    affine = np.eye(4)
    affine[:3, :3] = np.multiply(directions, [each.step for each in spatial]) * factors
    affine[:3, 3] = np.multiply([each.start for each in spatial], factors)
    return affine, units[-1] or None


def _is_rgb(channels: list[Metadata], data: Any, axis: int) -> bool:
    """The format has no word for RGB, so take three 8-bit channels that are shown as such."""
    colours = [str(channel.get("color")).upper() for channel in channels]
    looks_rgb = colours == RGB if channels else axis == data.ndim - 1
    return looks_rgb and data.shape[axis] == 3 and data.dtype == np.uint8


def _as_dask(array: Any) -> Any:
    check_extent(array.shape)
    shortfall = pixels_per_task(array.shape) / math.prod(array.chunks)
    chunks = list(array.chunks)
    for axis in np.argsort(array.shape)[-2:]:
        chunks[axis] *= max(math.ceil(math.sqrt(shortfall)), 1)
    meta = np.empty((0,) * array.ndim, array.dtype)
    return da.from_array(array, tuple(chunks), name=False, getitem=_read_box, meta=meta)


def _read_box(array: Any, box: Window) -> Array:
    # Zarr reads absent chunks as blank, so a worker without the file would see an empty image.
    check_reachable(array.store.root)
    try:
        return np.asarray(array[box])
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"A chunk of {array.store.root} cannot be read ({error}). Copy or convert it again."
        ) from error
