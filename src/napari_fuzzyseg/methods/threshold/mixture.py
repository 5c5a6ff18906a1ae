"""A mixture of Gaussians over the levels, and the posteriors that thresholds make of it."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
import scipy
from pydantic import Field, PositiveFloat, model_validator

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.methods.clustering.loop import Solution, iterate

_MAX_ITER = 300
_ROOT_TOL = 3e-4
_TOL = 1e-3
_NEGLIGIBLE = -50  # a log ratio; the floor keeps weights positive


class Mixture(Declared):
    """Gaussians in the order of their means."""

    weights: Annotated[tuple[PositiveFloat, ...], Field(min_length=2)]
    means: tuple[float, ...]
    spreads: tuple[PositiveFloat, ...]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not len(self.weights) == len(self.means) == len(self.spreads):
            raise ValueError("each component needs a weight, a mean and a spread")
        return self

    @classmethod
    def fit(cls, levels: Array, counts: Array, n_components: int) -> tuple[Self, Solution]:
        """Fit a histogram with evenly spaced `levels` by expectation-maximisation.

        It first fits the root of the counts. Otherwise the common levels would take nearly all the
        components, and leave none for the rare ones, among which thresholds lie.
        """
        least_spread = levels[1] - levels[0]
        levels, counts = levels[counts > 0], counts[counts > 0]
        components = _start(levels, counts, n_components, least_spread)
        shares = np.sqrt(counts) / np.sqrt(counts).sum()

        def step(_: Array) -> Array:
            nonlocal components
            weights, means, spreads = components
            terms = _log_terms(levels - means[:, None], weights, spreads)
            likelihoods = _log_sum(terms)
            parts = shares * np.exp((terms - likelihoods).clip(_NEGLIGIBLE))
            weights = parts.sum(axis=1)
            means = (parts * levels).sum(axis=1) / weights
            variances = (parts * (levels - means[:, None]) ** 2).sum(axis=1) / weights
            components = np.array([weights, means, np.sqrt(variances).clip(least_spread)])
            return (shares * likelihoods).sum(keepdims=True)

        # Overlapping components trade weight long after their sum has settled, so it is the
        # likelihood that has to converge.
        iterate(step, np.array([-np.inf]), _MAX_ITER, _ROOT_TOL)
        shares = counts / counts.sum()
        solution = iterate(step, np.array([-np.inf]), _MAX_ITER, _TOL)
        weights, means, spreads = components[:, components[1].argsort()].tolist()
        return cls(weights=weights, means=means, spreads=spreads), solution

    def density(self, levels: Array) -> Array:
        terms = _log_terms(self._offsets(levels), np.array(self.weights), np.array(self.spreads))
        return np.exp(terms).sum(axis=0) / np.sqrt(2 * np.pi)

    def posteriors(self, levels: Array, thresholds: Sequence[float]) -> Array:
        """Return P(class | level) as (class, level). The likeliest changes at each threshold."""
        odds = [self._log_odds(levels, t) - self._log_odds(np.array([t]), t) for t in thresholds]
        return scipy.special.softmax(np.cumsum([np.zeros(len(levels)), *odds], axis=0), axis=0)

    def even_log_odds(self, levels: Array, at: Array, reach: int) -> Array:
        """Return the log odds as (threshold, level), for thresholds at these indices of `levels`.

        Each row is 0 at its threshold, and scaled to a mean slope of 1 within `reach` levels of it.
        """
        splits, rows = np.unique(self._split(levels[at]), return_inverse=True)
        odds = np.array([self._log_odds(levels, self.means[split]) for split in splits])
        below, above = (at - reach).clip(0), (at + reach).clip(0, len(levels) - 1)
        slopes = (odds[rows, above] - odds[rows, below]) / (levels[above] - levels[below])
        return (odds[rows] - odds[rows, at][:, None]) / slopes.clip(1e-9)[:, None]

    def _split(self, thresholds: Array | float) -> Array:
        """Return how many components lie below each threshold. Neither side is left empty."""
        return np.clip(np.searchsorted(self.means, thresholds), 1, len(self.means) - 1)

    def _log_odds(self, levels: Array, threshold: float) -> Array:
        """Return the log odds of the components above a threshold against those below it.

        Each density is held at its peak on the side away from the threshold. Otherwise a wide
        component would win again in the far tail of a narrow one.
        """
        split = self._split(threshold)
        offsets = self._offsets(levels)
        held = np.vstack([offsets[:split].clip(0, None), offsets[split:].clip(None, 0)])
        terms = _log_terms(held, np.array(self.weights), np.array(self.spreads))
        return _log_sum(terms[split:]) - _log_sum(terms[:split])

    def _offsets(self, levels: Array) -> Array:
        return levels - np.array(self.means)[:, None]


def _log_terms(offsets: Array, weights: Array, spreads: Array) -> Array:
    return np.log(weights / spreads)[:, None] - 0.5 * (offsets / spreads[:, None]) ** 2


def _log_sum(terms: Array) -> Array:
    top = terms.max(axis=0)
    return top + np.log(np.exp((terms - top).clip(_NEGLIGIBLE)).sum(axis=0))


def _start(levels: Array, shares: Array, n_components: int, least_spread: float) -> Array:
    """Spread the components by the root of the counts, so that rare levels get some too."""
    ranks = np.cumsum(np.sqrt(shares))
    means = levels[np.searchsorted(ranks, np.linspace(0.02, 0.98, n_components) * ranks[-1])]
    spreads = np.maximum(np.gradient(means) / 2, least_spread)
    return np.array([np.full(n_components, 1 / n_components), means, spreads])
