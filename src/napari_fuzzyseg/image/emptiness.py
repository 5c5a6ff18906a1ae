"""Tells an empty field, which holds only noise and shading, from a picture of something.

Noise may be quantised, clipped, sparse, blurred, compressed or upsampled, so single pixels prove
little. Means of blocks do: in noise they have one peak and no far tail, and their variance falls
with the blocks' area once these are wider than its grain.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import scipy
from numpy.polynomial.polynomial import polyvander2d

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.color_spaces import LUMINANCE
from napari_fuzzyseg.image.excerpts import excerpts
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.image.neighbors import finest_plane
from napari_fuzzyseg.image.sample import spread_values

_TILE = 256  # pixels along a side; within it, shading is about quadratic
_FEWEST_BLOCKS = 48
# The share of the variance that is left as blocks go from 4 to 8, 16 and 32 pixels. White noise
# keeps 0.25, and these are what a blur of 2 pixels leaves, with room for chance.
_DECAYS = (0.53, 0.46, 0.55)
_CHANCE = 8  # over the root of the number of blocks: how far their skewness may err
_KURTOSIS = 4.0  # of steps between pixels; a Gaussian has 3, and outlines give more
_FAR_TAIL = 2.0  # widths of the middle 80% beyond it; Gaussian noise reaches 1.3
_SKEWED = 0.5
_GRAINY = 0.3  # a correlation of neighbours; below it, skewed noise is photons and not objects
_RIPPLE = 4  # stored levels by which compression moves a flat patch
_TINT = 16  # and over which it spreads a colour difference
_VALLEY = 0.7
_SAMPLE_SIZE = 1 << 13


def is_empty(frames: Sequence[Frame]) -> bool:
    """Tell whether every channel is noise throughout. Frames too small to judge are not."""
    if any(map(has_valley, spread_values(frames, _SAMPLE_SIZE, seed=0).T)):
        return False
    low, high = signal_range(frames)
    if low == high:
        return False
    quantum = (frames[0].pixels.dtype.kind in "iu") / (high - low)
    judged = False
    for tile, valid in _tiles(excerpts(frames)):
        progress.report()
        if len(_known(_halved(_halved(np.where(valid, 0.0, np.nan))))) < 4 * _FEWEST_BLOCKS:
            continue
        planes = (np.moveaxis(tile, -1, 0).astype(float).clip(low, high) - low) / (high - low)
        planes = np.where(valid, planes, np.nan).astype(np.float32)
        if frames[0].rgb:  # compression smears faint colour over wide patches, so pass that over
            grey = np.einsum("c,cyx->yx", LUMINANCE, planes).astype(np.float32)
            tints = (_known(_halved(_halved(plane - grey))) for plane in planes)
            if all(np.ptp(tint) < _TINT * quantum for tint in tints):
                planes = grey[None]
        if not all(_is_rippled(plane, quantum) or _is_noise(plane, quantum) for plane in planes):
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
    counts = scipy.ndimage.gaussian_filter1d(counts.astype(float), 1)
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool((counts < _VALLEY * rims - 3 * np.sqrt(rims)).any())


def _tiles(frames: Sequence[Frame]) -> Iterator[tuple[Array, Array]]:
    """Yield about square pieces of the finest planes, and their valid pixels."""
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
            yield pixels[(*plane, *window)], valid[(*plane, *window)]


def _is_rippled(levels: Floats, quantum: float) -> bool:
    """Tell whether a tile is flat, but for compression's patches a few levels to both sides."""
    values = _known(levels)
    nearer, further = sorted([values.mean() - values.min(), values.max() - values.mean()])
    is_even = quantum / 2 < nearer and further <= min(2 * nearer, 2 * _RIPPLE * quantum)
    is_faint = is_even and values.std() < 1.5 * quantum
    return bool(np.ptp(values) == 0 or (is_faint and _neighbor_correlation(levels) >= _GRAINY))


def _is_noise(levels: Floats, quantum: float) -> bool:
    """Judge a tile that is NaN where it is not valid."""
    means = _halved(_halved(levels))
    pixels, is_grainy = _known(levels), _neighbor_correlation(levels) < _GRAINY
    if np.ptp(np.quantile(_known(means), [0.1, 0.9])) == 0:
        return is_grainy
    ripple = 0 if is_grainy else _RIPPLE * quantum
    if not is_grainy and pixels.std() > ripple and _step_kurtosis(levels) > _KURTOSIS:
        return False
    means = _without_shading(means)
    blocks = _known(means)
    inherited = _skewness(pixels) * blocks.std() / pixels.std()  # as by the central limit theorem
    allowed = inherited + 0.1 + _CHANCE / np.sqrt(len(blocks))
    if _skewness(blocks) > (allowed + inherited / 2 if is_grainy else min(allowed, _SKEWED)):
        return False
    for decay in _DECAYS:
        least, bottom, top, most = np.quantile(blocks, [0, 0.1, 0.9, 1])
        tail = _FAR_TAIL * (1 + inherited) * (top - bottom) + max(ripple, quantum / 2)
        if max(most - top, bottom - least) > tail:
            return False
        variance, means = blocks.var(), _halved(means)
        if len(blocks := _known(means)) < _FEWEST_BLOCKS:
            break
        if blocks.var() > variance * decay:
            return False
    return True


def _known(image: Floats) -> Floats:
    return image[~np.isnan(image)]


def _skewness(values: Floats) -> float:
    offsets = values - values.mean()
    squares = offsets * offsets
    return abs(float((squares * offsets).mean())) / (float(squares.mean()) ** 1.5 + 1e-30)


def _step_kurtosis(levels: Floats) -> float:
    steps = (levels[4:] - levels[:-4], levels[:, 4:] - levels[:, :-4])
    squares = np.concatenate([_known(step) for step in steps]) ** 2
    return float((squares**2).mean()) / (float(squares.mean()) ** 2 + 1e-30)


def _halved(image: Floats) -> Floats:
    rows = image[:-1:2] + image[1::2]
    return np.divide(rows[:, :-1:2] + rows[:, 1::2], 4, dtype=np.float32)


def _without_shading(means: Floats) -> Floats:
    """Take away the least-squares surface, quadratic along each side that is long enough."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in means.shape), indexing="ij")
    degrees = [min(n // 16 + 1, 2) for n in means.shape]
    basis, known = polyvander2d(y, x, degrees), ~np.isnan(means)
    used = basis[known]
    normal = np.einsum("ia,ib->ab", used, used)
    weights = np.linalg.lstsq(normal, np.einsum("ia,i->a", used, means[known]), rcond=1e-9)[0]
    return np.asarray(means - np.einsum("yxa,a->yx", basis, weights), np.float32)


def _neighbor_correlation(levels: Floats) -> float:
    offsets = np.nan_to_num(levels - np.nanmean(levels))
    pairs = (offsets[1:] * offsets[:-1]).sum(), (offsets[:, 1:] * offsets[:, :-1]).sum()
    return float(max(pairs) / (offsets**2).sum())
