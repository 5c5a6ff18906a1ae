"""A coarse grid, on which slowly varying images cost little to compute."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.filters import LEAST_WEIGHT
from napari_fuzzyseg.kernels.resampling import Cells, resample, resample_labels
from napari_fuzzyseg.methods.watershed.objects.picture import Picture


@dataclass(frozen=True, eq=False)
class Grid:
    """Points every `steps` pixels of a picture.

    They are counted from the middle of the whole image, so that every window has the same points,
    and a flipped image the flipped ones.
    """

    picture: Picture
    steps: tuple[int, ...]

    @classmethod
    def spaced(cls, picture: Picture, distance: float) -> Self:
        """Return the coarsest grid whose points are at most `distance` apart, or the pixels."""
        axes = zip(picture.spacing, picture.full_shape, strict=True)
        return cls(picture, tuple(max(1, min(int(distance / step), n // 3)) for step, n in axes))

    @property
    def is_coarse(self) -> bool:
        return max(self.steps) > 1

    def points(self, axis: int) -> Array:
        """Return where the points lie along an axis, in the picture's pixels."""
        first, count = self._span(axis)
        return first + self.steps[axis] * np.arange(count)

    def nearest_points(self, axis: int, pixels: Array) -> Array:
        """Return the index of the point nearest to each place along an axis."""
        return np.rint((pixels - self.points(axis)[0]) / self.steps[axis]).astype(np.intp)

    def nearest_pixels(self, axis: int) -> Array:
        """Return the pixel nearest to each point along an axis."""
        pixels = np.floor(self.points(axis) + 0.5).astype(np.intp)
        return pixels.clip(0, self.picture.shape[axis] - 1)

    def sample(self, image: Array) -> Array:
        """Return an image's value at each point, or the highest of those that are equally near."""
        for axis in range(image.ndim):
            ways = (way(self.points(axis)).astype(np.intp) for way in (np.floor, np.ceil))
            image = np.maximum(*(image.take(at, axis, mode="clip") for at in ways))
        return image

    def shrink(self, sigma: float, least_weight: float = 10 * LEAST_WEIGHT) -> Picture:
        """Return the Gaussian average of the valid pixels, valid where they have enough weight."""
        picture = self.picture
        if picture.valid is None:
            grey, valid = self._average(picture.grey, sigma), None
        else:
            weight = 1 - self._average((~picture.valid).astype(np.float32), sigma)
            grey = self._average(picture.grey * picture.valid, sigma)
            grey /= weight.clip(LEAST_WEIGHT)
            valid = weight > least_weight
        spacing = tuple(a * b for a, b in zip(picture.spacing, self.steps, strict=True))
        origin, full_shape = [], []
        for axis, step in enumerate(self.steps):
            (first, _), (very_first, count) = self._span(axis), self._span(axis, whole=True)
            origin.append(round((picture.origin[axis] + first - very_first) / step))
            full_shape.append(count)
        return Picture(grey, valid, spacing, tuple(origin), tuple(full_shape))

    def enlarge(self, coarse: Floats) -> Floats:
        """Interpolate linearly from the points to the pixels."""
        for axis in reversed(range(coarse.ndim)):
            if self.steps[axis] > 1:
                below, share = self._cells[axis]
                coarse = resample(coarse, axis, below, np.stack([1 - share, share], axis=1))
        return coarse

    def enlarge_labels(self, coarse: Array, inside: Mask) -> Array:
        """Give each pixel that is `inside` the label with most weight among the points around."""
        return resample_labels(coarse, self._cells, inside)

    @cached_property
    def _cells(self) -> list[Cells]:
        cells = []
        for axis, step in enumerate(self.steps):
            first, _ = self._span(axis)
            below, rest = np.divmod(np.arange(self.picture.shape[axis]) - first, step)
            cells.append((below.astype(np.intp), (rest / step).astype(np.float32)))
        return cells

    def _span(self, axis: int, whole: bool = False) -> tuple[float, int]:
        """Return the first point, in the pixels of the window or the whole, and how many there are.

        They reach from before the first pixel to past the last.
        """
        picture, step = self.picture, self.steps[axis]
        length = (picture.full_shape if whole else picture.shape)[axis]
        if step == 1:
            return 0, length
        middle = (picture.full_shape[axis] - 1) / 2 - (0 if whole else picture.origin[axis])
        before = math.ceil(middle / step)
        return middle - before * step, before + math.ceil((length - 1 - middle) / step) + 1

    def _average(self, image: Floats, sigma: float) -> Floats:
        for axis, (spacing, step) in enumerate(zip(self.picture.spacing, self.steps, strict=True)):
            (first, count), spread = self._span(axis), sigma / spacing
            reach = round(3 * spread) + first % 1
            if reach or step > 1:
                weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / spread) ** 2)
                firsts = round(first - reach) + step * np.arange(count)
                image = resample(
                    image, axis, firsts, (weights / weights.sum()).astype(np.float32)[None]
                )
        return image
