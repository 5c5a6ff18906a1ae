"""Multiscale texture features: what a Gaussian scale space shows around each pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.derivatives import derivatives
from napari_fuzzyseg.kernels.filters import gaussian_radii, masked_gaussian
from napari_fuzzyseg.kernels.threads import CHUNK, map_chunks

Scale = Annotated[float, Field(ge=0.01, le=1e4)]

_N_DERIVATIVES = 3


class Texture(Declared):
    """Turns planes, such as an `Encoder`'s, into features that do not depend on orientation.

    Every plane gives its smoothed value at the first scale, then the difference of Gaussians from
    each scale to the next. Each of the first `n_textured` planes adds, for every scale, the size
    of the gradient and the Hessian's highest and lowest eigenvalue, and then, for every scale but
    the first, the mean size of the detail that the first scale removes.

    Derivatives are multiplied by their scale (Lindeberg, 1998), so every feature is in the units
    of its plane, and only the smoothed value changes when a constant is added. A plane and a
    volume have the same features.
    """

    scales: Annotated[tuple[Scale, ...], Field(min_length=1, max_length=8)]
    """The sigmas, ascending, in the units of the spacing."""
    n_textured: NonNegativeInt

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(a >= b for a, b in pairwise(self.scales)):
            raise ValueError("the scales must ascend")
        return self

    def feature_counts(self, n_planes: int) -> list[int]:
        """Return how many features each plane gives. Those of a plane are consecutive."""
        n = len(self.scales)
        textured = n + _N_DERIVATIVES * n + n - 1
        return [textured if plane < self.n_textured else n for plane in range(n_planes)]

    def halo(self, spacing: Sequence[float]) -> tuple[int, ...]:
        """Return the margin, per axis, that gives a window the features of the whole frame."""
        first, last = (gaussian_radii(self.scales[at], spacing) for at in (0, -1))
        return tuple(max(a, 1) + b for a, b in zip(first, last, strict=True))

    def scale_space(
        self, planes: Sequence[Floats], spacing: Sequence[float], valid: Mask | None = None
    ) -> "ScaleSpace":
        """Smooth planes at every scale. Pixels that are not `valid` have no influence."""
        shape = planes[0].shape
        if shape[:-2] == (1,):  # a single slice has no curvature in depth to add
            planes, spacing = [plane[0] for plane in planes], spacing[1:]
            valid = None if valid is None else valid[0]
        smooth = partial(masked_gaussian, spacing=spacing, valid=valid, mirror=True)
        smoothed, details = [], []
        for index, plane in enumerate(planes):
            levels = [smooth(plane, sigma) for sigma in self.scales]
            if index < self.n_textured:
                detail = np.abs(plane - levels[0])
                details.append([smooth(detail, sigma) for sigma in self.scales[1:]])
            smoothed.append(levels)
        padded = [[np.pad(a, 1, "edge") for a in levels] for levels in smoothed[: self.n_textured]]
        return ScaleSpace(self, shape, tuple(spacing), smoothed, padded, details)


@dataclass(frozen=True, eq=False)
class ScaleSpace:
    """The smoothed planes of a frame, from which the features of any rows follow quickly."""

    texture: Texture
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    smoothed: list[list[Floats]]
    padded: list[list[Floats]]
    details: list[list[Floats]]

    @property
    def n_features(self) -> int:
        return sum(self.texture.feature_counts(len(self.smoothed)))

    @property
    def chunk(self) -> int:
        """A number of pixels that makes whole rows, and whose features stay in a core's cache."""
        return self.shape[-1] * math.ceil(CHUNK / 4 / self.shape[-1])

    def features(self) -> Floats:
        """Return the features of all pixels, as (feature, pixel)."""
        features = np.empty((self.n_features, math.prod(self.shape)), np.float32)

        def fill(start: int, stop: int) -> None:
            features[:, start:stop] = self.features_of_range(start, stop)

        map_chunks(fill, features.shape[1], self.chunk)
        return features

    def features_of_range(self, start: int, stop: int) -> Floats:
        """Return the features of a range of pixels that makes whole rows, as (feature, pixel)."""
        out, at = np.empty((self.n_features, stop - start), np.float32), 0
        for index, levels in enumerate(self.smoothed):
            parts = [level.reshape(-1)[start:stop] for level in levels]
            out[at] = parts[0]
            for row, (finer, coarser) in enumerate(pairwise(parts), at + 1):
                np.subtract(finer, coarser, out=out[row])
            at += len(levels)
            if index >= len(self.padded):
                continue
            for sigma, padded in zip(self.texture.scales, self.padded[index], strict=True):
                steps = [step / sigma for step in self.spacing]
                derivatives(padded, steps, start // self.shape[-1], out[at : at + _N_DERIVATIVES])
                at += _N_DERIVATIVES
            for detail in self.details[index]:
                out[at] = detail.reshape(-1)[start:stop]
                at += 1
        return out
