"""Lists the images among files and folders, and names them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io import dicom, files
from napari_fuzzyseg.io.formats import Series

_FOREIGN_SUFFIXES = (".mrxs", ".mrc", ".gif", ".jp2", ".heic")


def list_images(paths: Sequence[Path], out: Path) -> list[Series]:
    """Return each image once, but for the outputs of earlier runs into `out`."""
    found = {path.resolve(): path for given in paths for path in _images_at(absolute(given))}
    for _, record in Manifest(out).records():
        for file in record.outputs:
            found.pop((out / file).resolve(), None)
    # Each file of one acquisition lists the same series.
    listed: dict[object, Series] = {}
    for series in (each for found_at in _listed(found.values()).values() for each in found_at):
        listed.setdefault((series.files, series.name), series)
    return list(listed.values())


def foreign_image_notes(paths: Sequence[Path]) -> list[str]:
    """Tell of images in formats that cannot be read, which would pass for non-images."""
    listed = (file for path in paths for file in (path.iterdir() if path.is_dir() else [path]))
    foreign = sorted(file.name for file in listed if file.suffix.lower() in _FOREIGN_SUFFIXES)
    if not foreign:
        return []
    return [f"{len(foreign):,} file(s) such as {foreign[0]} were skipped. Export them as TIFF."]


def left_out_notes(paths: Sequence[Path], read: Collection[Path]) -> list[str]:
    """Tell of images whose names do not fit the pattern for channels."""
    found = {path for given in paths for path in _images_at(absolute(given))}
    if not (others := sorted(path.name for path in found - {*read})):
        return []
    return [
        f"{len(others):,} file(s) such as {others[0]} do not fit the pattern, and were skipped."
    ]


def series_stem(series: Series) -> str:
    """Return a file name's stem for an image, which tells it from others at its path."""
    return "_".join([files.image_stem(series.path), *re.findall(r"[\w-]+", series.name)])


def absolute(path: Path) -> Path:
    """Return a full path that keeps the name of a link, which is the name that the user sees."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def folded(name: str) -> str:
    """Return a name as the least strict file system compares it."""
    return unicodedata.normalize("NFC", name).casefold()


def _images_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not is_collection(path):
        return [path] if _is_image(path) else []
    images = images_in(path)
    outputs = {file for _, record in Manifest(path).records() for file in record.outputs}
    # A folder of nothing but results was chosen for them, perhaps to split their objects.
    return [image for image in images if image.name not in outputs] or images


def images_in(folder: Path) -> list[Path]:
    """Return a folder's images. DICOM files count by their series, in sub-folders too."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    others = (path for path in shown if files.format_of(path) not in (None, dicom.FORMAT))
    scans = _series_at(folder) if dicom.FORMAT.recognises(folder) else ()
    return sorted({*others, *(series.path for series in scans)})


def is_collection(path: Path) -> bool:
    """Tell whether a path is a folder that may hold several images, of any format."""
    return path.is_dir() and files.format_of(path) in (None, dicom.FORMAT)


def _is_image(path: Path) -> bool:
    return not path.name.startswith(".") and files.format_of(path) is not None


def shortest_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each file by its path from the folder that holds them all."""
    levels = zip(*{path.parent.parts for path in paths}, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {
        path: Path(*path.parts[shared:]).as_posix().encode(errors="replace").decode()
        for path in paths
    }


def _listed(images: Iterable[Path]) -> dict[Path, Sequence[Series]]:
    """Return the series at each path. A DICOM series is listed once, however many files name it."""
    listed: dict[Path, Sequence[Series]] = {}
    slices: set[Path] = set()
    for path in images:
        listed[path] = found = () if path in slices else _series_at(path)
        if found and files.format_of(path) is dicom.FORMAT:
            slices.update(*(series.parts for series in found))
            if path.is_dir():  # what lies within it has paths of its own
                listed[path] = [series for series in found if series.path == path]
    return listed


def _series_at(path: Path) -> Sequence[Series]:
    try:
        return files.list_series(path)
    except InputError:  # reading it fails likewise, and is reported as that file's failure
        return [Series(path)]
