"""OME-Zarr and plain Zarr folders, as a format that brings dask only when it is used."""

from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import Format, Series

SUFFIXES = (".ome.zarr", ".zarr")


def read(series: Series, as_labels: bool) -> Image:
    from napari_fuzzyseg.io.ome_zarr.reading import read_zarr

    return read_zarr(series.path)


FORMAT = Format("OME-Zarr", SUFFIXES, read, results_suffix=lambda suffix: SUFFIXES[0])
