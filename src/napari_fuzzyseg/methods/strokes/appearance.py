"""What the strokes show of each class's look, measured against the image as a whole."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg.arrays import Array, Floats, as_matrix
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.clustering import normalized
from napari_fuzzyseg.kernels.color import mix
from napari_fuzzyseg.methods.perceptron import Perceptron

Weights = tuple[Annotated[float, Field(ge=0, le=1e3)], ...]

_HIDDEN = 32
_STEPS = 160
_BATCH = 256
_LEAST_BATCH = 16  # pixels of each class
_VALUE_GAIN, _TEXTURE_GAIN = 1.5, 0.5  # a few strokes show a colour well, and a texture poorly
_GAPS = (0.4, 0.75)  # between two classes' colours, over the distance between their medians
_STRAY = 0.05  # the share of a class's paint that may lie on another
_FLAT = 1e-3  # a spread that is as good as none
_WITHIN = 0.5
_PRIOR = 0.5  # the power of a class's area, by which its score is multiplied
_RARE = (5, 200)  # ratios of areas, over which the weight below comes in
_UNFAMILIAR = 0.7  # the weight of the output "anywhere", which classes share by their areas
_UNLIKE = 0.1  # of the strokes' usual odds; below it, a pixel is not of the one painted class
_ENOUGH_UNLIKE = 0.3
_MOST_UNLIKE = 0.4
_TINY = 1e-6


class Appearance(Declared):
    """A perceptron tells the strokes of each class, and pixels from anywhere, from one another.

    The last output thus says how unfamiliar a pixel is, and its size on a class's own strokes how
    much of the image that class covers (Elkan and Noto, 2008). `mixing` has a row for each class,
    which weighs the outputs into its score.
    """

    classifier: Perceptron
    mixing: Annotated[tuple[Weights, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(row) for row in self.mixing} != {len(self.classifier.output)}:
            raise ValueError("each row of the mixing needs a weight for each output")
        return self

    @classmethod
    def learned(cls, painted: Sequence[Floats], anywhere: Floats, values: Array, seed: int) -> Self:
        """Learn from each class's features and those of a sample, all as (feature, pixel).

        A class without pixels is whatever looks unlike the only other one. `values` are the rows
        that hold colours.
        """
        known = [pool for pool in painted if pool.size]
        if len(known) < len(painted):
            unlike = _unlike(known[0], anywhere, values, seed)
            if not unlike.size:
                rows = tuple((float(pool.size > 0),) * 2 for pool in painted)
                return cls(classifier=_trained(known, anywhere, values, 0, seed), mixing=rows)
            painted = [pool if pool.size else unlike for pool in painted]
        classifier = _trained(painted, anywhere, values, _need_of_texture(painted, values), seed)
        predict = classifier.predictor()
        means = np.array([predict(pool).mean(axis=1, dtype=float) for pool in painted]) + _TINY
        areas = means[:, -1] / means.diagonal()
        weights = np.diag((areas / areas.max()) ** _PRIOR)
        unfamiliar = np.interp(areas.max() / areas.min(), _RARE, (0, _UNFAMILIAR))
        mixing = np.column_stack([weights, unfamiliar * areas / areas.sum()])
        return cls(classifier=classifier, mixing=as_matrix(mixing.round(6)))

    def with_unfamiliar(self, weights: Array) -> Self:
        """Add to each class's weight of the output "anywhere"."""
        mixing = np.array(self.mixing)
        mixing[:, -1] += weights
        return self.replace(mixing=as_matrix(mixing))

    def scorer(self) -> Callable[[Floats], Floats]:
        """Return the function from features to scores as (class, pixel), which sum to 1."""
        predict, mixing = self.classifier.predictor(), np.array(self.mixing) + _TINY
        return lambda features: normalized(mix(mixing, predict(features)))


def _unlike(own: Floats, anywhere: Floats, values: Array, seed: int) -> Floats:
    """Return the pixels of a sample that differ from a class: in colour, or if few do, at all."""
    for texture in (0, 1):
        predict = _trained([own], anywhere, values, texture, seed).predictor()
        usual, odds = (p[0] / (p[1] + _TINY) for p in map(predict, (own, anywhere)))
        if (is_unlike := odds < _UNLIKE * np.median(usual)).mean() > _ENOUGH_UNLIKE:
            break
    if texture and is_unlike.any():  # a few strokes never show all of a texture
        is_unlike &= odds <= np.quantile(odds[is_unlike], _MOST_UNLIKE)
    return anywhere[:, is_unlike]


def _need_of_texture(painted: Sequence[Floats], values: Array) -> float:
    """Return 1 if two classes' colours overlap, and down to 0 as all lie clearly apart.

    Texture then only distracts: it differs between a structure's middle and its rim.
    """
    colours = [pool[values, :: pool.shape[1] // _BATCH + 1].astype(float) for pool in painted]
    medians, gaps = [np.median(each, axis=1, keepdims=True) for each in colours], [1.0]
    for a, b in combinations(range(len(painted)), 2):
        line = medians[b] - medians[a]
        lows, highs = (((colours[n] - medians[a]) * line).sum(axis=0) for n in (a, b))
        gap = np.quantile(highs, _STRAY) - np.quantile(lows, 1 - _STRAY)
        gaps.append(gap / ((line**2).sum() + _FLAT**2))
        if gaps[-1] <= _GAPS[0]:
            break
    return float(np.interp(min(gaps), _GAPS, (1, 0)))


def _trained(
    painted: Sequence[Floats], anywhere: Floats, values: Array, texture: float, seed: int
) -> Perceptron:
    """Train on batches that hold equally many pixels of each class and from anywhere."""
    pools, rng = [*painted, anywhere], np.random.default_rng(seed)
    sizes = np.array([[pool.shape[1]] for pool in pools])
    rows, firsts = np.vstack([pool.T for pool in pools]), sizes.cumsum()[:, None] - sizes
    n_each = max(_BATCH // len(pools), _LEAST_BATCH)
    classes = np.arange(len(pools)).repeat(n_each)

    def batch() -> tuple[Floats, Array]:
        drawn = firsts + (rng.random((len(pools), n_each)) * sizes).astype(int)
        return rows.take(drawn.ravel(), axis=0).T.copy(), classes

    centres, gains = _standardisation(painted, anywhere, values, texture)
    untrained = Perceptron.untrained(centres, gains, _HIDDEN, len(pools), rng)
    return untrained.trained(batch, _STEPS, rng)


def _standardisation(
    painted: Sequence[Floats], anywhere: Floats, values: Array, texture: float
) -> tuple[Array, Array]:
    """Scale each feature between its spread in the image and that under the strokes.

    The first alone would hide the differences between soft tissues, which air and bone dwarf.
    """
    overall = anywhere.std(axis=1, dtype=float) + _FLAT
    logs = [np.log(pool.std(axis=1, dtype=float) + overall / 50) for pool in painted]
    within = 2 * np.exp(np.mean(logs, axis=0))
    gains = np.full(len(overall), _TEXTURE_GAIN * texture)
    gains[values] = _VALUE_GAIN
    centres = np.median([pool.mean(axis=1, dtype=float) for pool in painted], axis=0)
    return centres, gains / (overall ** (1 - _WITHIN) * within**_WITHIN)
