"""Where the classes of a fitted image lay, by which another image is seen not to fit its model."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.declared import Declared

_LLOYD_STEPS = 5
_STRAYS, _FEWEST = 2, 10  # sampled pixels that show nothing, and that show a level
_SHRUNK = 0.55  # of the way from one outer class to the other
_USUAL = 3.5  # standard deviations from a class's level
_MOST_USUAL = 0.2  # of the way between the outer classes: a wider class has no one level


class ClassLevels(Declared):
    """The classes' medians, ascending, and their deviations, along the features' principal axis."""

    axis: tuple[float, ...]
    levels: Annotated[tuple[float, ...], Field(min_length=2)]
    spreads: tuple[NonNegativeFloat, ...]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if len(self.levels) != len(self.spreads):
            raise ValueError("each level needs a spread")
        return self

    @classmethod
    def fit(cls, features: Floats, n_classes: int) -> Self | None:
        """Cut a sample (feature, pixel) by Lloyd's algorithm; None if it has no two levels."""
        axis = _principal_axis(features)
        ordered = _ordered(axis, features)
        sums = np.append(0, np.cumsum(ordered))
        means = np.linspace(*_ends(ordered, _FEWEST), n_classes)
        for _ in range(_LLOYD_STEPS):
            cuts = np.searchsorted(ordered, (means[1:] + means[:-1]) / 2)
            bounds = np.array(sorted({0, *cuts.tolist(), len(ordered)}))
            means = (sums[bounds[1:]] - sums[bounds[:-1]]) / (bounds[1:] - bounds[:-1])
        if len(means) < 2:
            return None
        ranks = bounds[:-1] + np.outer([0.16, 0.5, 0.84], np.diff(bounds))
        below, levels, above = ordered[ranks.astype(np.intp)]
        spreads = (above - below) / 2
        return cls(axis=axis.tolist(), levels=levels.tolist(), spreads=spreads.tolist())

    def is_missed_by(self, features: Floats) -> bool:
        """Tell whether a sample stops far short of an outer class, and not at another class.

        An image of the same kind may lack some classes, or be empty, but it ends where one of the
        others does. A dimmer or bleached one ends between or beyond them.
        """
        levels, spreads = np.array(self.levels), np.array(self.spreads)
        contrast = levels[-1] - levels[0]
        ordered = _ordered(np.array(self.axis), features)
        least, most = _ends(ordered, _STRAYS)
        if min(most - levels[0], levels[-1] - least) >= _SHRUNK * contrast:
            return False
        bottom, top = _ends(ordered, max(_FEWEST, len(ordered) // 400))
        middle = ordered[len(ordered) // 2]
        nearest = np.abs(middle - levels).argmin()
        halves = np.array([middle - bottom, top - middle])
        if (halves >= spreads[nearest]).all() and (halves <= _USUAL * spreads[nearest]).all():
            return bool(abs(middle - levels[nearest]) > _MOST_USUAL * contrast)  # an empty field
        beyond = np.array([levels - bottom, top - levels])
        usual = np.minimum(_USUAL * spreads, _MOST_USUAL * contrast)
        is_usual = np.abs(beyond - usual / 2) <= usual / 2 + contrast / 100
        return not is_usual.any(axis=1).all()


def _principal_axis(features: Floats) -> Array:
    if len(features) == 1:
        return np.ones(1)
    offsets = features - features.mean(axis=1, keepdims=True, dtype=float)
    return np.linalg.eigh(np.einsum("fi,gi->fg", offsets, offsets)).eigenvectors[:, -1]


def _ordered(axis: Array, features: Floats) -> Array:
    return np.sort(np.einsum("f,fi->i", axis, features))


def _ends(ordered: Array, skipped: int) -> tuple[float, float]:
    skipped = min(skipped, (len(ordered) - 1) // 4)
    return float(ordered[skipped]), float(ordered[-1 - skipped])
