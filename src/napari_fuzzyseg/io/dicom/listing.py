"""Sorts the DICOM files of a folder into images."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.dicom.planes import Plane, planes_of
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.io.medical_extra import library

SUFFIXES = (".dcm", ".dicom", ".ima")
_NEVER_DICOM = (".tif", ".tiff", ".svs", ".png", ".jpg", ".gz", ".csv", ".json", ".zarr")
_DEPTH = 4  # of sub-folders: export, patient, study, series
_SAME_DIRECTION = 1e-3
_NO_PIXELS = "It holds DICOM without pixels, such as a report. Choose an image series."


def recognises(path: Path) -> bool:
    """Tell whether a path is a DICOM file, or a folder that holds some."""
    if not path.is_dir():
        return _is_dicom(path)
    return any(_is_dicom(each) for folder in _folders(path) for each in _entries(folder))


def list_series(path: Path) -> list[Series]:
    """Return the images in and below a folder, or those that a file is part of.

    An image of several files goes by its folder, and one of a single file by that file.
    """
    library("pydicom")
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        folders = _folders(path if path.is_dir() else path.parent)
        found = [series for folder in folders for series in _series_in(folder)]
    elif any(plane.is_placed for plane in planes_of(path)):
        found = [series for series in _series_in(path.parent, path) if path in series.files]
    else:
        found = [Series(path)] if planes_of(path) else []
    if not found:
        raise InputError(_NO_PIXELS)
    return found


def planes_in(series: Series) -> list[Plane]:
    """Return the planes of an image that `list_series` gave."""
    if series.path.is_dir() and not series.parts:
        series = list_series(series.path)[0]
    stacks = _stacks(plane for path in series.files for plane in planes_of(path))
    if len(stacks) == 1:
        return stacks[0]
    if series.path.is_dir():  # the names depend on all that the folder holds
        stacks = _stacks(_planes_and_damaged(series.path)[0])
    if found := [planes for each, planes in _named(stacks) if each == series]:
        return found[0]
    raise InputError(_NO_PIXELS)


def _series_in(folder: Path, *known: Path) -> list[Series]:
    planes, damaged = _planes_and_damaged(folder, *known)
    found = [series for series, _ in _named(_stacks(planes))]
    if len(found) == 1 and found[0].parts:  # a damaged file is then one of its slices
        return [replace(found[0], parts=(*found[0].parts, *damaged))]
    return [*found, *map(Series, damaged)]


def _planes_and_damaged(folder: Path, *known: Path) -> tuple[list[Plane], list[Path]]:
    planes: list[Plane] = []
    damaged = []
    for path in sorted({*filter(_is_dicom, _entries(folder)), *known}):
        try:
            planes += planes_of(path)
        except (InputError, OSError):
            damaged.append(path)
    return planes, damaged


def _stacks(planes: Iterable[Plane]) -> list[list[Plane]]:
    """Group planes of one kind and orientation. A file with no position stands alone."""
    by_kind: dict[object, list[list[Plane]]] = defaultdict(list)
    for plane in planes:
        stacks = by_kind[plane.kind if plane.is_placed else plane.path]
        if stack := next((each for each in stacks if _are_parallel(each[0], plane)), None):
            stack.append(plane)
        else:
            stacks.append([plane])
    every = (stack for stacks in by_kind.values() for stack in stacks)
    return sorted(every, key=lambda s: (s[0].series_number, min(each.order[-1] for each in s)))


def _are_parallel(one: Plane, other: Plane) -> bool:
    if not one.is_placed or one.orientation == other.orientation:
        return True
    return np.allclose(one.orientation, other.orientation, 0, _SAME_DIRECTION)


def _named(stacks: list[list[Plane]]) -> Iterator[tuple[Series, list[Plane]]]:
    """Name images by their series' numbers. Descriptions and UIDs may hold names and dates."""
    files = [tuple(dict.fromkeys(plane.path for plane in stack)) for stack in stacks]
    paths = [each[0].parent if len(each) > 1 else each[0] for each in files]
    n_at_path, seen = Counter(paths), Counter[tuple[Path, int]]()
    for stack, path, parts in zip(stacks, paths, files, strict=True):
        number = stack[0].series_number
        seen[path, number] += 1
        name = f"series {number}" + f"-{seen[path, number]}" * (seen[path, number] > 1)
        yield Series(path, name * (n_at_path[path] > 1), parts * (len(parts) > 1)), stack


def _folders(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    yield folder
    for each in _entries(folder) if depth else ():
        if each.is_dir():
            yield from _folders(each, depth - 1)


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        shown = (each for each in folder.iterdir() if not each.name.startswith("."))
        return sorted(each for each in shown if each.suffix.lower() not in _NEVER_DICOM)
    return []


def _is_dicom(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix.lower() in SUFFIXES or file.read(132)[128:] == b"DICM"
    return False
