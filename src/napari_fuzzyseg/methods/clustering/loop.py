"""The one iteration loop. Methods differ only in the step that they give it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.clustering import centre_sums

Step = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Solution:
    """Where an iteration ended."""

    centres: Array
    n_iter: int
    converged: bool


def iterate(step: Step, centres: Array, max_iter: int, tol: float) -> Solution:
    """Fixed-point iteration: repeat `step` until nothing moves by `tol`, or `max_iter` times."""
    for n_iter in range(1, max_iter + 1):
        previous, centres = centres, step(centres)
        if np.abs(centres - previous).max() < tol:
            return Solution(centres, n_iter, converged=True)
        progress.report(n_iter / max_iter)
    return Solution(centres, max_iter, converged=False)


def c_means_step(features: Floats, weights: Floats, fuzziness: float, alpha: float = 1.0) -> Step:
    """Return the step v = Σ w·uᵐ·x / Σ w·uᵐ: k-means at a fuzziness of 1, IFCM at alpha < 1."""
    return lambda centres: means(centre_sums(features, weights, centres, fuzziness, alpha), centres)


def means(sums: Array, previous: Array) -> Array:
    """Divide each class's sums by its mass, the last column. An empty class stays where it was."""
    mass = sums[:, -1:]
    return np.divide(sums[:, :-1], mass, out=previous.astype(float), where=mass > 0)
