"""What each tile shows of a comparison.

A tile has one Labels layer. Maps go into it as whole per cent under a colour ramp, so that the
switch adds and removes no layer, which is slow in napari.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.comparison.columns import COLUMNS
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.entries import Entry
from napari_fuzzyseg.widgets.layers.palette import LABEL_OPACITY, class_colormap, glow

LABELS = "labels"
OUTLINES = "outlines"
MEMBERSHIP = "membership"
UNCERTAINTY = "uncertainty"
OVERSEGMENTATION = "over-segmentation"
MODES = (LABELS, OUTLINES, MEMBERSHIP, UNCERTAINTY, OVERSEGMENTATION)

_MAP_OPACITY = 1.0  # its colours let the image through
_PIXELS_PER_OUTLINE = 200  # tiles are small, so a large image needs wider outlines


@dataclass(frozen=True)
class TileMode:
    """The switch's setting. `number` is the class whose membership is shown."""

    mode: str = LABELS
    number: int = 1
    in_3d: bool = False


@dataclass(frozen=True, eq=False)
class TileContent:
    """A tile's caption, and the array over its image, if any."""

    caption: str
    array: Array | None = None
    colormap: Callable[[], Any] = class_colormap
    opacity: float = LABEL_OPACITY
    contour: int = 0

    def labels(self) -> Array | None:
        if self.array is None or self.array.dtype.kind != "f":
            return self.array
        return np.rint(100 * self.array).clip(1).astype(np.uint8)  # napari leaves 0 clear

    def draws_like(self, other: "TileContent") -> bool:
        return self.array is other.array and self.colormap is other.colormap


def contents_of(comparison: Comparison, style: TileMode) -> list[TileContent | None]:
    """Return the image, each result, the consensus and the disagreement; None until they exist."""
    contents: list[TileContent | None] = [_truth_content(comparison, style)]
    contents += [
        _entry_content(entry, comparison.background, style) for entry in comparison.entries
    ]
    contents += [None] * len(comparison.pending)
    if comparison.has_vote:
        highest = max(1, round(100 * float(comparison.disagreement.max())))
        disputed = _map_content("Disagreement", comparison.disagreement, style, highest)
        clear = None if comparison.vote.of_objects else comparison.background
        agreed = _labels_content("Consensus", comparison.consensus, clear, style)
        return [*contents, agreed, disputed]
    return contents + [None] * (2 if comparison.pending and len(contents) > 2 else 0)


def _truth_content(comparison: Comparison, style: TileMode) -> TileContent:
    if comparison.truth is None:
        return TileContent("Original")
    if comparison.truth.strokes:
        return TileContent("Truth strokes", comparison.truth.labels, opacity=1)
    clear = None if comparison.truth.objects else comparison.background
    return _labels_content("Truth", comparison.truth.labels, clear, style)


def _entry_content(entry: Entry, background: int | None, style: TileMode) -> TileContent:
    if entry.labels is None:
        return TileContent(f"{entry.title}\nfailed")
    headline = _headline(entry)
    caption = entry.title if entry.title.endswith(headline) else f"{entry.title}\n{headline}"
    if style.mode in (LABELS, OUTLINES):
        return _labels_content(
            caption, entry.labels, None if entry.finds_objects else background, style
        )
    if style.mode == MEMBERSHIP:
        array = entry.membership(style.number)
    else:
        array = getattr(entry.result, style.mode.replace("-", ""), None)
    if array is None:
        return TileContent(f"{entry.title}\nno {style.mode}")
    if style.mode == OVERSEGMENTATION and style.in_3d:
        return TileContent(f"{entry.title}\nbasins", array)
    if style.mode == OVERSEGMENTATION:
        return TileContent(f"{entry.title}\nbasins", array, _one_color, 1, _outline_width(array))
    return _map_content(caption, array, style)


def _headline(entry: Entry) -> str:
    for name in ("object_f1", "dice"):
        if name in entry.scores:
            return f"{COLUMNS[name].title} {entry.scores[name]:.2f}"
    return f"{entry.count:,} {'objects' if entry.finds_objects else 'classes'}"


def _labels_content(caption: str, labels: Array, clear: int | None, style: TileMode) -> TileContent:
    colormap = _class_colormap_maker(clear)
    if style.mode == OUTLINES and not style.in_3d:  # where napari draws none
        return TileContent(caption, labels, colormap, 1, _outline_width(labels))
    return TileContent(caption, labels, colormap)


@cache
def _class_colormap_maker(clear: int | None) -> Callable[[], CyclicLabelColormap]:
    return partial(class_colormap, clear)


def _map_content(caption: str, values: Floats, style: TileMode, highest: int = 100) -> TileContent:
    # In 3D napari draws labels as surfaces, so the low values would hide all the others.
    lowest = highest // 2 if style.in_3d else 0
    return TileContent(caption, values, _ramp_maker(lowest, highest), _MAP_OPACITY)


def _outline_width(labels: Array) -> int:
    return max(1, round(max(labels.shape[-2:]) / _PIXELS_PER_OUTLINE))


def _one_color() -> CyclicLabelColormap:
    return CyclicLabelColormap(colors=["transparent", "yellow", "yellow"])


@cache
def _ramp_maker(lowest: int, highest: int) -> Callable[[], CyclicLabelColormap]:
    """Return one function per ramp, so that `draws_like` can tell that it has not changed."""
    return partial(_ramp, lowest, highest)


def _ramp(lowest: int, highest: int) -> CyclicLabelColormap:
    """A `DirectLabelColormap` would freeze the window for seconds, while napari compiles for it."""
    percents = np.arange(101)
    colors = glow().map(percents / highest)
    colors[percents < lowest, 3] = 0
    return CyclicLabelColormap(colors=colors)
