"""A bounded stand-in for all the pixels, on which methods are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.threads import map_chunks

SAMPLE_SIZE = 1 << 18
_COUNTING_CHUNK = 1 << 19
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
    return Sample.of(spread_values(frames, SAMPLE_SIZE, seed))


def spread_values(frames: Sequence[Frame], size: int, seed: int) -> Array:
    """Return the values at `spread_positions`, as (pixel, channel)."""
    positions = spread_positions(frames, size, seed)
    return np.concatenate([f.values_at(at) for f, at in zip(frames, positions, strict=True)])


def spread_positions(frames: Sequence[Frame], size: int, seed: int) -> list[Array]:
    """Return each frame's flat indices of up to `size` valid pixels, spread evenly over all.

    Stratified sampling, one pixel from each equal run, cannot lock on to a periodic pattern.
    """
    bounds = np.cumsum([0, *(frame.n_valid for frame in frames)])
    if bounds[-1] <= size:
        ranks = np.arange(bounds[-1])
    else:
        ranks = (_jittered_steps(size, seed) * (bounds[-1] / size)).astype(np.intp)
    per_frame = np.split(ranks, np.searchsorted(ranks, bounds[1:-1]))
    return [
        rank - first if frame.valid is None else np.flatnonzero(frame.valid)[rank - first]
        for frame, rank, first in zip(frames, per_frame, bounds, strict=False)
    ]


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
    counts = np.zeros(1 << 8 * dtype.itemsize, np.int64)
    for frame in frames:
        for start in range(0, frame.size, _COUNTING_CHUNK):
            rows = frame.valid_rows(start, start + _COUNTING_CHUNK)
            counts += _count_codes(rows[:, 0].view(codes))
    present = np.flatnonzero(counts)
    return Sample(present.astype(codes).view(dtype)[:, None], counts[present].astype(np.float32))


def _count_codes(codes: Array) -> Array:
    """Return how often each code occurs. Many bytes are counted in pairs, in half the time."""
    if codes.itemsize > 1 or len(codes) < _COUNTING_CHUNK // 2:
        return np.bincount(codes, minlength=1 << 8 * codes.itemsize)
    even = len(codes) // 2 * 2
    pairs = _count_codes(np.ascontiguousarray(codes[:even]).view(np.uint16)).reshape(256, 256)
    return pairs.sum(axis=0) + pairs.sum(axis=1) + _count_codes(codes[even:])


def _distinct_colours(frames: Sequence[Frame]) -> Sample | None:
    if sum(frame.n_valid for frame in frames) > _MOST_COLOURS_COUNTED:
        return None
    codes = np.concatenate([piece for frame in frames for piece in _colour_codes(frame)])
    codes.sort()
    is_new = np.concatenate(([True], codes[1:] != codes[:-1]))
    if np.count_nonzero(is_new) > SAMPLE_SIZE:
        return None
    firsts = np.flatnonzero(is_new)
    colours = codes[firsts].view(np.uint8).reshape(-1, 4)[:, : frames[0].n_channels]
    return Sample(colours, np.diff(firsts, append=len(codes)).astype(np.float32))


def _colour_codes(frame: Frame) -> list[Array]:
    """Pack each valid pixel's channels into the bytes of one integer."""

    def pack(start: int, stop: int) -> Array:
        rows = frame.valid_rows(start, stop)
        packed = np.zeros((len(rows), 4), np.uint8)
        for channel in range(frame.n_channels):
            packed[:, channel] = rows[:, channel]
        return packed.view(np.uint32)[:, 0]

    return map_chunks(pack, frame.size, _COUNTING_CHUNK)
