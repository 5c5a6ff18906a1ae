"""The noise of single pixels, and the least contrast that it leaves visible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.noise import noise_deviation
from napari_fuzzyseg.kernels.filters import closing, opening
from napari_fuzzyseg.methods.watershed.objects.appearance import MAX_NOISE
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_SAMPLE_SIZE = 1 << 13
_RARE = (0.998, 0.9996)  # quantiles of the spikes: for the deviation, and for impulses
_RARE_SPIKE = 2.1  # the first in Gaussian noise, in standard deviations
_IMPULSE = 20.0  # standard deviations
_SMOOTH = 1e-3  # of the range; the peaks of an image with less noise are no impulses
_MARGIN = 5.0  # standard deviations
_DITHERED = 0.8  # steps of noise; with less, rounding and compression leave flat patches
_BANDS = 4  # steps, by which such patches differ
_LINES = 32  # on which blocks are sought
_LEAST_BLOCKS = 8  # along an axis
_UNLIKE = 0.55  # the share of neighbouring blocks that differ, which a drawing does not reach


@dataclass(frozen=True)
class Noise:
    """A standard deviation, and the step between stored values. Both are shares of the range."""

    deviation: float
    quantum: float = 0.0
    impulses: bool = False
    """Whether there is ordinary noise, and many lone pixels lie far beyond it."""

    @classmethod
    def of(cls, pictures: Sequence[Picture], quantum: float) -> Self:
        """Measure it on a sample of 3×3 neighbourhoods.

        Clipped noise and sparse photons leave most of those flat, so lone spikes count too.
        """
        originals = list(map(_before_enlarging, pictures))
        grain = math.sqrt(pictures[0].grey.size / originals[0].grey.size)
        count = _SAMPLE_SIZE // len(pictures)
        around = np.hstack([_neighborhoods(picture, count) for picture in originals])
        if not around.size:
            return cls(0, quantum)
        middle, others = around[4], np.delete(around, 4, axis=0)
        spikes = np.maximum(middle - others.max(axis=0), others.min(axis=0) - middle)
        plain, (rare, rarest) = noise_deviation(around.T), np.quantile(spikes, _RARE) / _RARE_SPIKE
        if grain > 1:  # blurred, blocks of noise are like much stronger noise in single pixels
            return cls(min(grain * max(plain, rare), MAX_NOISE), quantum)
        if plain > quantum / 10 and rarest > _IMPULSE * max(plain, quantum, _SMOOTH):
            return cls(plain, quantum, impulses=True)
        return cls(max(plain, rare), quantum)

    def after(self, picture: Picture, sigma: float) -> float:
        """Return the standard deviation that a Gaussian blur leaves."""
        return self.deviation * picture.noise_gain(sigma)

    def least_contrast(self, picture: Picture, sigma: float) -> float:
        """Return the contrast below which a blob of this scale may be noise."""
        is_banded = self.deviation < _DITHERED * self.quantum
        return max(_MARGIN * self.after(picture, sigma), is_banded * _BANDS * self.quantum)


def without_impulses(picture: Picture) -> Picture:
    """Remove the specks under three pixels wide from each plane, by an opening and a closing."""
    grey = picture.grey if picture.valid is None else np.where(picture.valid, picture.grey, np.nan)
    return picture.showing(np.nan_to_num(closing(opening(grey, (1, 1)), (1, 1))))


def _before_enlarging(picture: Picture) -> Picture:
    """Return one pixel of each block, if a noisy picture was enlarged without interpolation."""
    kept = []
    for axis in (-2, -1):
        lines = np.moveaxis(picture.grey, axis, -1)
        lines = lines[..., :: lines.shape[-2] // _LINES + 1, :]
        changes = (lines[..., 1:] != lines[..., :-1]).reshape(math.prod(lines.shape[:-1]), -1)
        starts = np.flatnonzero(changes.any(axis=0))
        widths = np.diff(starts)
        if len(widths) < _LEAST_BLOCKS or np.median(widths) < 2 or np.ptp(widths) > 1:
            return picture
        if changes[:, starts].mean() < _UNLIKE:
            return picture
        kept.append(starts)
    rows, columns = np.ix_(*kept)
    valid = None if picture.valid is None else picture.valid[..., rows, columns]
    return replace(picture, grey=picture.grey[..., rows, columns], valid=valid)


def _neighborhoods(picture: Picture, count: int) -> Array:
    """Return valid neighbourhoods in the plane of the two finest axes, as (9, n)."""
    shape = picture.shape
    plane = sorted(range(len(shape)), key=lambda a: (shape[a] < 3, picture.spacing[a], -a))[:2]
    ends = [length - 2 * (axis in plane) for axis, length in enumerate(shape)]
    if min(ends) < 1:
        return np.empty((9, 0), np.float32)
    corners = _random_places(tuple(ends), count)
    down, along = (math.prod(shape[axis + 1 :]) * np.arange(3) for axis in plane)
    pixels = np.add.outer(down, along).reshape(9, 1) + np.ravel_multi_index(corners, shape)
    if picture.valid is not None:
        pixels = pixels.compress(picture.valid.take(pixels).all(axis=0), axis=1)
    return picture.grey.take(pixels)


@lru_cache(8)
def _random_places(ends: tuple[int, ...], count: int) -> tuple[Array, ...]:
    """Return the same ones for every channel and frame of a shape, as an array for each axis."""
    return tuple(np.random.default_rng(0).integers(ends, size=(count, len(ends))).T)
