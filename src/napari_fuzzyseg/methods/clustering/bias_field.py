"""A smooth multiplicative field, fitted on a sample of one frame's pixels."""

from itertools import product

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.neighbors import CENTRE, local_medians, neighborhoods
from napari_fuzzyseg.image.sample import spread_positions
from napari_fuzzyseg.kernels.clustering import distances, powered, to_memberships, weighted_sums
from napari_fuzzyseg.kernels.color import mix

_SAMPLE_SIZE = 1 << 13
_PAIR_RANK = 10  # a sampled pixel is paired with its tenth nearest
_GUESS_ITERATIONS = 5
_BIN_WIDTH = 0.04  # of a level
_PURITY = 6  # the power of the neighbours' agreement in a pixel's weight
_MOST_STIFFNESS = 0.02
_STIFFNESS_PER_RESIDUAL = 4.0
_FAINTEST = 0.05  # keeps the field positive where a polynomial would cross zero


class BiasField:
    """b = wᵀG over Legendre polynomials G, such that the frame is about b times a class centre.

    Only pixels whose neighbours share their class have weight. Mixed pixels on boundaries would
    draw the centres together, and bend the field toward the anatomy.
    """

    def __init__(self, frame: Frame, encoder: Encoder, degree: int, seed: int) -> None:
        around = neighborhoods([frame], _SAMPLE_SIZE, seed)
        self._around = np.stack(
            [encoder.encode(values, HEADROOM) for values in np.moveaxis(around, -1, 0)], axis=1
        )
        self._features = self._around[:, CENTRE].copy()
        places = np.unravel_index(spread_positions([frame], _SAMPLE_SIZE, seed)[0], frame.shape)
        self._axes = [_axis_basis(n, at, degree) for n, at in zip(frame.shape, places, strict=True)]
        orders = product(*(range(basis.shape[1]) for basis in self._axes))
        self._orders = np.array([order for order in orders if sum(order) <= degree])
        factors = zip(self._axes, places, self._orders.T, strict=True)
        self._basis = np.prod([basis.T[order].take(at, 1) for basis, at, order in factors], axis=0)
        self._medians = local_medians(np.moveaxis(self._around, 1, -1))
        self.coefficients = self._first_guess(np.transpose(places) / frame.shape)

    @property
    def sampled(self) -> Floats:
        """The field at the sampled pixels."""
        return np.maximum(_combine(self.coefficients, self._basis), _FAINTEST).astype(np.float32)

    def corrected_medians(self) -> Floats:
        """Return the sampled pixels' features, without their noise and the field."""
        return np.divide(self._medians, self.sampled, order="C", dtype=np.float32)

    def refit(self, centres: Array, fuzziness: float) -> Array:
        """Improve the field for these centres, and return the sums that give the next centres."""
        corrected = (self._around / self.sampled).reshape(len(self._around), -1)
        memberships = to_memberships(distances(corrected, centres), fuzziness)
        memberships = memberships.reshape(len(centres), *self._around.shape[1:])
        weights = powered(memberships[:, CENTRE].copy(), fuzziness)
        weights *= powered(memberships.mean(axis=1), _PURITY)
        self._solve(weights, centres)
        field = self.sampled
        return weighted_sums(weights * field**2, self._features / field)

    def image(self) -> Floats:
        """Return the field at every pixel of the frame."""
        field = np.zeros([basis.shape[1] for basis in self._axes], np.float32)
        field[tuple(self._orders.T)] = self.coefficients
        for basis in self._axes:
            field = np.einsum(
                "o...,ox->...x", field, np.array(basis.T, np.float32, order="C"), order="C"
            )
        return np.maximum(field, _FAINTEST, out=field)

    def _solve(self, weights: Floats, centres: Array) -> None:
        """Solve (Σ G·Gᵀ Σₖ ‖vₖ‖² uₖ) w = Σ G Σₖ (x·vₖ) uₖ, holding the curved terms back.

        The less the classes explain the image, the stiffer the field, or it would follow real
        differences within a tissue.
        """
        energy = _combine((centres**2).sum(axis=1), weights)
        overlap = (mix(centres, self._features) * weights).sum(axis=0)
        if energy.sum() <= 0:
            return
        field, total = self.sampled, weights.sum(axis=0) * (self._features**2).sum(axis=0)
        residual = max((total - 2 * field * overlap + field**2 * energy).sum() / energy.sum(), 0)
        stiffness = min(_STIFFNESS_PER_RESIDUAL * residual, _MOST_STIFFNESS)
        degrees = self._orders.sum(axis=1)
        penalty = stiffness * np.maximum(degrees - 1, 0) ** 2 * energy.sum()
        self.coefficients = _least_squares(self._basis, energy, overlap, penalty)

    def _first_guess(self, places: Array) -> Array:
        """Return the quadratic field that best explains the ratios between nearby pixels.

        Most such pairs share a class, whichever it is, so this needs no centres. From a flat
        start, a strong field would be taken for classes.
        """
        level, gentle = self._medians.mean(axis=0).clip(1e-3), self._orders.sum(axis=1) <= 2
        _, ranked = scipy.spatial.KDTree(places, balanced_tree=False).query(
            places, [min(_PAIR_RANK, len(places))]
        )
        partner = ranked[:, 0]
        basis = self._basis[gentle]
        change, ratio = basis - basis[:, partner], np.log(level / level[partner])
        brightness, residual = np.minimum(level, level[partner]), ratio
        for _ in range(_GUESS_ITERATIONS):
            error = np.abs(residual) * brightness
            weights = (brightness / (1 + (error / (2 * np.median(error) + 1e-6)) ** 2)) ** 2
            logarithm = _least_squares(change, weights, weights * ratio)
            residual = ratio - _combine(logarithm, change)
        field = np.exp(_combine(logarithm, basis).clip(-2, 2))
        field /= field.mean()
        if _disorder(level / field) >= _disorder(level):  # the ratios showed only noise
            field[:] = 1
        return _least_squares(self._basis, np.ones(len(field)), field)


def _disorder(levels: Array) -> float:
    """Return the entropy of the histogram of the logarithms, which a true correction lowers."""
    bins = np.rint(np.log(levels) / _BIN_WIDTH).astype(np.intp)
    counts = np.bincount(bins - bins.min())
    return float(scipy.special.entr(counts / len(levels)).sum())


def _combine(coefficients: Array, rows: Array) -> Array:
    # Not a matrix product: for arrays this small, BLAS's threads cost more than they save.
    return np.einsum("r,ri->i", coefficients, rows)


def _least_squares(
    basis: Array, weights: Array, weighted: Array, penalty: Array | int = 0
) -> Array:
    """Return the w that minimises Σ weights·(wᵀG - y)² + Σ penalty·w², given weights·y."""
    normal = np.vecdot((basis * weights)[:, None], basis) + penalty * np.eye(len(basis))
    return np.linalg.lstsq(normal, np.vecdot(basis, weighted), rcond=1e-9)[0]


def _axis_basis(length: int, sampled: Array, degree: int) -> Array:
    """Return the polynomials along one axis, on the stretch that holds valid pixels."""
    first, last = sampled.min(), sampled.max()
    unit = (2 * np.arange(length) - first - last) / max(last - first, 1)
    return legvander(unit.clip(-1, 1), min(degree, last - first))
