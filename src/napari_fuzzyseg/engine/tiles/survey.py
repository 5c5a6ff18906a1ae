"""A streamed pass over an image, which notes a few numbers about each of its windows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, cycle, product

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Sliceable, Window
from napari_fuzzyseg.engine.tiles.tiling import WORTH_A_TASK, Place, Shape, Tiles
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image

_FIRST_PASS = 1 << 28  # pixels; no more are read once these show something
_LONGEST_SEARCH = 1 << 32  # pixels; by then, an image that looks like noise is taken to be noise
_SAMPLE_SIZE = 4096  # pixels of a window from which its numbers are taken
_FEWEST_PIXELS = 64


@dataclass(frozen=True, eq=False, slots=True)
class WindowStats:
    """A window with some valid pixels.

    `levels` holds each channel's mean, minimum and maximum, as (3, channel). `painted` lists the
    scribbled classes, if the window was cut to fit around scribbles.
    """

    frame: int
    window: Window
    levels: Array
    has_structure: bool = False
    painted: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(part.stop - part.start for part in self.window)


def survey(image: Image, size: int, deep: bool, rng: np.random.Generator) -> list[WindowStats]:
    """Describe windows of up to `size` pixels, and one more around the scribbles in each.

    Masks and scribbles are searched in full. `deep` windows reach along every axis, even if the
    image is stored plane by plane.
    """
    narrowest = shrunk(image.spatial_shape, image.spacing, size) if deep else None
    tiles = Tiles.of(image, narrowest, WORTH_A_TASK)
    with progress.stage(0, 0.1):
        painted = marked_tiles(tiles, image.scribbles) if image.scribbles is not None else []
        inside = tiles.places if image.mask is None else marked_tiles(tiles, image.mask)
    with progress.stage(0.1, 0.2):
        around_paint = _describe(tiles, painted, partial(_painted_windows, size))
    seen: list[WindowStats] = []
    n_read, tile_size = 0, math.prod(tiles.shape)
    while inside and not _has_seen_enough(seen, n_read):
        picked = stratified(len(inside), max(n_read, _FIRST_PASS, tile_size) // tile_size, rng)
        with progress.stage(0.2, 1):
            seen += _describe(tiles, [inside[n] for n in picked], partial(_plain_windows, size))
        inside = [inside[n] for n in np.delete(np.arange(len(inside)), picked)]
        n_read += len(picked) * tile_size
    return around_paint + seen


def stratified(length: int, count: int, rng: np.random.Generator) -> Array:
    """Return up to `count` indices below `length`, one from each of as many equal runs."""
    edges = np.linspace(0, length, min(count, length) + 1).astype(int)
    return rng.integers(edges[:-1], edges[1:])


def _has_seen_enough(seen: Sequence[WindowStats], n_read: int) -> bool:
    if n_read >= _LONGEST_SEARCH:
        return bool(seen)
    return any(stats.has_structure for stats in seen)


def marked_tiles(tiles: Tiles, overlay: Sliceable) -> list[Place]:
    """Return the tiles in which a mask or scribbles are not all zero, without reading the image."""
    image = tiles.image
    own = Tiles(image.with_data(overlay, image.overlay_axes(overlay)), tiles.shape)
    marks = own.map(_is_marked, [(place[0], own.window(place)) for place in own.places])
    return list(compress(tiles.places, cycle(marks)))  # one frame's overlay serves every frame


def _is_marked(frame: Frame) -> bool:
    return bool(frame.pixels.any())


def _describe(
    tiles: Tiles, places: Sequence[Place], describe: Callable[[Frame], list[WindowStats]]
) -> list[WindowStats]:
    found = tiles.map(describe, [(place[0], tiles.window(place)) for place in places])
    return [
        replace(stats, frame=place[0])
        for place, described in zip(places, found, strict=True)
        for stats in described
    ]


def _plain_windows(size: int, tile: Frame) -> list[WindowStats]:
    return [_stats_of(window) for window in _cut(tile, size) if window.n_valid]


def _painted_windows(size: int, tile: Frame) -> list[WindowStats]:
    described = []
    for window in _cut(tile, size):
        if window.scribbles is not None:
            box = tuple(slice(at.min(), at.max() + 1) for at in window.scribbles.nonzero())
            classes = np.unique(window.scribbles[window.scribbles > 0]).tolist()
            described.append(replace(_stats_of(window.crop(box)), painted=tuple(classes)))
    return described


def _stats_of(frame: Frame) -> WindowStats:
    rows = frame.valid_rows()
    step = len(rows) // _SAMPLE_SIZE | 1  # odd, so that it seldom keeps to the same columns
    values = np.ascontiguousarray(rows[::step].T, float)
    steps = values[:, : len(rows[1::step])] - rows[1::step].T
    # In noise, the mean squared step to the next pixel is twice the variance.
    has_structure = len(rows) >= _FEWEST_PIXELS and np.mean(steps**2) < values.var(axis=1).mean()
    levels = np.array([values.mean(axis=1), values.min(axis=1), values.max(axis=1)])
    window = tuple(slice(at, at + n) for at, n in zip(frame.origin, frame.shape, strict=True))
    return WindowStats(0, window, levels, bool(has_structure))


def _cut(tile: Frame, size: int) -> Iterator[Frame]:
    shape = shrunk(tile.shape, tile.spacing, size)
    parts = [
        [slice(start, start + length) for start in range(0, end, length)]
        for length, end in zip(shape, tile.shape, strict=True)
    ]
    return map(tile.crop, product(*parts))


def shrunk(shape: Shape, spacing: Sequence[float], size: int) -> Shape:
    """Halve the physically longest side until at most `size` pixels are left."""
    sides = list(shape)
    while math.prod(sides) > size:
        axis = max(range(len(sides)), key=lambda a: (sides[a] - 1) * spacing[a])
        sides[axis] = -(-sides[axis] // 2)
    return tuple(sides)
