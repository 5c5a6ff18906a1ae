"""A coarse grid over a window, which keeps a gesture on a large object as quick as on a small."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Floats, Mask, Window


@dataclass(frozen=True, eq=False)
class CoarseGrid:
    """The pixels that are its `nodes` along each axis, and their mean distance in `steps`."""

    nodes: tuple[Array, ...]
    steps: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], steps: Array, pixels_per_node: float) -> Self:
        """Thin out the finest axes first. The first and the last pixel of each axis are nodes."""
        volumes = pixels_per_node * np.cumprod(np.sort(steps))
        cell = np.min(volumes ** (1 / np.arange(1, len(shape) + 1)))
        last = np.subtract(shape, 1)
        n_gaps = np.ceil(last * np.minimum(steps / cell, 1)).astype(int)
        nodes = tuple(
            np.rint(np.linspace(0, end, n + 1)).astype(int)
            for end, n in zip(last, n_gaps, strict=True)
        )
        return cls(nodes, steps * np.maximum(last, 1) / np.maximum(n_gaps, 1))

    @property
    def pixels(self) -> Array:
        """The nodes' pixels, as (*grid, axis)."""
        return np.stack(np.meshgrid(*self.nodes, indexing="ij"), axis=-1)

    def cropped(self, box: Window) -> tuple[Window, Self]:
        """Return the pixels that a box of nodes spans, and the grid over them."""
        kept = [along[part] for along, part in zip(self.nodes, box, strict=True)]
        window = tuple(slice(int(along[0]), int(along[-1]) + 1) for along in kept)
        return window, type(self)(tuple(along - along[0] for along in kept), self.steps)

    def take(self, array: Array) -> Array:
        """Return an array's values at the nodes."""
        return np.asarray(array[np.ix_(*self.nodes)])

    def nearest(self, pixel: Array) -> tuple[int, ...]:
        """Return the index of the node nearest to a pixel."""
        pairs = zip(self.nodes, pixel, strict=True)
        return tuple(int(np.abs(along - at).argmin()) for along, at in pairs)

    def spread(self, values: Array) -> Floats:
        """Interpolate values at the nodes linearly to all pixels."""
        values = values.astype(np.float32)
        for along in self.nodes:
            place = np.interp(np.arange(along[-1] + 1), along, np.arange(len(along)))
            hats = (1 - np.abs(np.arange(len(along))[:, np.newaxis] - place)).clip(0)
            values = np.tensordot(values, hats.astype(np.float32), (0, 0))
        return values


def depth_in(mask: Mask, steps: Array) -> Array:
    """Return the distance map of a mask, which ends where its array does."""
    return np.asarray(
        ndi.distance_transform_edt(np.pad(mask, 1), steps)[(slice(1, -1),) * mask.ndim]
    )
