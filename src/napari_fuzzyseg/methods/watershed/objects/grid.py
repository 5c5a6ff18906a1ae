"""A coarse grid, on which slowly varying images cost little to compute."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.methods.watershed.objects.picture import LEAST_WEIGHT, Picture


@dataclass(frozen=True, eq=False)
class Grid:
    """Points every `steps` pixels of a picture.

    They are counted from the middle of the whole image, so that every window has the same points,
    and a flipped image the flipped ones.
    """

    picture: Picture
    steps: tuple[int, ...]

    def shrink(self, sigma: float) -> Picture:
        """Return the Gaussian average of the valid pixels around each point."""
        picture = self.picture
        if picture.valid is None:
            grey, valid = self._average(picture.grey, sigma), None
        else:
            weight = 1 - self._average((~picture.valid).astype(np.float32), sigma)
            grey = self._average(picture.grey * picture.valid, sigma)
            grey /= weight.clip(LEAST_WEIGHT)
            valid = weight > 10 * LEAST_WEIGHT
        spacing = tuple(a * b for a, b in zip(picture.spacing, self.steps, strict=True))
        return Picture(grey, valid, spacing, (0,) * grey.ndim, grey.shape)

    def enlarge(self, coarse: Floats) -> Floats:
        """Interpolate linearly from the points to the pixels."""
        for axis, step in reversed(list(enumerate(self.steps))):
            if step > 1:
                points = self._points(axis)
                below, rest = np.divmod(np.arange(self.picture.shape[axis]) - points[0], step)
                weights = np.stack([step - rest, rest], axis=1) / step
                coarse = _combine(coarse, axis, below[:, None] + (0, 1), weights)
        return coarse

    def _points(self, axis: int) -> Array:
        """Return positions in the window's pixels, from before the first to past the last."""
        step, last = self.steps[axis], self.picture.shape[axis] - 1
        if step == 1:
            return np.arange(last + 1.0)
        middle = (self.picture.full_shape[axis] - 1) / 2 - self.picture.origin[axis]
        counts = np.arange(math.floor(-middle / step), math.ceil((last - middle) / step) + 1)
        return middle + step * counts

    def _average(self, image: Floats, sigma: float) -> Floats:
        for axis, spacing in enumerate(self.picture.spacing):
            points, spread = self._points(axis), sigma / spacing
            reach = round(3 * spread) + points[0] % 1
            if reach:
                offsets = np.arange(-reach, reach + 1)
                weights = np.exp(-0.5 * (offsets / spread) ** 2)
                image = _combine(image, axis, points[:, None] + offsets, weights / weights.sum())
        return image


def _combine(image: Floats, axis: int, sources: Array, weights: Array) -> Floats:
    """Make each new position along an axis the weighted sum of its row of source positions.

    Beyond its ends the image is mirrored: repeating the last pixel would amplify its noise.
    """
    length, (n_new, n_taps) = image.shape[axis], sources.shape
    mirrored = sources.astype(np.int32) % (2 * length)
    matrix = sparse.csr_array(
        (
            np.broadcast_to(weights, sources.shape).astype(np.float32).ravel(),
            np.minimum(mirrored, 2 * length - 1 - mirrored).ravel(),
            np.arange(n_new + 1, dtype=np.int32) * n_taps,
        ),
        shape=(n_new, length),
    )
    moved = np.moveaxis(image, axis, 0)
    combined = (matrix @ moved.reshape(length, -1)).reshape(n_new, *moved.shape[1:])
    return np.ascontiguousarray(np.moveaxis(combined, 0, axis))
