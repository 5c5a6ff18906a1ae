"""Scale bars that were burnt into a picture, and the lettering in their ink."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.ink import distances_from, is_drawing

Box = tuple[slice, slice]

_STRIDE = 8  # columns; a bar covers three of those that are searched
_EDGE = 2  # pixels within which ink gives way to the picture, even if it is anti-aliased
_LEAST_STEP = 0.25  # of the image's range
_MOST_TRIED = 16  # places that look like a bar's upper edge
_MOST_BARS = 2  # more are the objects themselves
_SLENDER = 4  # a bar's least length over its thickness

# Distances from the ink, over that of the picture around the bar.
_PURE, _INKED, _CLEAR = 0.15, 0.4, 0.6
_STROKES = 2.5  # a letter's least area over that of the largest disc inside
_TALLEST_LETTER = 0.15  # of the image's longer side
_MOST_LETTERS = 200


@dataclass(frozen=True, eq=False)
class Bar:
    """`contrast` is how far the picture around it is from its `ink`."""

    box: Box
    ink: Array
    contrast: float


@np.errstate(invalid="ignore", over="ignore")  # pixels that are not valid may be infinite
def without_scale_bars(frame: Frame) -> Frame:
    """Return a frame with its scale bars and their lettering painted over.

    Only a whole plane is searched: in a window, the edge of a saturated object can look like one.
    """
    if not (frame.is_whole_plane and frame.n_valid and frame.shape[1] > 2 * _STRIDE):
        return frame
    bars = _find_bars(frame)
    if not 0 < len(bars) <= _MOST_BARS or is_drawing(frame.pixels):
        return frame
    marks = np.zeros(frame.shape, bool)
    for bar in bars:
        marks[_widened(bar.box, _EDGE)] = True
        for box, letter in _letters(frame.pixels, bar):
            marks[box] |= letter
    return replace(frame, pixels=_painted_over(frame, marks))


def _painted_over(frame: Frame, marks: Mask) -> Array:
    """Give marked pixels the nearest other value. Masking them would cut up what they lie on."""
    pixels = frame.pixels.copy()
    unknown = marks if frame.valid is None else marks | ~frame.valid
    for box in scipy.ndimage.find_objects(scipy.ndimage.label(marks)[0]):
        box = _widened(box, 1)
        nearest = scipy.ndimage.distance_transform_edt(unknown[box], None, False, True)
        pixels[box] = frame.pixels[box][tuple(nearest)]
    return pixels


def _find_bars(frame: Frame) -> list[Bar]:
    """Follow up the places where a level run of one value lies under a sharp step."""
    columns = frame.pixels[:, ::_STRIDE]
    totals = reduce(np.add, np.moveaxis(columns[..., :3].astype(np.float32), -1, 0))
    first, second, third = (totals[_EDGE:, n : totals.shape[1] - 2 + n] for n in range(3))
    is_edge = (first == second) & (second == third) & (second != totals[:-_EDGE, 1:-1])
    rows, firsts = np.nonzero(is_edge)
    if frame.valid is not None:
        is_valid = frame.valid[[rows, rows + _EDGE], (firsts + 1) * _STRIDE].all(axis=0)
        rows, firsts = rows[is_valid], firsts[is_valid]
    if not len(rows):
        return []
    low, high = frame.extremes
    for column in range(3):
        steps = distances_from(columns[rows, firsts + column], columns[rows + _EDGE, firsts + 1])
        is_sharp = steps > _LEAST_STEP * (high - low)
        rows, firsts = rows[is_sharp], firsts[is_sharp]
    rows, places, bars = rows + _EDGE, (firsts + 1) * _STRIDE, []
    for _ in range(_MOST_TRIED):
        if not len(rows):
            break
        run = _run_at(frame.pixels, rows[-1], places[-1])  # bars are mostly at the bottom
        bars += [run] * _is_bar(frame.pixels, run)
        down, along = _widened(run.box, _EDGE)
        others = (rows < down.start) | (places < along.start) | (places >= along.stop)
        rows, places = rows[others], places[others]
    return bars


def _run_at(pixels: Array, row: int, column: int) -> Bar:
    """Return the rectangle of ink that reaches along a row from a pixel, and then up and down."""
    ink = pixels[row, column]
    contrast = float(distances_from(pixels[row - _EDGE, column], ink))
    along = _run_around(distances_from(pixels[row], ink) < _INKED * contrast, column)
    reach = (along.stop - along.start) // _SLENDER + 1
    top = max(row - reach, 0)
    is_inked = distances_from(pixels[top : row + reach + 1, along], ink) < _INKED * contrast
    down = _run_around(is_inked.mean(axis=1) > 0.9, row - top)
    return Bar((slice(top + down.start, top + down.stop), along), ink, contrast)


def _run_around(mask: Mask, index: int) -> slice:
    gaps = np.flatnonzero(~np.pad(mask, 1)) - 1
    return slice(gaps[gaps < index].max() + 1, gaps[gaps > index].min())


def _is_bar(pixels: Array, run: Bar) -> bool:
    """Tell whether a run is slender, mostly of one value, and ends sharply on every side."""
    inside, wider = pixels[run.box], _widened(run.box, _EDGE)
    around = distances_from(pixels[wider], run.ink) > _CLEAR * run.contrast
    if around.shape != tuple(np.add(inside.shape[:2], 2 * _EDGE)):
        return False  # padding, or a panel along the border
    above, below, left, right = around[0], around[-1], around[:, 0], around[:, -1]
    return bool(
        inside.shape[1] >= _SLENDER * len(inside)
        and (distances_from(inside, run.ink) == 0).mean() > 0.5
        and min(above.mean(), below.mean()) > 0.5
        and (left.all() or right.all())  # a saturated rod has round ends
    )


def _letters(pixels: Array, bar: Bar) -> list[tuple[Box, Mask]]:
    """Return the sharp strokes of a bar's ink that stand by it or in a word, with their rims."""
    distances = distances_from(pixels, bar.ink) / np.float32(bar.contrast)
    pieces, _ = scipy.ndimage.label(distances < _INKED, np.ones((3, 3)))
    boxes, strokes = scipy.ndimage.find_objects(pieces), {}
    for number in np.unique(pieces[distances < _PURE]):
        box = _widened(boxes[number - 1], _EDGE)
        if max(pieces[box].shape) < _TALLEST_LETTER * max(pieces.shape):
            own = pieces[box] == number
            if (rimmed := _as_stroke(own, distances[box])) is not None:
                strokes[number - 1] = box, rimmed
        if len(strokes) > _MOST_LETTERS:
            return []
    own_boxes = [boxes[index] for index in strokes]
    return [
        stroke
        for stroke, box in zip(strokes.values(), own_boxes, strict=True)
        if _gap(box, bar.box) < 2 * _height(box) or any(_are_in_line(box, b) for b in own_boxes)
    ]


def _as_stroke(piece: Mask, distances: Floats) -> Mask | None:
    """Return a piece with its rim, unless it is plump or fades as light does."""
    depth = scipy.ndimage.distance_transform_edt(piece).max() - 0.5
    away = scipy.ndimage.distance_transform_cdt(~piece, "chessboard")
    rim = distances[away == _EDGE]
    is_stroke = piece.sum() > _STROKES * np.pi * depth**2 and np.mean(rim > _CLEAR) > 0.5
    return np.asarray(away <= _EDGE) if is_stroke else None


def _are_in_line(box: Box, other: Box) -> bool:
    """Tell whether two pieces stand side by side, with a top or a baseline in common."""
    offset = min(abs(box[0].start - other[0].start), abs(box[0].stop - other[0].stop))
    return box != other and offset <= 1 and _gap(box, other) < 1.5 * _height(box)


def _gap(box: Box, other: Box) -> int:
    return max(max(a.start - b.stop, b.start - a.stop) for a, b in zip(box, other, strict=True))


def _height(box: Box) -> int:
    return box[0].stop - box[0].start


def _widened(box: Box, margin: int) -> Box:
    down, along = (slice(max(part.start - margin, 0), part.stop + margin) for part in box)
    return down, along
