"""TIFF: plain, ImageJ, OME, the microscope makers' kinds, and whole slides."""

from napari_fuzzyseg.io.formats import Format
from napari_fuzzyseg.io.tiff.contents import list_series
from napari_fuzzyseg.io.tiff.reading import read, read_layout
from napari_fuzzyseg.io.tiff.writing import write

_WRITTEN = (".ome.tiff", ".ome.tif", ".tiff", ".tif")

FORMAT = Format(
    "TIFF",
    (*_WRITTEN, ".ome.btf", ".btf", ".svs", ".qptiff", ".lsm", ".stk"),
    read,
    write,
    _WRITTEN,
    list_series=list_series,
    read_layout=read_layout,
)
