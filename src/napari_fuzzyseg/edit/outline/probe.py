"""Reads the image and the labels at points, given as (axis, ...) in units of the finest pixel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Floats, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas

_MEDIAN_SAMPLES = 24  # along each axis


@dataclass(frozen=True, eq=False)
class Probe:
    """A window of the image, and the `units` in which the slopes of each channel are given."""

    canvas: Canvas
    window: Window
    pixels: Array
    units: Array

    @classmethod
    def of(cls, canvas: Canvas, window: Window) -> Self:
        return cls(canvas, window, canvas.values(window), np.ones((canvas.image.n_channels, 1)))

    def scaled_to(self, points: Array) -> Self:
        """Make the slopes along some rays about 1. Red, green and blue keep their proportions."""
        squares = np.mean(self._differences(points) ** 2, axis=(0, 1, 3))
        if self.canvas.image.rgb:
            squares[:] = squares.mean()
        return replace(self, units=np.sqrt(np.where(squares > 0, squares, 1))[:, np.newaxis])

    def moved_to(self, points: Array) -> Self:
        """Return a probe in the same units whose window holds other points."""
        window = self.canvas.around(points.reshape(len(points), -1).T / self.canvas.steps, 1)
        return replace(self, window=window, pixels=self.canvas.values(window))

    def slopes(self, points: Array) -> Floats:
        """Return the change from each point of a ray to the next, as (..., channel, step)."""
        return np.asarray(self._differences(points) / self.units, np.float32)

    def labels(self, points: Array) -> tuple[Array, Mask]:
        """Return the number of the nearest pixel, and whether the point is outside the image."""
        labels, outside, nearest = self.canvas.labels, np.zeros(points.shape[1:], bool), []
        for along, step, length in zip(
            points, self.canvas.steps.tolist(), labels.shape, strict=True
        ):
            index = np.rint(along / step).astype(np.intp)
            nearest.append(index.clip(0, length - 1))
            outside |= index != nearest[-1]
        return labels[tuple(nearest)], outside

    def deviations(self, points: Array) -> Array:
        """Return how colours differ from the window's median, as (..., channel, point)."""
        strides = tuple(slice(None, None, n // _MEDIAN_SAMPLES + 1) for n in self.pixels.shape[:-1])
        sample = self.pixels[strides].reshape(-1, len(self.units)).astype(float)
        valid = sample[np.isfinite(sample).all(axis=1)]
        median = np.median(valid, axis=0)[:, np.newaxis] if len(valid) else np.nan
        return np.nan_to_num((self._values(points) - median) / self.units)

    def _differences(self, points: Array) -> Array:
        """Next to a pixel that is not valid, nothing changes."""
        differences = np.diff(self._values(points))
        differences[np.isnan(differences)] = 0
        return differences

    def _values(self, points: Array) -> Array:
        """Interpolate linearly, as (..., channel, point)."""
        steps = self.canvas.steps.tolist()
        at = np.array([points[n] / steps[n] - part.start for n, part in enumerate(self.window)])
        channels = [
            ndi.map_coordinates(channel, at, float, order=1, mode="nearest")
            for channel in np.moveaxis(self.pixels, -1, 0)
        ]
        return np.stack(channels, axis=-2)
