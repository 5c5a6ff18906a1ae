"""Learns the width of the spots by scale selection, and their threshold from the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels.filters import dilate, erode
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.spots.appearance import (
    FINEST_SIGMA,
    RADIUS_IN_SIGMAS,
    WIDEST_SIGMA,
    Spots,
)
from napari_fuzzyseg.methods.watershed.spots.response import Response, SpotPicture

_SIGMAS = (1.5, 0.9, 1.15, 2.0, 2.7, 3.6)  # the first serves an image without spots
_SAMPLE_PIXELS = 1 << 18
_SPOT_REACH = 2.5  # sigmas
_MISFIT = 2  # pixels, by which a mask may overshoot its nuclei
_LEAST_INTERIOR = 0.05  # of the mask
_THINNING = 3  # neighbours in the band are nearly equal
_WHITE_GRAIN = 0.3  # at a sigma of 1
_QUIETEST = 0.03  # the share of the pixels that is always taken for noise
_CLIP, _CLIPPINGS = 3.5, 5  # standard deviations, and rounds
_THRESHOLDS = (4.5, 6.0)  # noise passes the second about once in a hundred million pixels
_AMPLE = 14.0  # beyond which a wider filter gains nothing, and joins close spots
_TYPICAL_SHARE = 0.55  # of the typical spot's height, where the threshold lies between those two
_FAINTEST = 0.1  # of the typical spot's height, in an image without noise
_ROUNDING = 1e-5  # of the image's range
_QUARTILE = 0.6745  # of Gaussian noise, in standard deviations


@dataclass(frozen=True, eq=False)
class _Scale:
    """The noise and the clear peaks of one width. `scores` are in standard deviations."""

    sigma: float
    grain: float
    heights: Array
    scores: Array

    @classmethod
    def of(cls, pictures: Sequence[SpotPicture], sigma: float) -> Self:
        responses = [picture.response(sigma) for picture in pictures]
        grain = _grain(responses)
        heights, scores = [], []
        for each in responses:
            score = each.prominence / (grain * each.roughness).clip(_ROUNDING)
            is_top = each.band == dilate(each.band, [1] * score.ndim)
            is_peak = is_top & (score > _THRESHOLDS[0])
            heights.append(each.band[is_peak])
            scores.append(score[is_peak])
        return cls(sigma, grain, np.concatenate(heights), np.concatenate(scores))

    @property
    def evidence(self) -> float:
        """Grows with the number of spots, and up to a point with how far they stand out."""
        clear = self.scores[self.scores > _THRESHOLDS[1]].clip(max=_AMPLE)
        return float(np.log(clear / _THRESHOLDS[0]).sum())


def calibrate_spots(
    pictures: Sequence[Picture], *, dark: bool, radius: float | None, widest: float = math.inf
) -> Spots:
    """Return the width at which peaks stand out most. `radius` is learned if None."""
    windows = [_window(picture, _SAMPLE_PIXELS / len(pictures)) for picture in pictures]
    sample = [SpotPicture.of(window, dark=dark) for window in windows]
    sigmas = [sigma for sigma in _SIGMAS if sigma <= max(widest, min(_SIGMAS))]
    if radius is not None:
        sigmas = [min(max(radius / RADIUS_IN_SIGMAS, FINEST_SIGMA), WIDEST_SIGMA)]
    scales = parallel_map(lambda sigma: _Scale.of(sample, sigma), sigmas)
    best = max(scales, key=lambda scale: scale.evidence)
    threshold, faintest = _THRESHOLDS[1], _ROUNDING
    if best.evidence:
        threshold = float(np.clip(_TYPICAL_SHARE * np.median(best.scores), *_THRESHOLDS))
        faintest = _FAINTEST * float(np.median(best.heights))
    return Spots(
        dark=dark,
        sigma=best.sigma,
        grain=best.grain,
        least_deviation=max(faintest, _ROUNDING) / threshold,
        threshold=threshold,
    )


def _grain(responses: Sequence[Response]) -> float:
    """Measure the band's noise by sigma clipping, away from spots and from the mask's edge.

    It starts from that of white noise. From above, crowded spots would all pass for noise.
    """
    sigma, ndim = responses[0].sigma, responses[0].band.ndim
    reach, grain = [round(_SPOT_REACH * sigma)] * ndim, _WHITE_GRAIN / sigma ** (ndim / 2)
    ratios, highest = [], []
    for each in responses:
        ratio, inner = each.band / each.roughness.clip(_ROUNDING), _interior(each)
        ratios.append(np.abs(ratio[inner][::_THINNING]))
        highest.append(dilate(ratio, reach)[inner][::_THINNING])
    sizes, nearby = np.concatenate(ratios), np.concatenate(highest)
    quietest = np.quantile(nearby, _QUIETEST)
    for _ in range(_CLIPPINGS):
        between = sizes[nearby <= max(_CLIP * grain, quietest)]
        median = np.partition(between, len(between) // 2)[len(between) // 2]  # np.median is slower
        grain = max(float(median) / _QUARTILE, _ROUNDING)
    return grain


def _interior(response: Response) -> Mask:
    """Return the valid pixels that the edge of a nucleus does not reach, if there are such."""
    valid = response.picture.valid
    if valid is None:
        return np.ones(response.band.shape, bool)
    margin = round(_MISFIT + 2 * response.sigma)
    inner = erode(valid.astype(np.float32), (margin, margin)) > 0
    return inner if np.count_nonzero(inner) > _LEAST_INTERIOR * np.count_nonzero(valid) else valid


def _window(picture: Picture, most_pixels: float) -> Picture:
    """Return all the planes of a square around the middlemost valid pixel."""
    side = int(math.sqrt(most_pixels / math.prod(picture.shape[:-2])))
    shape = np.array(picture.shape[-2:])
    middle = shape // 2
    if picture.valid is not None:
        places = np.flatnonzero(picture.valid)
        middle = np.array(np.unravel_index(places[len(places) // 2], picture.shape)[-2:])
    start = (middle - side // 2).clip(0, (shape - side).clip(0))
    planes = (slice(None),) * (len(picture.shape) - 2)
    return picture.crop((*planes, *map(slice, start, start + side)))
