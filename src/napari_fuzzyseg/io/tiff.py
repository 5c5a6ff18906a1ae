"""TIFF: plain, planar, ImageJ, OME and whole-slide."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_fuzzyseg.arrays import Array, is_lazy
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.geometry import scaling
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import tiff_spacing, tiff_tiles
from napari_fuzzyseg.io.formats import Format, Series, check_size

_SUFFIXES = (".ome.tiff", ".ome.tif", ".tiff", ".tif")
_IMAGEJ_DTYPES = (np.uint8, np.uint16, np.float32)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_PLAIN = (PHOTOMETRIC.MINISBLACK, *_COLOUR)
_MOST_CLASSIC_BYTES = 2**31  # leaves room for data that compression enlarges
_LOOKUP_TABLE_STEP = 1 / 16


def read(source: Series, as_labels: bool) -> Image:
    """Read the main image of a file. Pages that it does not explain are taken as depth."""
    path = source.path
    with tifffile.TiffFile(path) as tiff:
        _check_whole(tiff)
        parts = _parts_of_main_image(tiff)
        data, axes = _one_channel_axis(*_as_shown(*_pixels(path, parts), tiff, as_labels))
        sizes, unit = tiff_spacing.read_calibration(tiff)
        notes = _notes(tiff, parts)
    data, axes = _without_single_planes(data, axes)
    axes = _plain_letters(axes.upper())
    affine = scaling(sizes)
    unit = None if affine is None else unit
    return Image(data, axes, affine=affine, coordinates="image", unit=unit, notes=notes)


def read_layout(path: Path) -> Image:
    """Read the axes and geometry of a file's main image."""
    with tifffile.TiffFile(path) as tiff:
        series: Any = tiff.series[0]
        is_colour = series.keyframe.photometric in _COLOUR
        axes = series.axes if is_colour else series.axes.replace("S", "C")
        data = np.broadcast_to(np.zeros((), series.dtype), series.shape)
        sizes, unit = tiff_spacing.read_calibration(tiff)
    data, axes = _without_single_planes(data, axes)
    affine = scaling(sizes)
    unit = None if affine is None else unit
    image = Image(data, _plain_letters(axes), affine=affine, coordinates="image", unit=unit)
    return image.without_pixels()


def write(path: Path, image: Image) -> None:
    """Write for ImageJ, or as OME-TIFF if the name says so or ImageJ cannot hold the array."""
    data = image.data
    is_big = is_lazy(data) or data.nbytes > _MOST_CLASSIC_BYTES
    in_imagej_order = image.axes == "".join(letter for letter in "TZCYX" if letter in image.axes)
    wants_ome = is_big or path.stem.lower().endswith(".ome")
    for_imagej = data.dtype in _IMAGEJ_DTYPES and in_imagej_order and not wants_ome
    tifffile.imwrite(
        path,
        tiff_tiles.tiles_of(data) if is_big else data,
        shape=data.shape,
        dtype=data.dtype,
        tile=(tiff_tiles.TILE,) * 2 if is_big else None,
        bigtiff=is_big,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        **(tiff_spacing.imagej_options if for_imagej else tiff_spacing.ome_options)(image),
    )


def _check_whole(tiff: Any) -> None:
    """Refuse a cut or damaged file, of which tifffile would return a part, or fill in zeros."""
    if not tiff.pages or not _is_whole(tiff):
        raise InputError(
            "It declares more pixels than it holds, so it is truncated or damaged. Copy it again."
        )


def _is_whole(tiff: Any) -> bool:
    file, series = tiff.filehandle, tiff.series[0]
    file.seek(tiff.pages.next_page_offset)
    ends_properly = file.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    page = series.keyframe
    n_planes = series.size // max(1, page.size)
    return (
        ends_properly
        and (tiff.imagej_metadata or {}).get("images", 1) <= n_planes * page.samplesperpixel
        and len(page.dataoffsets) >= math.prod(page.chunked)
        and all(end <= size for end, size in _data_ends(series))
    )


def _data_ends(series: Any) -> Iterator[tuple[float, int]]:
    """Yield where each page's pixels end, and where its file does."""
    if series.dataoffset is not None:
        yield series.dataoffset + series.nbytes, series.parent.filehandle.size
        return
    for page in series:
        if page is None:
            yield math.inf, 0
        else:
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            yield max(ends, default=0), page.parent.filehandle.size


def _parts_of_main_image(tiff: Any) -> list[Any]:
    """Return the series that are alike: planes appended one by one, or OME's stage positions."""
    first = tiff.series[0]
    if "T" in first.axes:
        return [first]
    return [s for s in tiff.series if (s.shape, s.dtype) == (first.shape, first.dtype)]


def _pixels(path: Path, parts: list[Any]) -> tuple[Any, str]:
    first = parts[0]
    if len(parts) > 1:
        check_size((len(parts), *first.shape), first.dtype.itemsize)
        letter = "T" if first.parent.is_ome or "Z" in first.axes else "Z"
        return np.stack([part.asarray() for part in parts]), letter + first.axes
    is_plain = first.keyframe.photometric in _PLAIN and first.keyframe.samplesperpixel != 2
    if is_plain and tiff_tiles.is_worth_chunks(first):
        return tiff_tiles.as_dask(path, first), first.axes
    check_size(first.shape, first.dtype.itemsize)
    return first.asarray(), first.axes


def _notes(tiff: Any, parts: list[Any]) -> tuple[str, ...]:
    read = set(map(id, parts))
    largest = max((series.size for series in tiff.series if id(series) not in read), default=0)
    if 4 * largest < tiff.series[0].size:  # thumbnails and slide labels
        return ()
    return (f"The file holds {len(tiff.series)} images, and only the first was read.",)


def _as_shown(data: Array, axes: str, tiff: Any, as_labels: bool) -> tuple[Array, str]:
    page = tiff.series[0].keyframe
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and not as_labels and not _is_lookup_table(page.colormap):
        colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return colours.T.astype(np.uint8)[data.astype(np.intp)], axes + "S"
    # Two writers set this and mean the stored values: ImageJ, and tifffile for any bool array.
    if (
        kind == PHOTOMETRIC.MINISWHITE
        and data.dtype.kind == "u"
        and not (as_labels or tiff.is_imagej)
    ):
        data = (1 << page.bitspersample) - 1 - data
    if "S" not in axes or (kind in _COLOUR and page.samplesperpixel in (3, 4)):
        return data, axes
    samples, rest = np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
    if kind == PHOTOMETRIC.SEPARATED and data.dtype.kind == "u" and page.samplesperpixel == 4:
        full = np.iinfo(data.dtype).max
        light = (full - samples[..., :3]) * (1 - samples[..., 3:] / np.float32(full))
        return light.round().astype(data.dtype), rest + "S"
    if page.samplesperpixel == 2 and any(page.extrasamples):  # grey and alpha
        return np.ma.masked_array(samples[..., 0], samples[..., 1] == 0), rest
    return data, axes.replace("S", "C")


def _is_lookup_table(colormap: Array) -> bool:
    """Tell a gradual tint, under which the values are intensities, from a palette of colours."""
    steps = np.abs(np.diff(colormap[:, 1:-1].astype(int)))  # the ends may mark saturation
    return 0 < int(steps.max(initial=0)) <= _LOOKUP_TABLE_STEP * int(colormap.max())


def _one_channel_axis(data: Array, axes: str) -> tuple[Array, str]:
    """Merge several channels that each have several samples into plain channels."""
    channels = [index for index, letter in enumerate(axes) if letter in "CS"]
    if len(channels) < 2:
        return data, axes
    data = np.moveaxis(data, channels, (-2, -1))
    return data.reshape(*data.shape[:-2], -1), axes.replace("C", "").replace("S", "") + "C"


def _without_single_planes(data: Array, axes: str) -> tuple[Array, str]:
    single = [at for at, letter in enumerate(axes) if data.shape[at] == 1 and letter not in "YX"]
    return data.squeeze(tuple(single)), "".join(a for at, a in enumerate(axes) if at not in single)


def _plain_letters(axes: str) -> str:
    unknown = [letter for letter in axes if letter not in "TZYXCS"]
    if len(unknown) == 1 and "Z" not in axes:
        return axes.replace(unknown[0], "Z")
    return axes


FORMAT = Format(
    "TIFF",
    (*_SUFFIXES, ".btf", ".svs", ".lsm", ".stk"),
    read,
    write,
    _SUFFIXES,
    read_layout=read_layout,
)
