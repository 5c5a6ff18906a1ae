"""From the values that a TIFF stores to the real ones, and what its samples stand for."""

from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, PLANARCONFIG

from napari_fuzzyseg.arrays import Array, is_lazy
from napari_fuzzyseg.io.tiff import imagej
from napari_fuzzyseg.io.tiff.contents import Stack
from napari_fuzzyseg.io.tiff.pieces import Pieces, can_be_pieced

_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_MEASURING_KINDS = ("imagej", "ome", "lsm", "stk", "metaseries", "fluoview", "micromanager", "nih")
_LOOKUP_TABLE_STEP = 1 / 16
_PROBE_SIDE = 512
_LEAST_PLAIN_OPACITY = 0.8  # the share of an alpha plane that is wholly clear or wholly opaque


class Decoding:
    """How an image's stored pixels become real ones, at any level of its pyramid.

    `stated_axes` are those that this package wrote into the file, which need no guess.
    """

    def __init__(self, tiff: Any, stack: Stack, as_labels: bool, stated_axes: str) -> None:
        self._page, self._axes = stack.keyframe, stack.axes
        self._table, self.notes = imagej.value_table(tiff, self._page, as_labels)
        self._is_inverted = _is_inverted(tiff, self._page, as_labels)
        self._shows_palette = self._page.photometric == PHOTOMETRIC.PALETTE and not as_labels
        if self._shows_palette and _is_lookup_table(self._page.colormap):
            self._shows_palette = False
        if self._shows_palette and any(getattr(tiff, f"is_{kind}") for kind in _MEASURING_KINDS):
            self._shows_palette = False
            self.notes += ("Its stored values were read, and not the colours of its palette.",)
        self._samples = "C"
        if "S" in self._axes and self._page.photometric in _COLOUR:
            self._samples, notes = ("S", ()) if stated_axes else _samples(tiff, stack, as_labels)
            self.notes += notes

    @property
    def has_grey_and_alpha(self) -> bool:
        return self._page.samplesperpixel == 2 and any(self._page.extrasamples)

    def __call__(self, data: Any) -> tuple[Any, str]:
        """Return the real pixels of a NumPy or dask array, and their axes."""
        page, axes = self._page, self._axes
        if self._shows_palette:
            colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
            planes = [_look_up(colour, data) for colour in colours.astype(np.uint8)]
            return np.stack(planes, axis=-1), axes + "S"
        if self._table is not None:
            data = _look_up(self._table, data)
        if self._is_inverted:
            data = ~data if data.dtype == bool else (1 << page.bitspersample) - 1 - data
        if "S" not in axes:
            return data, axes
        samples, rest = np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
        is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4
        if is_cmyk and data.dtype.kind == "u":
            full = np.iinfo(data.dtype).max
            light = (full - samples[..., :3]) * (1 - samples[..., 3:] / np.float32(full))
            return light.round().astype(data.dtype), rest + "S"
        if self.has_grey_and_alpha:
            grey = samples[..., 0]
            return grey if is_lazy(grey) else np.ma.masked_array(grey, samples[..., 1] == 0), rest
        return data, axes.replace("S", self._samples)


def _look_up(table: Array, data: Any) -> Any:
    return data.map_blocks(table.take, dtype=table.dtype) if is_lazy(data) else table.take(data)


def _is_inverted(tiff: Any, page: Any, as_labels: bool) -> bool:
    """Tell whether 0 stands for white. ImageJ, and tifffile for bool, say so and mean otherwise."""
    if page.photometric != PHOTOMETRIC.MINISWHITE or tiff.is_imagej:
        return False
    if page.dtype == bool:
        return not (tiff.is_shaped or page.software.startswith("tifffile"))
    return page.dtype.kind == "u" and not as_labels


def _is_lookup_table(colormap: Array) -> bool:
    """Tell a tint of intensities, gradual or in even bands, from a palette of colours."""
    steps = np.abs(np.diff(colormap[:, 1:-1].astype(int))).max(axis=0, initial=0)
    if 0 < steps.max(initial=0) <= _LOOKUP_TABLE_STEP * int(colormap.max()):
        return True  # the ends were left out, since they may mark saturation
    bands = np.diff(np.flatnonzero(steps), prepend=-1, append=len(steps))
    return bool(len(bands) > 2 and 1 < np.median(bands) >= bands.max() / 2)


def _samples(tiff: Any, stack: Stack, as_labels: bool) -> tuple[str, tuple[str, ...]]:
    """Return the axis letter for samples that are tagged as colour, and a note if in doubt.

    Writers tag any three or four planes so: tifffile does, unless it is told the axes.
    """
    page = stack.keyframe
    n_samples, is_8_bit = page.samplesperpixel, page.dtype == np.uint8
    is_planar = page.planarconfig == PLANARCONFIG.SEPARATE
    keys = imagej.script_keys(tiff, stack)
    may_be_slices = is_planar and bool(keys) and "axes" not in keys
    if n_samples not in (3, 4):
        return "C", ()
    if is_8_bit and not is_planar:
        return "S", ()
    is_colour = n_samples == 3 or _has_opacity(stack)
    if is_colour and (is_8_bit or (n_samples == 3 and not may_be_slices)):
        return "S", ()
    if may_be_slices and (as_labels or not is_colour) and stack.axes == "SYX":
        letter, meaning = "Z", "slices"
    elif is_colour:
        letter, meaning = "S", "RGB" if n_samples == 3 else "RGB and transparency"
    else:
        letter, meaning = "C", "channels"
    return letter, (
        f"Its {n_samples} planes are tagged as colour, and were read as {meaning}. "
        "If they are something else, name the axes with --axes, or axes= in Python.",
    )


def _has_opacity(stack: Stack) -> bool:
    """Tell from a patch whether the fourth sample is alpha, and not a measurement."""
    if not can_be_pieced(stack):
        return False
    key = tuple(
        slice(max(0, n - _PROBE_SIDE) // 2, (n + _PROBE_SIDE) // 2)
        if letter in "YX"
        else 3 * (letter == "S")
        for letter, n in zip(stack.axes, stack.shape, strict=True)
    )
    alpha = Pieces(stack)[key]
    opaque = alpha == (np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1)
    return bool(opaque.any() and np.mean(opaque | (alpha == 0)) >= _LEAST_PLAIN_OPACITY)
