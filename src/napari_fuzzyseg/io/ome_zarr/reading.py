"""Opens OME-Zarr images and plain Zarr arrays as dask arrays."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable
from napari_fuzzyseg.engine.tiles.tiling import check_extent, pixels_per_task
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import name_axes
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import convert, is_length
from napari_fuzzyseg.io.ome_zarr.placement import CHANNEL, SPACE, TIME, Axis, Placement, Transform

_METADATA_FILES = ("zarr.json", ".zarray", ".zgroup")
_TYPE_BY_NAME = {"t": TIME, "c": CHANNEL, "z": SPACE, "y": SPACE, "x": SPACE}
_RGB = ["FF0000", "00FF00", "0000FF"]


def is_zarr(path: Path) -> bool:
    """Tell whether a path is the folder of a Zarr array or group.

    A group with neither attributes nor ".zarr" in its name is an ordinary folder: napari-ome-zarr
    leaves such a mark two folders above any labels that it opens.
    """
    if not any((path / name).is_file() for name in _METADATA_FILES):
        return False
    try:
        metadata = json.loads((path / "zarr.json").read_bytes())
        is_bare = metadata["node_type"] == "group" and not metadata.get("attributes")
    except (OSError, ValueError, LookupError, TypeError):  # version 2, or for the reader to explain
        return True
    return not is_bare or path.suffix.lower() == ".zarr"


def import_zarr() -> Any:
    """Return the zarr package, which is optional."""
    try:
        import zarr
    except ImportError as error:
        raise InputError('Zarr files need: pip install "napari-fuzzyseg[large]"') from error
    return zarr


def read_zarr(path: Path) -> Image:
    """Open an OME-Zarr image up to version 0.5, or a plain Zarr array. No pixel is read."""
    zarr = import_zarr()
    try:
        return _read_node(zarr.open(Path(path).resolve(), mode="r"))
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"This is no readable Zarr image ({type(error).__name__}: {error}). "
            "Check that it was copied whole, or convert it again."
        ) from error


def _read_node(node: Any) -> Image:
    if hasattr(node, "shape"):
        colour = "S" * (node.ndim > 2 and node.shape[-1] in (3, 4))  # as `segment` takes an array
        return Image(_as_dask(node), ("ZYX" + colour).rjust(node.ndim, "Q")[-node.ndim :])
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" in attributes:
        return _read_multiscale(node, attributes)
    members = sorted(set(node.keys()) - {"OME"})  # bioformats2raw's XML
    if len(members) == 1:
        return _read_node(node[members[0]])
    raise InputError(
        f"This Zarr group is not one image: it holds {members[:10] or 'nothing'}. "
        "Give the folder of one image inside it."
    )


def _read_multiscale(group: Any, attributes: Mapping[str, Any]) -> Image:
    multiscale = attributes["multiscales"][0]
    if "coordinateSystems" in multiscale:
        raise InputError("This OME-Zarr is newer than version 0.5. Convert it to 0.4 or 0.5.")
    finest = multiscale["datasets"][0]
    array = group[finest["path"]]
    axes = [_axis(axis) for axis in multiscale.get("axes", _TYPE_BY_NAME)]
    _check_axes(axes, array.shape)
    unscaled = [{"type": "scale", "scale": [1.0] * len(axes)}]
    placement = Placement(
        axes,
        own=_transforms(finest, len(axes)) or unscaled,
        shared=_transforms(multiscale, len(axes)),
        squeezed=frozenset(
            axis["name"] for axis, n in zip(axes[:-2], array.shape, strict=False) if n == 1
        ),
        version="0.4" if group.metadata.zarr_format == 2 else "0.5",
        n_levels=len(multiscale["datasets"]),
    )
    kept = placement.kept
    data = _as_dask(array)[tuple(slice(None) if n in kept else 0 for n in range(len(axes)))]
    position = {axes[n]["type"]: at for at, n in enumerate(kept)}
    rgb = CHANNEL in position and _is_rgb(attributes, data, position[CHANNEL])
    letters = name_axes(data.shape, position.get(CHANNEL), position.get(TIME), rgb)
    spacing, unit = _spacing(placement)
    return Image(data, letters, spacing=spacing, unit=unit, header=placement)


def _axis(axis: Axis | str) -> Axis:
    """Give every axis one of the three types. Before version 0.4, axes were only names."""
    described = {"name": axis} if isinstance(axis, str) else dict(axis)
    if described.get("type") not in (TIME, CHANNEL, SPACE):
        described["type"] = _TYPE_BY_NAME.get(described["name"].lower(), CHANNEL)
    return described


def _check_axes(axes: Sequence[Axis], shape: tuple[int, ...]) -> None:
    types = [axis["type"] for axis in axes]
    repeated = max(types.count(TIME), types.count(CHANNEL)) > 1
    if len(axes) != len(shape) or types.count(SPACE) not in (2, 3) or repeated:
        raise InputError(
            f"The axes {[axis['name'] for axis in axes]} do not describe an image of shape "
            f"{shape} with 2 or 3 spatial axes, channels and time. Correct its metadata."
        )


def _transforms(owner: Mapping[str, Any], n_axes: int) -> list[Transform]:
    transforms = [t for t in owner.get("coordinateTransformations", ()) if t["type"] != "identity"]
    for transform in transforms:
        kind = transform["type"]
        if kind not in ("scale", "translation") or np.shape(transform.get(kind)) != (n_axes,):
            raise InputError(
                f"The transformation {transform} is no scale or translation with {n_axes} "
                "numbers. Correct the image's metadata."
            )
    return transforms


def _spacing(placement: Placement) -> tuple[tuple[float, ...], str | None]:
    """Return the pixel sizes, all in the last spatial axis's unit, and that unit's symbol."""
    spatial = [n for n in placement.kept if placement.types[n] == SPACE]
    sizes = [placement.scale[n] for n in spatial]
    last: Any = placement.axes[spatial[-1]].get("unit")
    names = [placement.axes[n].get("unit") or last for n in spatial]
    if not last or not all(map(is_length, names)):
        return tuple(sizes), last
    return tuple(convert(size, name, last) for size, name in zip(sizes, names, strict=True)), last


def _is_rgb(attributes: Mapping[str, Any], data: Any, axis: int) -> bool:
    """The format has no word for RGB, so take three 8-bit channels that are shown as such."""
    channels = attributes.get("omero", {}).get("channels", ())
    colours = [str(channel.get("color")).upper() for channel in channels]
    looks_rgb = colours == _RGB if channels else axis == data.ndim - 1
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
