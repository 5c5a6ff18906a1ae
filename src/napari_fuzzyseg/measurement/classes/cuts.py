"""Where classes part along one measurement.

Fuzzy c-means always finds as many classes as it is asked for. So a signal is first tested for
two populations that lie apart.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.clustering import nearest_centres, to_memberships
from napari_fuzzyseg.measurement.classes.scale import Scale, Signal
from napari_fuzzyseg.methods.clustering.loop import c_means_step, iterate
from napari_fuzzyseg.methods.clustering.starts import starting_centres

FUZZINESS = 2.0
_APART = 2.0  # halving a normal population gives a separation of 1.3, and a uniform one 1.7
_BY_CHANCE = 0.8  # what sampling adds to that, times the root of the number of objects
_USUAL_DEVIATION = 0.2
_PRIOR_OBJECTS = 4
_MARGIN = 0.25  # between the objects and a cut that none crosses, on the scale of their range


@dataclass(frozen=True)
class Split:
    """The clearest division of positions in two. It is real if `evidence` is positive."""

    evidence: float
    means: tuple[float, float]


def best_split(positions: Array, spread: float) -> Split:
    """Find the cut with the greatest separation: the means' distance over the deviations' sum.

    Only cuts that lie equally many deviations from both means compete: others clip a tail.
    A class of few objects says little of its deviation, which is drawn toward the pooled one.
    """
    ordered, n = np.sort(positions), len(positions)
    if n < 2 or ordered[0] == ordered[-1]:
        return Split(-np.inf, (0, 0))
    centred, below = ordered - ordered.mean(), np.arange(1, n)
    sums, squares = np.cumsum(centred), np.cumsum(centred**2)
    counts = np.stack([below, n - below])
    means = np.stack([sums[:-1], sums[-1] - sums[:-1]]) / counts
    scatter = np.stack([squares[:-1], squares[-1] - squares[:-1]]) - counts * means**2
    pooled = (scatter.sum(axis=0) + _USUAL_DEVIATION**2) / (n - 1)
    variances = (scatter + _PRIOR_OBJECTS * pooled) / (counts - 1 + _PRIOR_OBJECTS)
    deviations = np.sqrt(variances + spread**2)
    separations = (means[1] - means[0]) / deviations.sum(axis=0)
    is_stable = np.searchsorted(centred, means[0] + separations * deviations[0]) == below
    best = np.where(is_stable, separations, 0).argmax()
    weak, strong = means[:, best] + ordered.mean()
    return Split(separations[best] - _APART - _BY_CHANCE / np.sqrt(n), (weak, strong))


def contrast(signal: Signal) -> tuple[float, ...]:
    """Rank markers by the distance between their populations, or else the unstained first."""
    split = best_split(signal.positions[signal.sound], signal.spread)
    distance = split.means[1] - split.means[0] if split.evidence > 0 else 0
    return distance, np.isinf(signal.level), -signal.spread


def find_cuts(scale: Scale, n_classes: int) -> Array:
    """Return the positions at which classes 2 and up begin."""
    positions = scale.positions
    if isinstance(scale, Signal):
        cuts = _signal_cuts(scale, n_classes)
    elif len(positions) and np.ptp(positions) > 0:
        cuts = [
            (a + b) / 2 for a, b in pairwise(np.sort(centres_of(positions[None], n_classes), None))
        ]
    else:
        cuts = []
    while len(cuts) < n_classes - 1:
        cuts.append(beyond(np.append(positions, cuts)))
    return np.array(cuts)


def beyond(positions: Array) -> float:
    """Return a position a little above all of some."""
    return float(positions.max() + _MARGIN * max(np.ptp(positions), 1)) if len(positions) else 1.0


def centres_of(features: Array, n_classes: int, start: Array | None = None) -> Array:
    """Run fuzzy c-means on (feature, object), with each class weighing the same.

    With equal weights for the objects, a rare class would drift into a common one.
    """
    mean, spread = features.mean(axis=1), features.std() or 1.0
    points = np.ascontiguousarray((features - mean[:, None]) / spread, np.float32)

    def step(centres: Array) -> Array:
        members = nearest_centres(points, centres)[0]
        weights = (1 / np.bincount(members)[members]).astype(np.float32)
        return c_means_step(points, weights, FUZZINESS)(centres)

    if start is None:
        start = starting_centres(points, np.ones(points.shape[1], np.float32), n_classes, 0)
    else:
        start = (start - mean) / spread
    return iterate(step, start, 100, 1e-4).centres * spread + mean


def assign(positions: Array, cuts: Array) -> tuple[Array, Array]:
    """Return each object's class from 0, and its membership in that class.

    It is that of fuzzy c-means between the class's mean and the mean's mirror image in the
    nearest cut: one half on the cut, wherever that was put, and 1 from the mean on.
    """
    classes = np.searchsorted(cuts, positions)
    means = (np.bincount(classes, positions) / np.bincount(classes).clip(1))[classes]
    bounds = np.concatenate([[-np.inf], cuts, [np.inf]])
    cut = np.where(positions < means, bounds[classes], bounds[classes + 1])
    with np.errstate(invalid="ignore"):
        toward_cut = np.nan_to_num((positions - means) / (cut - means))
    squared = np.array([toward_cut**2, (2 - toward_cut) ** 2], np.float32)
    return classes, to_memberships(squared, FUZZINESS)[0]


def _signal_cuts(signal: Signal, n_classes: int) -> list[float]:
    """Part the negative objects from the positive ones, and then grade the latter."""
    positions = signal.positions
    first = _real_cut(positions[signal.sound], signal)
    if first is None:
        first = float(signal.position(np.array(signal.level)))
    if np.isinf(first):
        first = beyond(positions)
    elif n_classes > 2:  # the likeliest cut may lie between weak and strong positives
        lower = _real_cut(positions[signal.sound & (positions <= first)], signal)
        first = first if lower is None else lower
    positive = positions[positions > first]
    if n_classes == 2 or not len(positive):
        return [first]
    return [first, *find_cuts(Scale(signal.name, positive), n_classes - 1)]


def _real_cut(positions: Array, signal: Signal) -> float | None:
    split = best_split(positions, signal.spread)
    if split.evidence <= 0:
        return None
    centres = centres_of(positions[None], 2, np.array(split.means)[:, None])
    return float(np.clip(centres.mean(), *signal.position(np.array(signal.limits))))
