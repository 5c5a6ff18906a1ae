"""How noisy an image is."""

import numpy as np

from napari_fuzzyseg.arrays import Floats

_MASK = np.outer([1, -2, 1], [1, -2, 1]).ravel() / 6  # blind to ramps and straight edges
_PLAIN_SHARE = 0.5


def noise_deviation(neighborhoods: Floats) -> float:
    """Estimate the noise's standard deviation by Immerkær's mask (1996), from (n, 9) values.

    Only the plainest 3×3 neighbourhoods count. Plainness leaves out the one pattern that is
    measured, so choosing by it biases nothing.
    """
    ripples = (neighborhoods * _MASK).sum(axis=1)
    structure = 9 * neighborhoods.var(axis=1, dtype=float) - ripples**2
    plain = structure <= np.quantile(structure, _PLAIN_SHARE) * (1 + 1e-4) + 1e-12  # ties stay
    return float(np.abs(ripples[plain]).mean() * np.sqrt(np.pi / 2))
