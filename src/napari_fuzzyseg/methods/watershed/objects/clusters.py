"""Fuzzy c-means of the boundaries' evidence, into spurious and real.

Each cluster also has a size, which weights its memberships. That draws doubtful boundaries to the
kind that is common in the image: spurious among textured objects, and real among smooth ones.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.methods.clustering.loop import Solution, iterate

_PRIOR_GAP = 6.0  # between the centres, in log odds
_PRIOR_BOUNDARIES = 6  # what each prior cluster counts as
_STRONGEST = 7.0  # log odds; more is no surer
_SMALL_THRESHOLD = -1.5  # blur fills the notch between small objects, so less must do for them
_SMALL_RADIUS, _LARGE_RADIUS = 10, 50  # pixels
_THRESHOLD_RISE = 0.8  # with the logarithm of the radius, between those two


class Clusters(Declared):
    """The evidence of a typical spurious and of a typical real boundary, and the latter's share."""

    spurious: float
    real: float
    real_share: Annotated[float, Field(gt=0, lt=1)] = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.spurious >= self.real:
            raise ValueError("the centres must ascend from spurious to real")
        return self

    @classmethod
    def around(cls, threshold: float) -> Self:
        """Return clusters of equal size whose memberships are equal at `threshold`."""
        return cls(spurious=threshold - _PRIOR_GAP / 2, real=threshold + _PRIOR_GAP / 2)

    @classmethod
    def prior(cls, radius: float) -> Self:
        """Return those of smooth objects with this radius in pixels."""
        resolved = min(max(radius, _SMALL_RADIUS), _LARGE_RADIUS) / _SMALL_RADIUS
        return cls.around(_SMALL_THRESHOLD + _THRESHOLD_RISE * math.log(resolved))

    def membership(self, evidence: Array) -> Array:
        """Return the membership of real for m = 2. It is 0 or 1 beyond the centres."""
        return _membership(evidence, self.spurious, self.real, self.real_share)

    def fitted(self, evidence: Array, firmness: float = 0) -> tuple[Self, Solution]:
        """Adapt the centres and sizes to an image's boundaries.

        These clusters count as a few more, which holds the two apart where only one kind exists.
        With `firmness`, each also counts as that share of the image's.
        """
        prior = np.array([self.spurious, self.real, self.real_share])
        evidence = evidence.clip(-_STRONGEST, _STRONGEST)
        count = _PRIOR_BOUNDARIES + firmness * len(evidence)

        def step(state: Array) -> Array:
            real = _membership(evidence, *state)
            weights = np.stack([1 - real, real]) ** 2
            sums = np.append((weights * evidence).sum(axis=1), real.sum() / 2)
            masses = np.append(weights.sum(axis=1), len(real) / 2)
            return (sums + count * prior) / (masses + count)

        solution = iterate(step, prior, max_iter=200, tol=1e-3)
        spurious, real, share = solution.centres.tolist()
        return type(self)(spurious=spurious, real=real, real_share=share), solution


def _membership(evidence: Array, spurious: float, real: float, share: float) -> Array:
    way = ((evidence - spurious) / (real - spurious)).clip(0, 1)
    pull = share * way**2
    return pull / (pull + (1 - share) * (1 - way) ** 2)
