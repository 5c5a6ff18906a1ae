"""TIFF files that are too large to hold, read and written a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array

TILE = 512
_LARGE_PIXELS = 1 << 27
_PIECE_PIXELS = 1 << 22
_LARGEST_SEGMENT_BYTES = 1 << 28  # a tile or a strip is decoded whole, for any piece of it


@dataclass(frozen=True)
class _Pieces:
    """Opens the file anew for each piece, so that any thread or worker can read one."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_raw: bool

    def __getitem__(self, key: Any) -> Array:
        if self.is_raw:
            return np.array(tifffile.memmap(self.path, mode="r")[key], self.dtype)
        return tifffile.imread(self.path, selection=key, series=0, level=0)


def is_worth_chunks(series: Any) -> bool:
    """Tell whether an image is large, and stored so that a piece can be read by itself."""
    pixels = (n for n, letter in zip(series.shape, series.axes, strict=True) if letter not in "CS")
    segment = math.prod(series.keyframe.chunks) * series.dtype.itemsize
    in_pieces = series.dataoffset is not None or segment <= _LARGEST_SEGMENT_BYTES
    return math.prod(pixels) > _LARGE_PIXELS and in_pieces


def as_dask(path: Path, series: Any) -> Any:
    """Return the image as a dask array whose chunks follow its tiles or strips."""
    import dask.array as da

    from napari_fuzzyseg.io.ome_zarr.reading import import_zarr

    page, is_raw = series.keyframe, series.dataoffset is not None
    if not is_raw:
        import_zarr()  # tifffile reads a selection through it
    side = math.isqrt(_PIECE_PIXELS)
    in_strips = not (page.is_tiled or is_raw)
    width = min(page.imagewidth, _multiple(side, page.imagewidth if in_strips else page.tilewidth))
    rows = page.rowsperstrip if in_strips else page.tilelength
    height = min(page.imagelength, _multiple(_PIECE_PIXELS // width, rows))
    depth = max(1, _PIECE_PIXELS // (width * height))
    lengths = {"X": width, "Y": height, "T": 1, "C": -1, "S": -1}
    return da.from_array(
        _Pieces(path, series.shape, series.dtype, is_raw),
        tuple(lengths.get(letter, depth) for letter in series.axes),
        name=False,
        fancy=False,
        meta=np.empty((0,) * series.ndim, series.dtype),
    )


def tiles_of(data: Any) -> Iterator[Array]:
    """Yield a chunked array's tiles in the order of a TIFF, reading a few at a time."""
    height, width = data.shape[-2:]
    run = _PIECE_PIXELS // TILE
    for plane in np.ndindex(data.shape[:-2]):
        for top in range(0, height, TILE):
            for start in range(0, width, run):
                progress.report()
                band = np.asarray(data[(*plane, slice(top, top + TILE), slice(start, start + run))])
                yield from (band[:, left : left + TILE] for left in range(0, band.shape[1], TILE))


def _multiple(least: int, step: int) -> int:
    step = max(step, 1)
    return max(1, -(-least // step)) * step
