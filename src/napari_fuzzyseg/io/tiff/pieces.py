"""Reads any window of a TIFF image, by decoding only the tiles or strips that it touches."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.io.tiff.contents import Stack

PIECE_PIXELS = 1 << 22
_LARGEST_SEGMENT_BYTES = 1 << 28  # a tile or a strip is decoded whole, for any piece of it


class _Page(NamedTuple):
    file: str
    offsets: Sequence[int]
    byte_counts: Sequence[int] = ()
    jpeg_tables: bytes | None = None


class Pieces:
    """An image that keeps no file open, so that any thread or worker can read a piece of it."""

    def __init__(self, stack: Stack) -> None:
        keyframe = stack.keyframe
        self.shape, self.dtype, self.ndim = stack.shape, keyframe.dtype, len(stack.shape)
        self._pages = _pages_of(stack)
        self._order = np.arange(len(self._pages)).reshape(stack.page_numbers.shape)
        self._keyframe_at = keyframe.parent.filehandle.path, keyframe.offset
        self._raw_dtype = self.dtype.newbyteorder(keyframe.parent.byteorder)
        self._is_raw = keyframe.is_final
        # In tifffile's order: separate samples, depth, height, width and interleaved samples.
        self._page_shape = keyframe.shaped
        self._segment_shape = (1, keyframe.tiledepth, *_segment_sides(keyframe), keyframe.shaped[4])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decode"}

    def __getitem__(self, key: tuple[slice | int, ...]) -> Array:
        key = (*key, *[slice(None)] * (self.ndim - len(key)))
        chosen = [np.arange(length)[part] for part, length in zip(key, self.shape, strict=True)]
        piece = np.zeros([index.size for index in chosen], self.dtype)
        if piece.size:
            n_leading = self._order.ndim
            in_page = iter(chosen[n_leading:])
            wanted = [
                np.ravel(next(in_page) if length > 1 or axis in (2, 3) else 0)
                for axis, length in enumerate(self._page_shape)
            ]
            window = tuple(slice(index.min(), index.max() + 1) for index in wanted)
            steps = tuple(slice(None, None, i[1] - i[0] if i.size > 1 else 1) for i in wanted)
            numbers = np.ravel(self._order[key[:n_leading]])
            planes = piece.reshape(len(numbers), *map(len, wanted))
            for plane, number in zip(planes, numbers, strict=True):
                plane[...] = self._read(self._pages[number], window)[steps]
        return piece.reshape([index.size for index in chosen if index.ndim])

    def _read(self, page: _Page, window: tuple[slice, ...]) -> Array:
        if self._is_raw:
            whole = np.memmap(page.file, self._raw_dtype, "r", page.offsets[0], self._page_shape)
            return whole[window]
        sides = self._segment_shape
        start, stop = np.array([(part.start, part.stop) for part in window]).T
        grid = -(-np.array(self._page_shape) // sides)
        pixels = np.zeros(stop - start, self.dtype)
        with Path(page.file).open("rb") as file:
            for cell in itertools.product(*map(range, start // sides, -(-stop // sides))):
                index = int(np.ravel_multi_index(cell, grid))
                if not (page.offsets[index] and page.byte_counts[index]):  # a blank tile
                    continue
                file.seek(page.offsets[index])
                encoded = file.read(page.byte_counts[index])
                segment = self._decode(encoded, index, page.jpeg_tables)[np.newaxis]
                corner = np.multiply(cell, sides)
                low, high = np.maximum(start, corner), np.minimum(stop, corner + segment.shape)
                inside = tuple(map(slice, low - corner, high - corner))
                pixels[tuple(map(slice, low - start, high - start))] = segment[inside]
        return pixels

    @cached_property
    def _decode(self) -> Callable[[bytes, int, bytes | None], Any]:
        path, offset = self._keyframe_at
        with tifffile.TiffFile(path) as tiff:
            tiff.filehandle.seek(offset)
            page = tifffile.TiffPage(tiff, index=0)
            decode, header = page.decode, page.jpegheader
        return lambda data, at, tables: decode(data, at, jpegtables=tables, jpegheader=header)[0]


def can_be_pieced(stack: Stack) -> bool:
    """Tell whether an image is stored so that a piece can be read by itself."""
    page = stack.keyframe
    segment_bytes = math.prod(page.chunks) * page.dtype.itemsize
    return stack.is_paged and (page.is_final or segment_bytes <= _LARGEST_SEGMENT_BYTES)


def as_dask(stack: Stack) -> Any:
    """Return an image as a dask array whose chunks follow its tiles or strips."""
    import dask.array as da

    page = stack.keyframe
    rows, columns = (1, 1) if page.is_final else _segment_sides(page)
    width = min(page.imagewidth, _multiple(math.isqrt(PIECE_PIXELS), columns))
    height = min(page.imagelength, _multiple(PIECE_PIXELS // width, rows))
    depth = max(1, PIECE_PIXELS // (width * height))
    lengths = {"X": width, "Y": height, "T": 1, "C": -1, "S": -1}
    return da.from_array(
        Pieces(stack),
        tuple(lengths.get(letter, depth) for letter in stack.axes),
        name=False,
        fancy=False,
        meta=np.empty((0,) * len(stack.shape), page.dtype),
    )


def _pages_of(stack: Stack) -> list[_Page]:
    pages: list[_Page] = []
    for number in stack.page_numbers.flat:
        part, within = divmod(int(number), stack.series.size // stack.keyframe.size)
        series = stack.parts[part]
        if series.dataoffset is None:
            page = series[within]
            file = page.parent.filehandle.path
            pages.append(_Page(file, page.dataoffsets, page.databytecounts, page.jpegtables))
        else:  # planes that follow each other need no page of their own
            offset = series.dataoffset + within * stack.keyframe.nbytes
            pages.append(_Page(series.keyframe.parent.filehandle.path, (offset,)))
    return pages


def _segment_sides(page: Any) -> tuple[int, int]:
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return page.rowsperstrip, page.imagewidth


def _multiple(least: int, step: int) -> int:
    return max(1, -(-least // step)) * step
