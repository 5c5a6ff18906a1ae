"""A perceptron with one hidden layer, which sorts pixels into classes by their features."""

from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, as_matrix
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels import perceptron as loops

_MOST_UNITS = 512
Number = Annotated[float, Field(ge=-1e7, le=1e7)]
Row = Annotated[tuple[Number, ...], Field(min_length=1, max_length=_MOST_UNITS)]
Layer = Annotated[tuple[Row, ...], Field(min_length=1, max_length=_MOST_UNITS)]

Batches = Callable[[], tuple[Floats, Array]]
"""Gives a new batch on each call: features as (feature, pixel), and each pixel's class."""

_RATE = 0.02
_NOISE_RANGE = np.float32(0.13 * 12**0.5)  # of uniform noise with that deviation
_DECIMALS = 4  # keep recipes short


class Perceptron(Declared):
    """Features are standardised by `centres` and `gains`, and their large values compressed.

    `hidden` and `output` have a row of weights for each unit, which ends in its bias.
    """

    centres: Row
    gains: Row
    hidden: Layer
    output: Layer

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(self.gains), *(len(row) - 1 for row in self.hidden)} != {len(self.centres)}:
            raise ValueError("each feature needs a centre, a gain and a weight in each hidden unit")
        if {len(row) - 1 for row in self.output} != {len(self.hidden)}:
            raise ValueError("each output needs a weight for each hidden unit, and a bias")
        return self

    @classmethod
    def untrained(
        cls, centres: Array, gains: Array, n_hidden: int, n_classes: int, rng: np.random.Generator
    ) -> Self:
        """Start from small random weights."""
        hidden = rng.normal(0, len(centres) ** -0.5, (n_hidden, len(centres) + 1))
        output = rng.normal(0, 0.3 * n_hidden**-0.5, (n_classes, n_hidden + 1))
        return cls(
            centres=tuple(centres.tolist()),
            gains=tuple(gains.tolist()),
            hidden=as_matrix(hidden),
            output=as_matrix(output),
        )

    def trained(self, batches: Batches, n_steps: int, rng: np.random.Generator) -> Self:
        """Lower the cross-entropy by Adam (Kingma and Ba, 2015), with weight decay and noise."""
        centres, gains, *layers = self._arrays()
        means, squares = ([np.zeros_like(weights) for weights in layers] for _ in range(2))
        for step in range(1, n_steps + 1):
            progress.report()
            features, classes = batches()
            inputs = rng.random(features.shape, np.float32)
            loops.noisy_inputs(np.ascontiguousarray(features), centres, gains, _NOISE_RANGE, inputs)
            rate = _RATE * min(1, 2 * (1 - (step - 1) / n_steps))
            rate *= (1 - loops.MEMORY**step) ** 0.5 / (1 - loops.MOMENTUM**step)
            gradients = _gradients(inputs, classes, *layers)
            for state in zip(layers, gradients, means, squares, strict=True):
                loops.adam_step(*state, np.float32(rate))
        hidden, output = (as_matrix(weights.astype(float).round(_DECIMALS)) for weights in layers)
        return self.replace(hidden=hidden, output=output)

    def predictor(self) -> Callable[[Floats], Floats]:
        """Return the function from (feature, pixel) to probabilities as (class, pixel)."""
        arrays = self._arrays()

        def predict(features: Floats) -> Floats:
            probabilities = np.empty((len(self.output), features.shape[1]), np.float32)
            loops.predict(np.ascontiguousarray(features), *arrays, probabilities)
            return probabilities

        return predict

    def _arrays(self) -> tuple[Floats, Floats, Floats, Floats]:
        fields = self.centres, self.gains, self.hidden, self.output
        centres, gains, hidden, output = (np.array(field, np.float32) for field in fields)
        return centres, gains, hidden, output


def _gradients(inputs: Floats, classes: Array, first: Floats, second: Floats) -> list[Floats]:
    """Return the gradient of the mean cross-entropy for both layers, by backpropagation."""
    n = len(classes)
    hidden, errors = np.empty((len(first), n), np.float32), np.empty((len(second), n), np.float32)
    loops.forward(inputs, first, second, hidden, errors)
    errors[classes, np.arange(n)] -= 1
    errors /= n
    blame = _product(second[:, :-1].T, errors) * (hidden > 0)
    return [
        np.column_stack([_product(error, below.T), error.sum(axis=1)])
        for error, below in ((blame, inputs), (errors, hidden))
    ]


def _product(left: Floats, right: Floats) -> Floats:
    out = np.empty((len(left), right.shape[1]), np.float32)
    loops.layer(np.ascontiguousarray(left), np.ascontiguousarray(right), out)
    return out
