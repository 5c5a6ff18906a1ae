"""What every file format declares."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.engine.memory import ALWAYS_FITS, free_bytes
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image

_LARGE_PIXELS = 1 << 27


@dataclass(frozen=True, slots=True)
class Series:
    """One image among those at a path, which is a file or a folder.

    `name` tells it from the others, and is empty for an only one. `parts` lists the files that
    hold it, if that is not the path alone. If each of those is a channel, `channels` names them,
    and the path only names the image.
    """

    path: Path
    name: str = ""
    parts: tuple[Path, ...] = ()
    channels: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[Path, ...]:
        return self.parts or (self.path,)


@dataclass(frozen=True)
class Format:
    """A format's reader, and its writer if it has one.

    Attributes
    ----------
    suffixes
        In lower case, each before any that it ends with.
    read
        Takes a series, and whether it is to be read as labels.
    list_series
        Finds the images at a path, without reading their pixels.
    recognises
        Tells whether a file or a folder without such a suffix is of this format.
    results_suffix
        Gives the suffix for an image's labels from its own.
    read_layout
        Gives the first image in a file without its pixels, if the format states a geometry.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Series, bool], Image]
    write: Callable[[Path, Image], None] | None = None
    written_suffixes: tuple[str, ...] = ()
    list_series: Callable[[Path], Sequence[Series]] = lambda path: [Series(path)]
    recognises: Callable[[Path], bool] = lambda path: False
    results_suffix: Callable[[str], str] = lambda suffix: ".tif"
    read_layout: Callable[[Path], Image | None] = lambda path: None


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return the names of a file's images, with its index added to any that is blank or shared."""
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name or 'series'} {index}"
        for index, name in enumerate(names)
    ]


def is_large(shape: tuple[int, ...], axes: str) -> bool:
    """Tell whether an image is better read chunk by chunk than whole."""
    pixels = (length for length, letter in zip(shape, axes, strict=True) if letter not in "CS")
    return math.prod(pixels) > _LARGE_PIXELS


def with_one_channel_axis(data: Any, axes: str, letters: str) -> tuple[Any, str]:
    """Merge the axes with these letters into plain channels, if there are several."""
    merged = [index for index, letter in enumerate(axes) if letter in letters]
    if len(merged) < 2:
        return data, axes
    data = np.moveaxis(data, merged, range(-len(merged), 0))
    rest = "".join(letter for letter in axes if letter not in letters)
    return data.reshape(*data.shape[: len(rest)], -1), rest + "C"


def layout_by_reading(read: Callable[[Series, bool], Image]) -> Callable[[Path], Image]:
    """Return a `read_layout` for a format whose axes are known only once it is read."""
    return lambda path: read(Series(path), False).without_pixels()


def check_size(shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse, before any pixel is decoded, an array that cannot be held."""
    n_bytes = math.prod(shape) * item_bytes
    if n_bytes > ALWAYS_FITS and n_bytes > free_bytes():
        raise InputError(
            f"It declares {' × '.join(map(str, shape))} values, or "
            f"{n_bytes / 1e9:,.1f} GB, which is more than the free memory. "
            "If that size is right, convert it to OME-Zarr, which is read chunk by chunk."
        )
