"""Reading and writing a file of outlines, by its suffix."""

import gzip
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.files import explaining_failures
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.outlines import geojson
from napari_fuzzyseg.io.outlines.outline import Outline
from napari_fuzzyseg.io.outlines.painting import OutlineKind, paint

SUFFIXES = (".geojson", ".geojson.gz", ".json", ".roi", ".zip")


def outline_suffix(path: PurePosixPath | Path) -> str:
    """Return the suffix that marks a file of outlines, in lower case; or nothing."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), "")


def read_outlines(
    path: Path, like: Image, kind: OutlineKind = "auto", coarseness: tuple[float, float] = (1, 1)
) -> Image:
    """Return a file's outlines as labels on their image, or on a coarser level of it."""
    with explaining_failures():
        outlines = [outline.coarsened(coarseness) for outline in _outlines_in(path, like)]
    return paint(outlines, like, kind)


def write_outlines(path: Path, labelled: Labelled) -> None:
    """Write GeoJSON or a RoiSet. Wrap it in `atomic.replacing` to make that atomic."""
    from napari_fuzzyseg.io.outlines import imagej_rois  # brings roifile

    writers = {".geojson": geojson.write, ".json": geojson.write, ".zip": imagej_rois.write}
    if (write := writers.get(outline_suffix(path))) is None:
        raise InputError("Outlines are written as .geojson for QuPath, or as .zip for ImageJ.")
    write(path, labelled)


def _outlines_in(path: Path, like: Image) -> Iterator[Outline]:
    if outline_suffix(path) != ".zip":
        yield from _decoded(path.read_bytes(), outline_suffix(path), like)
        return
    with zipfile.ZipFile(path) as archive:
        names = [PurePosixPath(name) for name in archive.namelist()]
        # macOS adds a hidden twin of each file.
        known = [name for name in names if not name.name.startswith(".")]
        known = [name for name in known if outline_suffix(name) in (".roi", ".geojson", ".json")]
        if names and not known:
            raise InputError("It holds no ROI. Save a RoiSet from ImageJ's ROI Manager.")
        for name in known:
            yield from _decoded(archive.read(str(name)), outline_suffix(name), like)


def _decoded(data: bytes, suffix: str, like: Image) -> list[Outline]:
    if suffix == ".roi":
        from napari_fuzzyseg.io.outlines import imagej_rois  # brings roifile

        return [imagej_rois.read(data, like)]
    return geojson.read(gzip.decompress(data) if suffix.endswith(".gz") else data)
