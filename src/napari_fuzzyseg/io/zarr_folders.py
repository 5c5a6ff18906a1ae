"""Finds the images in Zarr folders: plates, wells, collections and labels groups.

It brings zarr and dask only when an image is opened.
"""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import Format, Series

SUFFIXES = (".ome.zarr", ".zarr")
_SMALL_PIXELS, _SMALL_BYTES = 1 << 23, 1 << 27


def is_zarr(path: Path) -> bool:
    """Tell whether a path is the folder of a Zarr array or group.

    A group with neither attributes nor ".zarr" in its name is an ordinary folder: napari-ome-zarr
    leaves such a mark two folders above any labels that it opens.
    """
    try:
        is_named = path.suffix.lower() == ".zarr" and _is_node(path)
        return is_named or _is_array(path) or bool(ome_attributes(path))
    except OSError:
        return False
    except (ValueError, AttributeError):  # for the reader to explain
        return True


def ome_attributes(path: Path) -> Mapping[str, Any]:
    """Return the attributes of a folder in either Zarr format, if it has any."""
    attributes = _json(path / "zarr.json").get("attributes") or _json(path / ".zattrs")
    return attributes.get("ome", attributes)


def list_series(path: Path) -> list[Series]:
    """Return the images in a folder, named by their paths within the whole Zarr.

    So a field is the same series, whether its plate, its well or its own folder is given.
    """
    path = path.resolve() if ".." in path.parts else path.absolute()  # a link keeps its name
    root, found = _root_of(path), list(_images_in(path))
    if not found:
        raise InputError("This Zarr group holds no image. Check that it was copied whole.")
    if path == root and len(found) == 1 and "plate" not in ome_attributes(root):
        return [Series(root)]
    return [Series(root, folder.relative_to(root).as_posix(), (folder,)) for folder in found]


def read(series: Series, as_labels: bool) -> Image:
    from napari_fuzzyseg.io.ome_zarr.reading import read_zarr

    return read_zarr(next(_images_in(series.files[0])))


def write(path: Path, image: Image) -> None:
    from napari_fuzzyseg.io.ome_zarr.pyramid import write_zarr

    write_zarr(path, image)


def check_replaceable(path: Path) -> None:
    """Refuse to replace a folder that holds anything but a Zarr."""
    if path.is_dir() and not is_zarr(path) and any(path.iterdir()):
        raise InputError(f"{path} exists and is no Zarr, so it is left alone. Choose another name.")


def is_small(image: Image) -> bool:
    """Tell whether an image is done sooner whole than by tiles, as a plate's field is."""
    n_bytes = math.prod(image.data.shape) * image.data.dtype.itemsize
    return math.prod(image.label_shape) <= _SMALL_PIXELS and n_bytes <= _SMALL_BYTES


def whole_if_small(image: Image) -> Image:
    """Read a small image into memory. It starts no task, so it can be part of one."""
    if is_lazy(image.data) and is_small(image):
        return image.replace(data=image.data.compute(scheduler="synchronous"))
    return image


def _root_of(path: Path) -> Path:
    lineage = (path, *path.parents)
    named = (each for each in lineage if each.suffix.lower() == ".zarr" and _is_node(each))
    groups = takewhile(_is_node, lineage)
    return next(named, None) or [path, *filter(is_zarr, groups)][-1]


def _images_in(path: Path) -> Iterator[Path]:
    """Yield the folders of images. One that is listed but missing fails when it is read."""
    attributes = ome_attributes(path)
    if "multiscales" in attributes or _is_array(path) or not _is_node(path):
        yield path
        return
    for member in _members(path, attributes):
        if Path(member).anchor or ".." in Path(member).parts or not Path(member).parts:
            raise InputError(f"It lists {member!r}, which is not inside it. Correct its metadata.")
        try:
            yield from list(_images_in(path / member))
        except json.JSONDecodeError:  # one damaged field does not stop the others
            yield path / member


def _members(path: Path, attributes: Mapping[str, Any]) -> list[str]:
    if "plate" in attributes:
        return [well["path"] for well in attributes["plate"]["wells"]]
    if "well" in attributes:
        return [field["path"] for field in attributes["well"]["images"]]
    if "labels" in attributes:
        return attributes["labels"]
    names = [each.name for each in path.iterdir() if _is_node(each) and each.name != "OME"]
    if len(names) > 1 and any(_is_array(path / name) for name in names):  # levels, for all we know
        raise InputError(
            f"This Zarr group is not one image: it holds {sorted(names)[:10]}. "
            "Give the folder of one image inside it."
        )
    return sorted(names, key=lambda name: (len(name), name))  # bioformats2raw counts 0, 1, ... 10


def _is_node(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _is_array(path: Path) -> bool:
    return (path / ".zarray").is_file() or _json(path / "zarr.json").get("node_type") == "array"


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


FORMAT = Format(
    "OME-Zarr",
    SUFFIXES,
    read,
    write,
    written_suffixes=SUFFIXES,
    list_series=list_series,
    recognises=is_zarr,
    results_suffix=lambda suffix: SUFFIXES[0],
)
