"""Clusters that each measure distance in their own eigenspace, with lighting discounted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import distances, to_memberships
from napari_fuzzyseg.kernels.color import mix

_FLOOR = 0.014  # the least spread along any axis, as a share of the intensity range
_POOLING = 0.1  # a few dabs give a rough covariance, so each borrows this much from the others
_VOLUME_SHARE = 0.7  # 1 scales every cluster to one volume; 0 lets a wide one swallow a narrow one
_GLOSS = 0.04  # the spread toward the light's colour
_LONGEST_RAY = 2.0  # an offset can put black arbitrarily far away


@dataclass(frozen=True, eq=False)
class Lighting:
    """How light moves a colour: shade toward `black`, and a highlight along `white`."""

    black: float
    white: Array
    shade: float

    def covariances(self, centres: Array) -> Array:
        """Return the spread that lighting adds to each centre.

        The ray from black is the first eigenvector of a colour's uncentred correlation matrix.
        """
        rays = centres - self.black
        rays /= np.maximum(np.linalg.norm(rays, axis=1, keepdims=True) / _LONGEST_RAY, 1)
        shading = self.shade**2 * rays[:, :, None] * rays[:, None, :]
        return shading + _GLOSS**2 * np.outer(self.white, self.white)


@dataclass(frozen=True, eq=False)
class Clusters:
    """Centres as (cluster, feature), and their covariances."""

    centres: Array
    covariances: Array

    @classmethod
    def of(cls, features: Array, shares: Array) -> Self:
        """Return the moments of features (feature, point) under weights (cluster, point)."""
        points = features.astype(float)
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True, dtype=float), 1e-300)
        centres = np.einsum("ki,fi->kf", shares, points)
        offsets = points - centres[:, :, None]
        return cls(centres, np.einsum("kfi,kgi->kfg", offsets * shares[:, None], offsets))

    def __add__(self, other: Self) -> Self:
        centres = np.concatenate([self.centres, other.centres])
        return type(self)(centres, np.concatenate([self.covariances, other.covariances]))

    def __len__(self) -> int:
        return len(self.centres)

    def whitenings(self, lighting: Lighting, volume_share: float = _VOLUME_SHARE) -> Array:
        """Return each cluster's W, so that its squared distance is ‖W(z - v)‖².

        The rows are the eigenvectors, each weighted down by the spread along it.
        """
        pooled = (1 - _POOLING) * self.covariances + _POOLING * self.covariances.mean(axis=0)
        variances, axes = np.linalg.eigh(pooled + lighting.covariances(self.centres))
        spreads = np.sqrt(variances.clip(0) + _FLOOR**2)
        size = np.exp(np.log(spreads).mean(axis=1, keepdims=True))
        return axes.swapaxes(1, 2) * (size**volume_share / spreads)[:, :, None]


def directed_distances(features: Floats, centres: Array, whitenings: Array) -> Floats:
    """Return the squared distance of every pixel to every cluster, as (cluster, pixel)."""
    squared = np.empty((len(centres), features.shape[1]), np.float32)
    origin = np.zeros((1, len(features)))
    for row, centre, whitening in zip(squared, centres, whitenings, strict=True):
        row[:] = distances(mix(whitening, features - centre[:, None].astype(np.float32)), origin)
    return squared


def class_memberships(squared: Floats, owners: Array, fuzziness: float) -> Floats:
    """Return memberships of the classes, each as near as the nearest cluster that it owns."""
    nearest = [squared[owners == owner].min(axis=0) for owner in range(owners.max() + 1)]
    return to_memberships(np.stack(nearest), fuzziness)
