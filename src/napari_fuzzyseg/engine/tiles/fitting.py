"""Chooses what a model is fitted on, in bounded memory however large or many the images are."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np
from scipy.spatial import KDTree

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine.tiles.examples import read_around_examples
from napari_fuzzyseg.engine.tiles.survey import WindowStats, stratified, survey
from napari_fuzzyseg.engine.tiles.tiling import Tiles, check_extent
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method

Images = Sequence[Image | None]
Found = tuple[int, WindowStats]
"""An image's index, and a window of it."""

# In pixels of up to `_USUAL_CHANNELS` channels; with more channels, fewer pixels are read.
_READ_WHOLE = 1 << 24
_SAMPLED = 1 << 23
_MOST_PAINTED = 1 << 24
_USUAL_CHANNELS = 4

_CLASS_WINDOW = 1 << 16
_OBJECT_WINDOW = 1 << 18  # room for several whole objects
_READING_SHARE = 0.7  # of a fit's progress
_MOST_UNUSUAL = 16  # windows
_UNUSUAL = 0.1  # of the range of values


def frames_to_fit(images: Images, method: Method) -> list[Frame]:
    """Return all the frames if they are small, and otherwise a seeded choice of windows.

    The windows are typical ones in proportion, those unlike all of these, and the scribbles; or
    else those around the examples. The sequence may read the images as they are asked for, and None
    stands for one to skip.
    """
    with progress.stage(0, _READING_SHARE):
        return _frames_to_fit(images, method)


def _frames_to_fit(images: Images, method: Method) -> list[Frame]:
    if (whole := _read_if_small(images)) is not None:
        return whole
    rng = np.random.default_rng(method.sampling_seed)
    with progress.stage(0, 0.8):
        found, outlined = _survey_all(images, method, rng)
    if _has_examples(outlined):
        return outlined
    chosen = _choose_plain([each for each in found if not each[1].painted], rng)
    painted = _choose_painted([each for each in found if each[1].painted], rng)
    with progress.stage(0.8, 1):
        return _read_windows(images, sorted(chosen + painted, key=itemgetter(0)), method)


def _read_if_small(images: Images) -> list[Frame] | None:
    small, total = [], 0.0
    for image in filter(None, images):
        progress.report()
        check_extent(image.label_shape)
        total += math.prod(image.label_shape) * _bulk(image.n_channels)
        if total > _READ_WHOLE:
            return None
        small.append(image)
    if not small:
        raise InputError("There is no image to fit on. Pass at least one that can be read.")
    return [frame for image in small for frame in _read_frames(image)]


def _read_frames(image: Image) -> list[Frame]:
    whole = tuple(slice(0, length) for length in image.spatial_shape)
    return Tiles.of(image).map(_as_it_is, [(index, whole) for index in range(image.n_frames)])


def _as_it_is(frame: Frame) -> Frame:
    return frame


def _bulk(n_channels: int) -> float:
    return max(1, n_channels / _USUAL_CHANNELS)


def _survey_all(
    images: Images, method: Method, rng: np.random.Generator
) -> tuple[list[Found], list[Frame]]:
    """Describe the images' windows, and read those around examples, which need no others."""
    deep = method.finds_objects or method.oversegments or method.needs_scribbles
    found: list[Found] = []
    outlined: list[Frame] = []
    channel_counts = set()
    for index in range(len(images)):
        if (image := images[index]) is None:
            continue
        check_extent(image.label_shape)
        channel_counts.add(image.n_channels)
        if len(channel_counts) > 1:
            raise InputError(
                f"Image {index + 1} has {image.n_channels} channel(s), and those before it have "
                "another number of channels. Fit each kind by itself."
            )
        if method.takes_examples:
            outlined += read_around_examples(image)
        if _has_examples(outlined):
            continue
        if method.finds_objects:  # its scribbles mark single objects, and teach it nothing
            image = image.replace(scribbles=None)
        with progress.stage(index / len(images), (index + 1) / len(images)):
            described = survey(image, _OBJECT_WINDOW if deep else _CLASS_WINDOW, deep, rng)
        found += [(index, stats) for stats in described]
    return found, outlined


def _has_examples(frames: Sequence[Frame]) -> bool:
    return any(frame.examples is not None for frame in frames)


def _how_many(found: Sequence[Found], n_pixels: float) -> int:
    """Return how many of these windows hold about `n_pixels`."""
    mean_size = np.mean([stats.size for _, stats in found])
    return math.ceil(n_pixels / mean_size / _bulk(found[0][1].levels.shape[1]))


def _choose_plain(found: Sequence[Found], rng: np.random.Generator) -> list[Found]:
    if not found:
        return []
    levels = np.array([stats.levels for _, stats in found])
    by_brightness = levels[:, 0].sum(axis=1).argsort(kind="stable")
    typical = by_brightness[stratified(len(found), _how_many(found, _SAMPLED), rng)].tolist()
    return [found[n] for n in sorted(typical + _unusual(levels, typical))]


def _unusual(levels: Array, chosen: Sequence[int]) -> list[int]:
    """Return windows unlike any chosen one, such as the only ones with tissue on a slide."""
    ranges = np.ptp(levels, axis=(0, 1))
    points = (levels / np.where(ranges > 0, ranges, 1)).reshape(len(levels), -1)
    gaps = KDTree(np.unique(points[chosen], axis=0)).query(points, p=np.inf)[0]
    unusual: list[int] = []
    while len(unusual) < _MOST_UNUSUAL and gaps.max() > _UNUSUAL:
        unusual.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.abs(points - points[unusual[-1]]).max(axis=1))
    return unusual


def _choose_painted(found: Sequence[Found], rng: np.random.Generator) -> list[Found]:
    """Keep all the scribbles, or if they cover too much, an equal share for each class."""
    if not found or _how_many(found, _MOST_PAINTED) >= len(found):
        return list(found)
    holders = defaultdict(list)
    for n, (_, stats) in enumerate(found):
        for number in stats.painted:
            holders[number].append(n)
    share = math.ceil(_how_many(found, _MOST_PAINTED) / len(holders))
    kept = {own[n] for own in holders.values() for n in stratified(len(own), share, rng)}
    return [found[n] for n in sorted(kept)]


def _read_windows(images: Images, chosen: Sequence[Found], method: Method) -> list[Frame]:
    def read(group: list[Found]) -> list[Frame]:
        if (image := images[group[0][0]]) is None:
            return []
        windows = Tiles.of(image).map(_copied, [(s.frame, s.window) for _, s in group])
        if method.needs_scribbles:
            return windows
        return [
            _only_paint(window) if stats.painted else replace(window, scribbles=None)
            for window, (_, stats) in zip(windows, group, strict=True)
        ]

    groups = [list(group) for _, group in groupby(chosen, itemgetter(0))]
    return [window for windows in progress.staged_map(read, groups) for window in windows]


def _copied(window: Frame) -> Frame:
    """A view would keep its whole image or chunk in memory."""
    scribbles = None if window.scribbles is None else window.scribbles.copy()
    return replace(window, pixels=window.pixels.copy(), scribbles=scribbles)


def _only_paint(window: Frame) -> Frame:
    """Leave out what lies around the scribbles, which would outweigh the typical windows."""
    return window if window.scribbles is None else replace(window, valid=window.scribbles > 0)
