"""A bounded stand-in for all the pixels, on which methods are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.values import count_codes, packed

SAMPLE_SIZE = 1 << 18
_MOST_NUMBERS = 1 << 19  # in a drawn sample, so that many channels do not slow the fit
_FEWEST_DRAWN = 1 << 16
_HISTOGRAM_CHUNK, _COLOUR_CHUNK = 1 << 21, 1 << 19
_MOST_COLOURS_COUNTED = 1 << 23  # pixels; past this, sorting them outweighs the fit


@dataclass(frozen=True, eq=False)
class Sample:
    """Pixel values as (pixel, channel) in the image's own units, and how often each occurs."""

    values: Array
    weights: Floats

    @classmethod
    def of(cls, values: Array) -> Self:
        """Return a sample in which each value counts once."""
        return cls(values, np.ones(len(values), np.float32))


def draw_sample(frames: Sequence[Frame], seed: int) -> Sample:
    """Summarise the valid pixels in at most `SAMPLE_SIZE` weighted values.

    It is exact for small images, for 8- and 16-bit grey ones (the histogram), and for 8-bit
    colour ones with few enough distinct colours. Otherwise it is a seeded sample.
    """
    if counted := _count_values(frames):
        return counted
    size = min(max(_MOST_NUMBERS // frames[0].n_channels, _FEWEST_DRAWN), SAMPLE_SIZE)
    return Sample.of(spread_values(frames, size, seed))


def spread_values(frames: Sequence[Frame], size: int, seed: int) -> Array:
    """Return the values at `spread_positions`, as (pixel, channel)."""
    positions = spread_positions(frames, size, seed)
    pieces = [frame.values_at(at) for frame, at in zip(frames, positions, strict=True)]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def spread_positions(frames: Sequence[Frame], size: int, seed: int) -> list[Array]:
    """Return each frame's flat indices of up to `size` valid pixels, spread evenly over all.

    Stratified sampling, one pixel from each equal run, cannot lock on to a periodic pattern.
    """
    bounds = [0, *accumulate(frame.n_valid for frame in frames)]
    ranks = _spread_ranks(bounds[-1], size, seed)
    per_frame = [ranks[start:stop] for start, stop in pairwise(ranks.searchsorted(bounds))]
    return [
        rank - first if frame.valid is None else np.flatnonzero(frame.valid)[rank - first]
        for frame, rank, first in zip(frames, per_frame, bounds, strict=False)
    ]


@lru_cache(maxsize=8)
def _spread_ranks(count: int, size: int, seed: int) -> Array:
    if count <= size:
        return np.arange(count)
    return (_jittered_steps(size, seed) * (count / size)).astype(np.intp)


@lru_cache(maxsize=8)
def _jittered_steps(size: int, seed: int) -> Array:
    return np.arange(size) + np.random.default_rng(seed).random(size)


def _count_values(frames: Sequence[Frame]) -> Sample | None:
    dtype, n_channels = frames[0].pixels.dtype, frames[0].n_channels
    if dtype.kind == "f" or any(frame.pixels.dtype != dtype for frame in frames):
        return None
    if n_channels == 1 and dtype.itemsize <= 2:
        return _histogram(frames)
    if n_channels <= 4 and dtype == np.uint8:
        return _distinct_colours(frames)
    return None


def _histogram(frames: Sequence[Frame]) -> Sample:
    dtype = frames[0].pixels.dtype
    codes = np.dtype(f"u{dtype.itemsize}")

    def count(frame: Frame, start: int, stop: int) -> Array:
        return count_codes(frame.valid_rows(start, stop)[:, 0].view(codes))

    counts = np.zeros(1 << 8 * dtype.itemsize, np.int64)
    for frame in frames:
        for piece in map_chunks(partial(count, frame), frame.size, _HISTOGRAM_CHUNK):
            counts += piece
    present = np.flatnonzero(counts > 0)
    return Sample(present.astype(codes).view(dtype)[:, None], counts[present].astype(np.float32))


def _distinct_colours(frames: Sequence[Frame]) -> Sample | None:
    if sum(frame.n_valid for frame in frames) > _MOST_COLOURS_COUNTED:
        return None

    def count(frame: Frame, start: int, stop: int) -> Array:
        """Return each distinct colour in the upper half of an integer, and its count below."""
        codes = packed(frame.valid_rows(start, stop))
        codes.sort()
        firsts = _firsts(codes)
        return codes[firsts].astype(np.uint64) << 32 | np.diff(firsts, append=len(codes)).view("u8")

    pieces = (map_chunks(partial(count, frame), frame.size, _COLOUR_CHUNK) for frame in frames)
    counted = np.sort(np.concatenate([piece for own in pieces for piece in own]))
    codes = (counted >> 32).astype("<u4")
    if len(firsts := _firsts(codes)) > SAMPLE_SIZE:
        return None
    colours = codes[firsts].view(np.uint8).reshape(-1, 4)[:, : frames[0].n_channels]
    counts = np.add.reduceat(counted.astype(np.uint32), firsts)
    return Sample(colours, counts.astype(np.float32))


def _firsts(ordered: Array) -> Array:
    """Return where each run of equal values begins."""
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return np.flatnonzero(is_new)
