"""What the labelled objects near a click say about the one that is missing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.outline.edges import PROFILE, TAPS, bell, normalised
from napari_fuzzyseg.edit.outline.probe import Probe
from napari_fuzzyseg.edit.outline.stars import LOG_RADII, STEP, Rays, Stars

N_NEIGHBOURS = 8
_REACHES = (32, 64, 128, 256, 512, 1024)
_SAMPLES_TO_REACH = {2: 64, 3: 16}
_TAPER = 0.35
_USUAL_SPREAD = 0.4  # of log sizes. It counts as two objects, so that one alone is no rule.


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Their typical size and edge.

    `margin` is how far outside the steepest slope they are outlined, and `strength` how strongly
    their own edges answer to `edge_filter`.
    """

    log_size: float
    spread: float
    margin: float
    edge_filter: Array
    strength: float

    @classmethod
    def near(cls, click: Array, probe: Probe, rays: Rays) -> Self | None:
        """Learn from the nearest objects, if there are any."""
        stars = _outlines(click, probe, rays)
        if stars is None:
            return None
        log_size = float(np.median(stars.log_sizes))
        squares = np.sum((stars.log_sizes - log_size) ** 2) + 2 * _USUAL_SPREAD**2
        spread = float(np.sqrt(squares / (len(stars.centres) + 2)))

        points = stars.samples(PROFILE)
        probe = probe.moved_to(points)
        in_view = ~probe.labels(stars.samples(np.array([2 * STEP])))[1]
        margin = _margin(stars, _profiles(probe.slopes(points), in_view))
        slopes = probe.slopes(stars.samples(PROFILE, margin))
        profiles = _profiles(slopes, in_view)
        edge_filter = _matched_filter(profiles, slopes)
        strength = float(np.median((profiles * edge_filter).sum(axis=(1, 2))))
        return cls(log_size, spread, margin, edge_filter, strength)

    def surprise(self, log_sizes: Array) -> Array:
        """Return how unlikely sizes are, with heavy tails: what was missed is often unusual."""
        return np.asarray(np.log1p(((log_sizes - self.log_size) / self.spread) ** 2 / 2))


def _outlines(click: Array, probe: Probe, rays: Rays) -> Stars | None:
    """Guess the nearest objects' ellipses from a sample, and measure them along rays."""
    numbers, points = _labelled_sample(probe.canvas, click)
    if not len(numbers):
        return None
    by_distance = np.argsort(_squares(points - click * probe.canvas.steps), kind="stable")
    found, first = np.unique(numbers[by_distance], return_index=True)
    nearest = found[np.argsort(first)[:N_NEIGHBOURS]]
    objects = [points[numbers == number] for number in nearest]
    stars = Stars.of_moments(
        rays,
        np.array([each[_squares(each - each.mean(axis=0)).argmin()] for each in objects]),
        np.array([np.cov(each.T, bias=True) for each in objects]),
    )

    def measured(ellipses: Stars) -> Stars:
        labels, outside = probe.labels(ellipses.samples())
        n_inside = ((labels == nearest[:, np.newaxis, np.newaxis]) & ~outside).sum(axis=-1)
        return ellipses.ending_at(LOG_RADII[0] + STEP * (n_inside - 0.5))

    return measured(measured(stars).refitted())


def _labelled_sample(canvas: Canvas, click: Array) -> tuple[Array, Array]:
    """Return labelled pixels' numbers and places, on a grid that widens until it has enough.

    A wider grid is coarser and may pass over small objects, so the one that meets most counts.
    """
    samples = []
    for reach in _REACHES:
        window = canvas.around(click[np.newaxis], reach)
        strides = np.maximum(reach / _SAMPLES_TO_REACH[len(click)] // canvas.steps, 1).astype(int)
        sample = canvas.labels[window][tuple(slice(None, None, n) for n in strides)]
        numbers = sample[sample != 0]
        samples.append((numbers, (np.argwhere(sample) * strides + corner(window)) * canvas.steps))
        if len(np.unique(numbers)) >= N_NEIGHBOURS or window == canvas.whole:
            break
    return max(reversed(samples), key=lambda each: len(np.unique(each[0])))


def _profiles(slopes: Floats, in_view: Mask) -> Array:
    """Average each object's slopes over the rays that do not end at the image's border."""
    weights = in_view / np.maximum(in_view.sum(axis=1, keepdims=True), 1)
    return np.asarray((slopes * weights[..., np.newaxis]).sum(axis=1))


def _margin(stars: Stars, profiles: Array) -> float:
    """Return a length, not a ratio: a generous outline is as generous around a sliver."""
    peaks = (np.linalg.norm(normalised(profiles), axis=1) * bell(_TAPER)) ** 4
    steepest = peaks @ TAPS / (peaks.sum(axis=1) + 1e-12)
    return max(float(np.median(np.exp(stars.log_sizes) * (1 - np.exp(steepest)))), 0)


def _matched_filter(profiles: Array, slopes: Floats) -> Array:
    """Average the profiles, and play down the colours that vary anyway, as Fisher's rule does."""
    mean = normalised(profiles * bell(_TAPER)).mean(axis=0)
    covariance = np.einsum("srct,srdt->cd", slopes, slopes)
    shrinkage = (covariance.diagonal().mean() or 1) * np.eye(len(covariance))
    return normalised(np.linalg.solve(covariance + shrinkage, mean))


def _squares(vectors: Array) -> Array:
    return np.asarray((vectors**2).sum(axis=1))
