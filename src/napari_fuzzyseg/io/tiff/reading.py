"""Reads one image of a TIFF."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import formats
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.io.tiff import contents, metadata, pieces
from napari_fuzzyseg.io.tiff.contents import Stack
from napari_fuzzyseg.io.tiff.values import Decoding

_LIKE_CHANNELS = "EHLP"  # tifffile's letters for wavelength, lifetime, exposure and phase


def read(source: Series, as_labels: bool) -> Image:
    """Read an image. A large one, and the coarser levels of a pyramid, are lazy."""
    with contents.open_tiff(source.path) as tiff:
        stacks = contents.stacks_in(tiff, source.path)
        stack = next((stack for stack in stacks if stack.name == source.name), None)
        if stack is None:
            raise InputError(f"It no longer holds the image {source.name!r}. Run it again.")
        stack = contents.without_unfinished_frames(stack)
        contents.check_whole(tiff, stack)
        image = _image(tiff, stack, as_labels, _pixels)
    if stack.n_frames is None:
        return image
    note = f"Only its first {stack.n_frames} frame(s) are whole, and were read."
    return image.replace(notes=(*image.notes, note))


def read_layout(path: Path) -> Image:
    """Read the axes and geometry of a file's first image."""
    import dask.array as da

    def blank(stack: Stack, may_be_lazy: bool) -> Any:
        return da.empty(stack.shape, dtype=stack.keyframe.dtype, chunks=-1)

    with contents.open_tiff(path) as tiff:
        image = _image(tiff, contents.stacks_in(tiff, path)[0], False, blank)
    return image.without_pixels()


def _image(tiff: Any, stack: Stack, as_labels: bool, pixels: Callable[[Stack, bool], Any]) -> Image:
    statements = metadata.read_statements(tiff, stack)
    decode = Decoding(tiff, stack, as_labels, metadata.own_annotation(statements).get("axes", ""))
    stored = [pixels(stack, not decode.has_grey_and_alpha)]
    stored += map(pieces.as_dask, stack.coarser_levels())
    (data, axes), *levels = (_with_plain_axes(*decode(level)) for level in stored)
    image = Image(data, axes, pyramid=[level for level, _ in levels], notes=decode.notes)
    return metadata.described(image, statements)


def _pixels(stack: Stack, may_be_lazy: bool) -> Any:
    if may_be_lazy and formats.is_large(stack.shape, stack.axes) and pieces.can_be_pieced(stack):
        return pieces.as_dask(stack)
    formats.check_size(stack.shape, stack.series.dtype.itemsize)
    if not stack.is_whole_series:
        return pieces.Pieces(stack)[()]
    parts = [part.asarray() for part in stack.parts]
    return (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(stack.shape)


def _with_plain_axes(data: Any, axes: str) -> tuple[Any, str]:
    """Leave one axis of channels, and take pages that the file does not explain as depth."""
    data, axes = formats.with_one_channel_axis(data, axes, "CS" + _LIKE_CHANNELS)
    axes = "".join("C" if letter in _LIKE_CHANNELS else letter for letter in axes)
    unknown = [letter for letter in axes if letter not in "TZYXCS"]
    return data, axes.replace(unknown[0], "Z") if len(unknown) == 1 and "Z" not in axes else axes
