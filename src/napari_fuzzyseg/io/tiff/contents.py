"""Which images a TIFF holds, and which pages of which files make up each."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.formats import Series, distinct_names
from napari_fuzzyseg.io.tiff import ome

_ONE_IMAGE_KINDS = ("lsm", "svs", "qpi", "ndpi", "bif", "philips", "sis", "avs")
_SIDE_PICTURES = ("label", "macro", "thumbnail", "overview", "label image", "macro image")
_THUMBNAIL_SHARE = 1 / 4

# Listing any file of an acquisition opens them all, so the latest is kept for the other files.
_latest_listing: dict[tuple[Path, int, int], list[Series]] = {}


@dataclass(frozen=True)
class Stack:
    """One image, as pages of one shape. Its axes leave out those of length 1, but for Y and X.

    `parts` holds a tifffile series, or several that were appended one by one. `position` is the
    index along each of their axes of stage positions. `number` counts the file's images.
    `n_frames` leaves out the later frames.
    """

    parts: tuple[Any, ...]
    position: tuple[tuple[str, int], ...] = ()
    number: int = 0
    name: str = ""
    n_frames: int | None = None

    @property
    def series(self) -> Any:
        return self.parts[0]

    @property
    def keyframe(self) -> Any:
        return self.series.keyframe

    @property
    def axes(self) -> str:
        return "".join(letter for letter, _ in self._kept)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(length for _, length in self._kept)

    @property
    def page_shape(self) -> tuple[int, ...]:
        """The trailing part of the shape, which one page holds."""
        samples, depth, height, width, interleaved = self.keyframe.shaped
        before = (length for length in (samples, depth) if length > 1)
        return (*before, height, width, *[interleaved] * (interleaved > 1))

    @property
    def is_whole_series(self) -> bool:
        return not self.position and self.n_frames is None

    @property
    def is_paged(self) -> bool:
        """Whether the image's last axes are those of its pages, as in nearly all files."""
        return self.shape[-len(self.page_shape) :] == self.page_shape

    @cached_property
    def page_numbers(self) -> Array:
        """The number of each page, counted through the parts, along the leading axes."""
        leading = self._stored[: -len(self.page_shape)]
        shape = [length for _, length in leading]
        chosen = {"T": slice(self.n_frames), **dict(self.position)}
        key = tuple(chosen.get(letter, slice(None)) for letter, _ in leading)
        return np.asarray(np.arange(math.prod(shape)).reshape(shape)[key])

    @cached_property
    def pages(self) -> list[Any]:
        """Its pages, with None for any that is missing. Contiguous planes may have only a first."""
        if not self.is_whole_series and self.series.dataoffset is None:
            return [self.series[number] for number in self.page_numbers.flat]
        return [page for s in self.parts for page in (s if s.dataoffset is None else [s[0]])]

    @cached_property
    def files(self) -> tuple[Path, ...]:
        names = {page.parent.filehandle.path for page in self.pages if page is not None}
        return tuple(sorted(map(Path, names)))

    def coarser_levels(self) -> list["Stack"]:
        levels = self.series.levels[1:] if len(self.parts) == 1 else []
        if self.series.kind == "svs":  # the thumbnail shows the same area
            levels += [each for each in self.series.parent.series if each.name == "Thumbnail"]
        stacks = [self]
        for stack in (replace(self, parts=(level,)) for level in levels):
            is_smaller = stack.keyframe.imagewidth < stacks[-1].keyframe.imagewidth
            if is_smaller and stack.axes == self.axes and stack.is_paged:
                stacks.append(stack)
        return stacks[1:]

    @cached_property
    def _stored(self) -> list[tuple[str, int]]:
        axes = self.series.axes.upper()
        appended = ("T" if "Z" in axes else "Z", len(self.parts))
        lengths = [appended, *zip(axes, self.series.shape, strict=True)]
        return [(letter, n) for letter, n in lengths if n > 1 or letter in "YX"]

    @property
    def _kept(self) -> list[tuple[str, int]]:
        kept = [(letter, n) for letter, n in self._stored if letter not in dict(self.position)]
        return [
            (letter, self.n_frames or n) if letter == "T" else (letter, n) for letter, n in kept
        ]


def open_tiff(path: Path) -> Any:
    """Open a file, with the OME-XML that describes it if that lies in another."""
    tiff = tifffile.TiffFile(path)
    other = ome.metadata_file(tiff)
    if other is None or not other.is_file():
        return tiff
    tiff.close()
    if other.suffix.lower() in (".ome", ".xml"):
        return tifffile.TiffFile(path, omexml=other.read_text("utf-8"))
    return tifffile.TiffFile(other)


def list_series(path: Path) -> Sequence[Series]:
    """Return the images that a file holds, or holds a part of."""
    global _latest_listing
    if _latest_listing and (known := _latest_listing.get(_stamp(path))):
        return [replace(series, path=path) for series in known]
    with open_tiff(path) as tiff:
        if _plainly_holds_one_image(tiff):
            return [Series(path)]
        stacks = _all_stacks(tiff)
        files = {file for stack in stacks for file in stack.files}
        if len(files) == 1:
            return [Series(path, stack.name) for stack in stacks]
        listing: dict[tuple[Path, int, int], list[Series]] = {}
        for stack in stacks:
            for file in stack.files:
                listing.setdefault(_stamp(file), []).append(Series(file, stack.name, stack.files))
    _latest_listing = listing
    return [replace(each, path=path) for each in listing.get(_stamp(path), [])] or [Series(path)]


def stacks_in(tiff: Any, path: Path) -> list[Stack]:
    """Return the images of an open acquisition in which one of its files has a part."""
    stacks = _all_stacks(tiff)
    if len(stacks) == 1:
        return stacks
    return [stack for stack in stacks if path.resolve() in stack.files] or stacks


def without_unfinished_frames(stack: Stack) -> Stack:
    """Return the whole frames of a Micro-Manager run, which may have been stopped at any plane."""
    if stack.series.kind != "mmstack" or not stack.axes.startswith("T"):
        return stack
    if (first_gap := next((at for at, page in enumerate(stack.pages) if page is None), 0)) == 0:
        return stack
    n_frames = first_gap // stack.page_numbers[0].size
    stops_there = all(page is None for page in stack.pages[first_gap:])
    return replace(stack, n_frames=n_frames) if n_frames and stops_there else stack


def check_whole(tiff: Any, stack: Stack) -> None:
    """Refuse a cut or damaged file, of which tifffile would return a part, or fill in zeros."""
    if any(page is None for page in stack.pages):
        raise InputError(
            "Some of its planes are missing, so it is truncated or damaged, or a file of its "
            "acquisition is not beside it. Copy them all again."
        )
    file, page = tiff.filehandle, stack.keyframe
    file.seek(tiff.pages.next_page_offset)
    ends_properly = file.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    n_planes = sum(series.size for series in tiff.series) // max(1, page.size)
    if not (
        ends_properly
        and (tiff.imagej_metadata or {}).get("images", 1) <= n_planes * page.samplesperpixel
        and len(page.dataoffsets) >= math.prod(page.chunked)
        and _data_ends_within_files(stack)
    ):
        raise _damaged()


def _damaged() -> InputError:
    return InputError(
        "It declares more pixels than it holds, so it is truncated or damaged. Copy it again."
    )


def _data_ends_within_files(stack: Stack) -> bool:
    return all(
        series.dataoffset + series.nbytes <= series.keyframe.parent.filehandle.size
        for series in stack.parts
        if series.dataoffset is not None
    ) and all(
        max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)), default=0)
        <= page.parent.filehandle.size
        for page in stack.pages
    )


def _stamp(path: Path) -> tuple[Path, int, int]:
    return path.resolve(), path.stat().st_mtime_ns, path.resolve().parent.stat().st_mtime_ns


def _plainly_holds_one_image(tiff: Any) -> bool:
    """Tell it from the first page alone, which is all that most files need."""
    if not tiff.pages or tiff.is_micromanager or tiff.is_lsm:
        return False
    if xml := tiff.ome_metadata:
        return ome.plainly_describes_one_image(xml)
    return tiff.is_imagej or not tiff.pages.is_multipage


def _all_stacks(tiff: Any) -> list[Stack]:
    if not tiff.pages:
        raise _damaged()
    stacks = [stack for whole in _without_side_pictures(tiff) for stack in _by_position(whole)]
    if len(stacks) == 1:
        return stacks
    stacks = [stack for stack in stacks if stack.files]  # a position may never have been imaged
    n_images = Counter(file for stack in stacks for file in stack.files)
    names = distinct_names([stack.name for stack in stacks])
    return [
        replace(stack, name=name if any(n_images[file] > 1 for file in stack.files) else "")
        for stack, name in zip(stacks, names, strict=True)
    ]


def _without_side_pictures(tiff: Any) -> list[Stack]:
    first = tiff.series[0]
    if len(tiff.series) == 1 or first.kind in _ONE_IMAGE_KINDS:
        return [Stack((first,))]
    largest = max(tiff.series, key=lambda series: series.size)
    stacks = [
        Stack((series,), number=number, name=series.name)
        for number, series in enumerate(tiff.series)
        if series is largest or not _is_side_picture(series, largest)
    ]
    parts = tuple(stack.series for stack in stacks)
    return [Stack(parts)] if first.kind != "ome" and _were_appended(parts) else stacks


def _is_side_picture(series: Any, main: Any) -> bool:
    """Tell a thumbnail, or a slide's label, from a further image."""
    page, main_page = series.keyframe, main.keyframe
    if page.is_reduced or (series.name.lower() in _SIDE_PICTURES and series.size < main.size):
        return True
    shrink = page.imagewidth / main_page.imagewidth
    is_to_scale = abs(shrink * main_page.imagelength - page.imagelength) <= 1
    return series.kind != "ome" and is_to_scale and shrink**2 < _THUMBNAIL_SHARE


def _were_appended(parts: Sequence[Any]) -> bool:
    """Tell whether series are the planes or the frames of one image, saved one by one."""
    kinds = {(s.axes, s.shape, s.dtype, s.keyframe.resolution, s.name) for s in parts}
    return len(kinds) == 1 and set(parts[0].axes) <= set("ZCYXS")


def _by_position(whole: Stack) -> list[Stack]:
    """Split an image along its axes of stage positions and mosaic tiles."""
    letters = "PM" if whole.series.kind == "lsm" else "RM"
    leading = list(zip(whole.axes, whole.shape, strict=True))[: -len(whole.page_shape)]
    lengths = {letter: length for letter, length in leading if letter in letters}
    if not lengths:
        return [whole]
    prefix = f"{whole.name} " if whole.name else ""
    return [
        replace(
            whole,
            position=tuple(zip(lengths, index, strict=True)),
            name=f"{prefix}position {count}",
        )
        for count, index in enumerate(np.ndindex(*lengths.values()))
    ]
