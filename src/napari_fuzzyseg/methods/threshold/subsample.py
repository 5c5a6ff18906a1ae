"""A strided subsample of the frames, on which the thresholds are chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.excerpts import excerpts
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.methods.threshold.levels import Denoising, brightness_of, similarity

_MOST_POINTS = 1 << 17


@dataclass(frozen=True, eq=False)
class SampledTile:
    """Every few pixels of a filtered tile. `steps` is their distance in finest pixels."""

    denoised: Floats
    blurred: Floats
    squared_gradient: Floats
    valid: Mask
    steps: tuple[float, ...]

    def radii(self, radius: float) -> tuple[int, ...]:
        """Return a distance in finest pixels as a number of points along each axis."""
        return tuple(round(radius / step) for step in self.steps)


@dataclass(frozen=True, eq=False)
class Subsample:
    """Sampled tiles, the size of their finest pixel, and their valid points as flat arrays."""

    tiles: Sequence[SampledTile]
    pixel_size: float
    tolerance: float = 1.8
    """The similarity's σ over the root mean square gradient."""

    @classmethod
    def of(cls, frames: Sequence[Frame], encoder: Encoder, denoising: Denoising) -> Self:
        tiles = excerpts(frames)
        stride = next(s for s in count(1) if _count_points(tiles, s) <= _MOST_POINTS)
        size = min(min(tile.spacing) for tile in tiles)
        return cls([_sampled(tile, encoder, denoising, stride, size) for tile in tiles], size)

    def points(self, images: Sequence[Floats]) -> Floats:
        """Return the valid points of one image per tile."""
        pairs = zip(images, self.tiles, strict=True)
        return np.concatenate([image[tile.valid] for image, tile in pairs])

    @cached_property
    def denoised(self) -> Floats:
        return self.points([tile.denoised for tile in self.tiles])

    @cached_property
    def blurred(self) -> Floats:
        return self.points([tile.blurred for tile in self.tiles])

    @cached_property
    def similarity_scale(self) -> float:
        return self.tolerance * math.sqrt(self._squared_gradients.mean(dtype=float)) or 1.0

    @cached_property
    def edgeness(self) -> Floats:
        """One minus the similarity."""
        return 1 - similarity(self._squared_gradients, self.similarity_scale)

    @cached_property
    def _squared_gradients(self) -> Floats:
        return self.points([tile.squared_gradient for tile in self.tiles])


def _strides(frame: Frame, stride: int) -> list[int]:
    return [max(1, radius) for radius in window_radii(frame.spacing, stride)]


def _count_points(tiles: Sequence[Frame], stride: int) -> float:
    def share(tile: Frame) -> float:
        pairs = zip(tile.shape, _strides(tile, stride), strict=True)
        return math.prod(math.ceil(n / step) / n for n, step in pairs)

    return sum(tile.n_valid * share(tile) for tile in tiles)


def _sampled(
    tile: Frame, encoder: Encoder, denoising: Denoising, stride: int, size: float
) -> SampledTile:
    progress.report()
    brightness = brightness_of(tile, encoder).clip(0, 1)
    blurred = denoising.blurred(brightness, tile.spacing)
    strides = _strides(tile, stride)
    first = np.unravel_index(0 if tile.valid is None else tile.valid.argmax(), tile.shape)
    kept = tuple(slice(at % step, None, step) for at, step in zip(first, strides, strict=True))
    return SampledTile(
        denoised=denoising.denoised(brightness, tile.spacing)[kept].copy(),
        blurred=blurred[kept].copy(),
        squared_gradient=filters.squared_gradient(blurred, tile.spacing)[kept].copy(),
        valid=~np.isnan(blurred[kept]),
        steps=tuple(np.multiply(strides, tile.spacing) / size),
    )
