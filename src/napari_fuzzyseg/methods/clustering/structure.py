"""The structure function, which lets a pixel's neighbours vote on its class."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.kernels.clustering import normalized, powered
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.windows import window_sums
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.methods.result import Result, classify

_LARGEST_RADIUS = {2: 3, 3: 2}  # by dimensions: a window in 3D holds many more votes


@dataclass(frozen=True)
class Structure:
    """u′ ∝ (u + ε)ᵖ · h^q, where h is the mean membership over a window.

    One strength from 0 to 1 sets all four. At 0, p = q = 1 over the nearest neighbours, which
    keeps thin structures. At 1 the window all but decides, as it must where an impulse leaves a
    pixel no membership of its true class.
    """

    strength: float

    def radii(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        """Return the window's reach along each axis."""
        return window_radii(spacing, 1 + round(self.strength * (_LARGEST_RADIUS[len(spacing)] - 1)))

    def blend(self, memberships: Floats, window_means: Floats) -> Floats:
        """Return the new memberships, overwriting `window_means`."""
        own = powered(memberships + np.float32(0.05 * self.strength**2), 1 - 0.8 * self.strength)
        own *= powered(window_means, 1 + 3 * self.strength)
        return normalized(own)

    def classify(
        self, model: Model, frame: Frame, memberships_of: Callable[[int, int], Floats]
    ) -> Result:
        """Like `classify`, but blend each pixel's memberships with its valid neighbours'."""
        plain = np.empty((model.n_classes, frame.size), np.float32)
        radii = self.radii(frame.spacing)
        share = np.float32(1 / math.prod(2 * radius + 1 for radius in radii))

        def fill(start: int, stop: int) -> None:
            progress.report(start / frame.size)
            plain[:, start:stop] = memberships_of(start, stop)
            if frame.valid is not None:
                np.copyto(plain[:, start:stop], 0, where=~frame.valid.reshape(-1)[start:stop])

        def blended(start: int, stop: int) -> Floats:
            means = window_sums(plain.reshape(-1, *frame.shape), radii, start, stop)
            means *= share
            return self.blend(plain[:, start:stop], means)

        with progress.stage(0, 0.5):
            map_chunks(fill, frame.size)
        with progress.stage(0.5, 1):
            return classify(model, frame, blended)
