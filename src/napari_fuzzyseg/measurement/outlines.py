"""Perimeter, surface area and convex hull, from totals that add up over an image's windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Mask, Matrix, Window, as_matrix
from napari_fuzzyseg.kernels import outlines as kernels
from napari_fuzzyseg.measurement.label_totals import dense_rows

# To each neighbour, without the opposite steps. The first four stay in the slice.
_STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
_N_STEPS = {2: 4, 3: 13}
_FACE_CENTRES = np.vstack([np.eye(3), -np.eye(3)]) / 2


def with_next_pixels(window: Window) -> Window:
    """Return the window that `Outlines.of` needs: a pixel longer along each axis."""
    return tuple(slice(part.start, part.stop + 1) for part in window)


@dataclass(frozen=True, eq=False)
class Outlines:
    """One row per non-zero label, ascending.

    `pairs` counts the neighbouring pixels that both have the label, for each direction. `corners`
    holds (row, z, y, x) around the label's convex hull in each slice.
    """

    labels: Array
    pairs: Array
    corners: Array

    @classmethod
    def of(cls, labels: Array, window: Window) -> Self:
        """Sum up a window, from the labels in `with_next_pixels(window)`."""
        core = [part.stop - part.start for part in window]
        padded = np.zeros(np.add(core, 1), labels.dtype)
        padded[tuple(map(slice, labels.shape))] = labels
        numbers, rows = dense_rows(padded)
        rows = rows.reshape((1, *padded.shape)[-3:])
        if numbers[0] != 0:
            numbers, rows = np.append(0, numbers), rows + np.uint32(1)
        steps, flat, n_lines = _STEPS[: _N_STEPS[labels.ndim]], rows.ravel(), rows[..., 0].size
        n_runs = n_lines + int(np.count_nonzero(flat[1:] != flat[:-1]))
        ends = np.empty((2 * min(n_runs, n_lines * len(numbers)), 4), np.int32)
        pairs = np.zeros((len(numbers), len(steps)), np.int64)
        ends = ends[: kernels.add_pairs(rows, np.array([1, *core][-3:]), steps, pairs, ends)]
        ends = ends.take(ends[:, 0].argsort(kind="stable"), axis=0)
        corners = ends.take(kernels.hull_corners(ends), axis=0)
        present, corners[:, 0] = np.unique(corners[:, 0], return_inverse=True)
        corners[:, -labels.ndim :] += [part.start for part in window]
        return cls(numbers[present], pairs[present], corners)

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """Add up the outlines of windows that do not overlap."""
        if len(parts) == 1:
            return parts[0]
        numbers, rows = np.unique(np.concatenate([p.labels for p in parts]), return_inverse=True)
        pairs = np.zeros((len(numbers), parts[0].pairs.shape[1]), np.int64)
        np.add.at(pairs, rows, np.concatenate([part.pairs for part in parts]))
        points = np.concatenate([part.corners for part in parts])
        points[:, 0] = np.concatenate(
            [np.searchsorted(numbers, part.labels)[part.corners[:, 0]] for part in parts]
        )
        points = points[np.lexsort(points.T[::-1])]
        return cls(numbers, pairs, points[kernels.hull_corners(points)])

    def boundary_sizes(self, counts: Array, pixel_axes: Array) -> Array:
        """Return perimeters or surface areas by Crofton's formula.

        `counts` are the labels' pixels, and the columns of `pixel_axes` a pixel's sides.
        """
        return (counts[:, None] - self.pairs) @ _crofton_weights(as_matrix(pixel_axes))

    def convex_counts(self) -> Array:
        """Count the pixels in the convex hull of the centres of each label's pixel faces."""
        if self.pairs.shape[1] == _N_STEPS[2]:
            return kernels.pixels_in_polygons(self.corners[:, 2:].astype(np.int64), self._starts)
        return np.array([_voxels_in_hull(self.corners[a:b, 1:]) for a, b in pairwise(self._starts)])

    def touch_border(self, shape: tuple[int, ...]) -> Mask:
        """Tell which labels reach an end of the frame. An axis of length 1 has no ends."""
        at, last = self.corners[:, -len(shape) :], np.subtract(shape, 1)
        is_at_end = (((at == 0) | (at == last)) & (last > 0)).any(axis=1)
        return np.bincount(self.corners[is_at_end, 0], minlength=len(self.labels)) > 0

    @property
    def _starts(self) -> Array:
        return np.searchsorted(self.corners[:, 0], np.arange(len(self.labels) + 1))


@lru_cache(maxsize=16)
def _crofton_weights(pixel_axes: Matrix) -> Array:
    """Return the boundary that one line's leaving an object stands for, in each direction.

    Each direction stands for those that are nearest to it, so uneven spacing adds no bias.
    """
    ndim = len(pixel_axes)
    steps = _STEPS[: _N_STEPS[ndim], -ndim:] @ np.transpose(pixel_axes)
    lengths = np.linalg.norm(steps, axis=1)
    lines_apart = abs(np.linalg.det(pixel_axes)) / lengths
    return (math.pi if ndim == 2 else 4) * _shares(steps / lengths[:, None]) * lines_apart


def _shares(directions: Array) -> Array:
    """Return the share of the circle or sphere that is nearest to each direction, either way."""
    both_ways = np.vstack([directions, -directions])
    if directions.shape[1] == 3:
        from scipy.spatial import SphericalVoronoi  # slow to import, and only volumes need it

        cells = SphericalVoronoi(both_ways, threshold=1e-9).calculate_areas()
        return cells[: len(directions)] / (2 * math.pi)
    angles = np.arctan2(*both_ways.T)
    turns = np.sort((angles - angles[: len(directions), None]) % (2 * math.pi))
    return (turns[:, 1] + 2 * math.pi - turns[:, -1]) / (2 * math.pi)


def _voxels_in_hull(corners: Array) -> int:
    from scipy.spatial import ConvexHull

    progress.report()
    corners = corners - corners.min(axis=0)
    hull = ConvexHull((corners[:, None] + _FACE_CENTRES).reshape(-1, 3))
    depths = np.sort(hull.points[hull.simplices, 0])[:, ::2].copy()
    return kernels.voxels_in_polyhedron(hull.equations, depths, corners.max(axis=0) + 1)
