"""Star-convex shapes in 2D and 3D, as a distance along each ray from the centre of an ellipse."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats

STEP = 0.07
LOG_RADII = STEP * np.arange(-24, 17)
"""Where rays are sampled, relative to the ellipse. Equal ratios make all sizes cost the same."""

COARSE_RAYS, FINE_RAYS = {2: 32, 3: 80}, {2: 64, 3: 240}
DAB = 2.3
"""The radius at which a point of light is outlined, as with the dab of a small brush."""

_UNIT_BALL = {2: np.pi, 3: 4 / 3 * np.pi}
_LEAST_SEMI_AXIS = 1.0
_MOST_MARGIN = 0.6  # of the way to the centre


def ball_radius(n_pixels: float, steps: Array) -> float:
    """Return the radius of a disc or ball that is as large as some pixels."""
    return float((n_pixels * steps.prod() / _UNIT_BALL[len(steps)]) ** (1 / len(steps)))


@dataclass(frozen=True, eq=False)
class Rays:
    """Evenly spread unit `directions`, and a matrix that averages over the rays next to each."""

    directions: Array
    adjacent: Array


@cache
def spread_rays(ndim: int, count: int) -> Rays:
    """Return rays around a circle, or on a Fibonacci lattice of the sphere."""
    index = np.arange(count)
    if ndim == 2:
        angles = 2 * np.pi * index / count
        directions = np.column_stack([np.sin(angles), np.cos(angles)])
    else:
        angles, heights = np.pi * (3 - np.sqrt(5)) * index, 1 - (2 * index + 1) / count
        widths = np.sqrt(1 - heights**2)
        directions = np.column_stack([heights, widths * np.sin(angles), widths * np.cos(angles)])
    n_adjacent = 2 if ndim == 2 else 6
    nearest = np.argsort(-directions @ directions.T, axis=1)[:, 1 : 1 + n_adjacent]
    adjacent = np.zeros((count, count), np.float32)
    np.put_along_axis(adjacent, nearest, 1 / n_adjacent, axis=1)
    return Rays(directions, adjacent)


@dataclass(frozen=True, eq=False)
class Stars:
    """Several shapes, in units of the finest pixel.

    A shape's `axes` map the unit ball to its ellipse, and `log_radii`, as (shape, ray), say how
    far its outline lies from that. So a rod is as smooth as a disc.
    """

    rays: Rays
    centres: Array
    axes: Array
    log_radii: Array

    @classmethod
    def ellipses(cls, rays: Rays, centres: Array, axes: Array) -> Self:
        return cls(rays, centres, axes, np.zeros((len(axes), len(rays.directions))))

    @classmethod
    def balls(cls, rays: Rays, centre: Array, radii: Array) -> Self:
        axes = np.multiply.outer(radii, np.eye(len(centre)))
        return cls.ellipses(rays, np.tile(centre, (len(radii), 1)), axes)

    @classmethod
    def of_moments(cls, rays: Rays, centres: Array, covariances: Array) -> Self:
        """Return the ellipses that have these first and second moments."""
        variances, turns = np.linalg.eigh(covariances)
        lengths = np.sqrt(np.maximum((centres.shape[1] + 2) * variances, _LEAST_SEMI_AXIS**2))
        return cls.ellipses(rays, centres, (turns * lengths[:, np.newaxis]) @ turns.mT)

    def __getitem__(self, which: Array) -> Self:
        return type(self)(self.rays, self.centres[which], self.axes[which], self.log_radii[which])

    @property
    def ndim(self) -> int:
        return int(self.centres.shape[1])

    @property
    def log_sizes(self) -> Array:
        """The logarithm of the radius of a ball of each shape's volume."""
        volumes = np.linalg.det(self.axes) * np.exp(self.ndim * self.log_radii).mean(axis=1)
        return np.asarray(np.log(volumes) / self.ndim)

    def ending_at(self, log_radii: Array) -> Self:
        return replace(self, log_radii=log_radii)

    def samples(self, offsets: Array = LOG_RADII, margins: Array | float = 0) -> Array:
        """Return points along the rays, relative to the outline, as (axis, shape, ray, offset).

        They are moved inwards by each shape's margin, but never as far as its centre.
        """
        directions = self.rays.directions.T
        spokes = np.moveaxis(self.axes @ directions, 1, 0) * np.exp(self.log_radii)
        spokes, factors = spokes.astype(np.float32)[..., np.newaxis], np.exp(offsets, dtype="f4")
        points = spokes * factors + self.centres.T.astype(np.float32)[..., np.newaxis, np.newaxis]
        if np.any(margins):
            room = _MOST_MARGIN * np.linalg.norm(spokes, axis=0) * factors
            inwards = np.minimum(np.reshape(margins, (-1, 1, 1)), room, dtype="f4")
            points -= inwards * directions.astype(np.float32)[:, np.newaxis, :, np.newaxis]
        return np.asarray(points)

    def relative(self, points: Array) -> Array:
        """Return points, given as (point, axis), as each shape's unit ball sees them."""
        return np.asarray((points - self.centres[:, np.newaxis]) @ np.linalg.inv(self.axes).mT)

    def depths(self, points: Array) -> Floats:
        """Return how far inside the first shape points are: 1 at its centre, 0 on its outline."""
        relative = self.relative(points.reshape(-1, self.ndim))[0].astype(np.float32)
        radii, directions = np.linalg.norm(relative, axis=1), self.rays.directions.astype("f4")
        cosines = (relative / (radii[:, np.newaxis] + 1e-6)) @ directions.T
        # A bell that is about as wide as the gap between two rays interpolates their radii.
        gap = 1 - np.sort(directions @ directions[0])[-2]
        weights = np.exp(np.maximum(2 * (cosines - 1) / gap, -30))
        log_radii = weights @ self.log_radii[0].astype("f4") / weights.sum(axis=1)
        return np.asarray(1 - radii / np.exp(log_radii), np.float32).reshape(points.shape[:-1])

    def refitted(self, rays: Rays | None = None) -> Self:
        """Return the ellipse of each shape, by adding up the cones around its rays."""
        n, radii = self.ndim, np.exp(self.log_radii)[..., np.newaxis]
        ends = radii * self.rays.directions @ self.axes.mT
        shares = radii**n / (radii**n).sum(axis=1, keepdims=True)
        shifts = n / (n + 1) * (shares * ends).sum(axis=1)
        moments = n / (n + 2) * (shares * ends).mT @ ends
        moments -= shifts[:, :, np.newaxis] * shifts[:, np.newaxis]
        return self.of_moments(rays or self.rays, self.centres + shifts, moments)
