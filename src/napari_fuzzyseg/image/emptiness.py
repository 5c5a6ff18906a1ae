"""Tells an empty field, which holds only noise and shading, from a picture of something.

Noise may be quantised, clipped, sparse, blurred, compressed or upsampled, so single pixels prove
little. Means of blocks do: in noise they have one peak and no far tail, and their variance falls
with the blocks' area once these are wider than its grain.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from scipy.ndimage import gaussian_filter1d

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.excerpts import excerpts
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.image.neighbors import finest_plane
from napari_fuzzyseg.image.sample import spread_values

_TILE = 256  # pixels along a side; within it, shading is about quadratic
_FEWEST_BLOCKS = 48
# The share of the variance that is left as blocks go from 4 to 8, 16 and 32 pixels. White noise
# keeps 0.25, and these are a little more than a blur of 2 pixels leaves.
_DECAYS = (0.48, 0.38, 0.36)
_CHANCE = 2.5  # over the root of the number of blocks: how far such a share or a skewness may err
_FAR_TAIL = 2.0  # widths of the middle 80% beyond it; Gaussian noise reaches 1.3
_SKEWED = 0.5
_GRAINY = 0.3  # a correlation of neighbours; below it, skewed noise is photons and not objects
_RIPPLE = 4  # stored levels by which compression moves a flat patch
_VALLEY = 0.7
_SAMPLE_SIZE = 1 << 13


def is_empty(frames: Sequence[Frame]) -> bool:
    """Tell whether every channel is noise throughout. Frames too small to judge are not."""
    low, high = signal_range(frames)
    if low == high or any(map(has_valley, spread_values(frames, _SAMPLE_SIZE, seed=0).T)):
        return False
    quantum = (frames[0].pixels.dtype.kind in "iu") / (high - low)
    judged = False
    for tile, valid in _tiles(excerpts(frames)):
        progress.report()
        levels = ((tile.astype(float).clip(low, high) - low) / (high - low)).astype(np.float32)
        levels[~valid] = np.nan
        means = _halved(_halved(levels))
        if len(_known(means)) >= 4 * _FEWEST_BLOCKS:
            if not (_is_rippled(levels, quantum) or _is_noise(levels, means, quantum)):
                return False
            judged = True
    return judged


def has_valley(values: Array) -> bool:
    """Tell whether a histogram has two peaks, given bins no finer than the values' own steps."""
    ordered = np.sort(values).astype(float)
    ordered = ordered[len(ordered) // 200 : len(ordered) - len(ordered) // 200]
    steps = np.diff(ordered)
    if not steps.any():
        return False
    step = np.median(steps[steps > 0])
    width = step * np.ceil((ordered[-1] - ordered[0]) / 32 / step)
    counts = np.bincount(((ordered - ordered[0] + step / 2) / width).astype(np.intp))
    counts = gaussian_filter1d(counts.astype(float), 1)
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool((counts < _VALLEY * rims - 3 * np.sqrt(rims)).any())


def _tiles(frames: Sequence[Frame]) -> Iterator[tuple[Array, Array]]:
    """Yield about square pieces of each channel's finest planes, and their valid pixels."""
    for frame in frames:
        axes = np.flatnonzero(finest_plane(frame)).tolist()
        valid = np.broadcast_to(True, frame.shape) if frame.valid is None else frame.valid
        valid, pixels = (
            np.moveaxis(valid, axes, (-2, -1)),
            np.moveaxis(frame.pixels, axes, (-3, -2)),
        )
        edges = [
            np.linspace(0, n, max(round(n / _TILE), 1) + 1, dtype=int) for n in valid.shape[-2:]
        ]
        parts = [list(map(slice, at[:-1], at[1:])) for at in edges]
        for plane, *window in product(np.ndindex(valid.shape[:-2]), *parts):
            for channel in range(frame.n_channels):
                yield pixels[(*plane, *window, channel)], valid[(*plane, *window)]


def _is_rippled(levels: Floats, quantum: float) -> bool:
    """Tell whether rounding or compression has left one level, and a few to both sides of it."""
    values = _known(levels)
    least, most, mean = values.min(), values.max(), values.mean()
    is_flat = least == most or (
        values.std() < quantum and least + quantum / 2 < mean < most - quantum / 2
    )
    return bool(is_flat and most - least <= 4 * _RIPPLE * quantum)


def _is_noise(levels: Floats, means: Floats, quantum: float) -> bool:
    """Judge a tile by its pixels and the means of its 4×4 blocks, both NaN where not valid."""
    pixels, is_grainy = _known(levels), _neighbor_correlation(levels) < _GRAINY
    if np.ptp(np.quantile(_known(means), [0.1, 0.9])) == 0:
        return is_grainy
    means = _without_shading(means)
    blocks = _known(means)
    inherited = _skewness(pixels) * blocks.std() / pixels.std()  # as by the central limit theorem
    allowed = 1.5 * inherited if is_grainy else min(1.5 * inherited, _SKEWED)
    if _skewness(blocks) > max(allowed, 0.1 + 4 * _CHANCE / np.sqrt(len(blocks))):
        return False
    for decay in _DECAYS:
        least, bottom, top, most = np.quantile(blocks, [0, 0.1, 0.9, 1])
        tail = _FAR_TAIL * (1 + inherited) * (top - bottom) + _RIPPLE * quantum / 2
        if max(most - top, bottom - least) > tail:
            return False
        variance, means = blocks.var(), _halved(means)
        if len(blocks := _known(means)) < _FEWEST_BLOCKS:
            break
        if blocks.var() > variance * decay * (1 + _CHANCE / np.sqrt(len(blocks))):
            return False
    return True


def _known(image: Floats) -> Floats:
    return image[~np.isnan(image)]


def _skewness(values: Floats) -> float:
    offsets = values - values.mean()
    squares = offsets * offsets
    return abs(float((squares * offsets).mean())) / (float(squares.mean()) ** 1.5 + 1e-30)


def _halved(image: Floats) -> Floats:
    rows = image[:-1:2] + image[1::2]
    return (rows[:, :-1:2] + rows[:, 1::2]) / np.float32(4)


def _without_shading(means: Floats) -> Floats:
    """Take away the least-squares biquadratic surface."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in means.shape), indexing="ij")
    basis, known = polyvander2d(y, x, (2, 2)), ~np.isnan(means)
    used = basis[known]
    normal = np.einsum("ia,ib->ab", used, used)
    weights = np.linalg.lstsq(normal, np.einsum("ia,i->a", used, means[known]), rcond=1e-9)[0]
    return means - np.einsum("yxa,a->yx", basis, weights)


def _neighbor_correlation(levels: Floats) -> float:
    offsets = np.nan_to_num(levels - np.nanmean(levels))
    pairs = (offsets[1:] * offsets[:-1]).sum(), (offsets[:, 1:] * offsets[:, :-1]).sum()
    return float(max(pairs) / (offsets**2).sum())
