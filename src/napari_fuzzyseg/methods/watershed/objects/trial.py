"""Tries an appearance on a few windows, and measures the objects that it finds there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.detection import Detection, detect
from napari_fuzzyseg.methods.watershed.objects.drawing import with_borders
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.populations import SIZE_SPREAD, weighted_median

_WINDOW_POINTS = 1 << 16
_WINDOW_RADII = {2: 8, 3: 6}  # the least side of a window, which has room for 16 or 27 objects
_MOST_WINDOWS = 4
_SAMPLED = 0.25  # the share of an image that several windows may cover
_FADING = 3  # how far the contrast may fade in a trial, which is of the typical objects
_ROUNDNESS_POWER = 14
_LEAST_COUNT = 0.3
_FEW_OBJECTS = 11  # a reading with this few counts half: they may be clumps, or a piece of tissue
_SHEET = 0.96  # the share of a window that a sheet of cells covers
_SHEET_OBJECTS = 0.4  # the same without the borders


@dataclass(frozen=True, eq=False)
class Trial:
    """An appearance, and the candidates and the boundaries that were found with it."""

    look: Appearance
    detections: Sequence[Detection] = ()

    @classmethod
    def run(cls, look: Appearance, pictures: Sequence[Picture], blobs: Array, votes: Array) -> Self:
        """Segment the windows around the blobs with the most votes."""
        windows, prior = _windows(pictures, blobs, votes, look), look.prior_clusters
        steady = look.replace(faintest=max(look.faintest, look.contrast / _FADING))
        return cls(look, parallel_map(lambda window: detect(window, steady, prior), windows))

    @property
    def evidence(self) -> Array:
        return np.concatenate([np.empty(0), *(each.evidence for each in self.detections)])

    @property
    def radii(self) -> Array:
        return self._each(lambda found: found.candidates.regions.radius)

    @property
    def quality(self) -> float:
        """How much like a population of objects the foreground is, from 0 to 1."""
        count = self._typicality.sum()
        if count < _LEAST_COUNT:
            return 0.0
        concavities = self._each(lambda found: found.candidates.regions.concavity)
        roundness = (1 - np.average(concavities, weights=self._masses)) ** _ROUNDNESS_POWER
        return float(roundness * count / (count + _FEW_OBJECTS))

    @property
    def sharpness(self) -> float:
        """By how many heights per radius the edges fall: 1 for a Gaussian, over 2 for a disc."""
        slopes = self._each(lambda found: found.candidates.slope) / self._heights
        return self.look.radius * float(np.average(slopes, weights=self._masses))

    @property
    def length(self) -> float:
        """The candidates' mean volume over that of the largest ball inside."""
        lengths = self._each(lambda found: found.candidates.length)
        return float(np.average(lengths, weights=self._masses))

    @property
    def cover(self) -> float:
        """The share of the windows that is foreground."""
        return float(np.mean([d.picture.share(d.foreground.mask) for d in self.detections]))

    @property
    def kept_share(self) -> float:
        """The share of the foreground that is taken for objects."""
        return float(np.average(self._each(lambda found: found.odds) > 0, weights=self._masses))

    def corrected(self) -> Appearance:
        """Return the appearance with the contrast that was found, and whether it is a sheet."""
        look, heights = self.look, self._heights
        height = weighted_median(heights, self._typicality * self.radii * heights.clip(max=1))
        contrast = look.contrast * (math.exp(height - 1) if height > 1 else max(height, 0.1))
        contrast = min(contrast, 100)
        return look.replace(
            contrast=contrast,
            faintest=min(look.faintest, contrast),
            tiled=all(map(self._is_sheet, self.detections)),
        )

    def _is_sheet(self, found: Detection) -> bool:
        """Tell whether objects take most of a window, and leave only thin gaps."""
        picture, volume = found.picture, found.candidates.regions.volume[found.odds > 0].sum()
        return bool(
            volume > _SHEET_OBJECTS * picture.n_valid
            and picture.share(with_borders(found, self.look)) > _SHEET
        )

    @property
    def _heights(self) -> Array:
        return self._each(lambda found: found.candidates.regions.height).clip(1e-3)

    @property
    def _masses(self) -> Array:
        return self._each(lambda found: found.candidates.regions.volume) * self._heights.clip(max=1)

    @property
    def _typicality(self) -> Array:
        """How far each candidate is an object of the proposed size, from 0 to 1."""
        nearness = np.exp(-0.5 * (np.log(self.radii / self.look.radius) / (2 * SIZE_SPREAD)) ** 2)
        return nearness * scipy.special.expit(self._each(lambda found: found.odds))

    def _each(self, measure: Callable[[Detection], Array]) -> Array:
        return np.concatenate([np.empty(0), *(measure(found)[1:] for found in self.detections)])


def _windows(
    pictures: Sequence[Picture], blobs: Array, votes: Array, look: Appearance
) -> list[Picture]:
    """Return a few windows that do not overlap, each around the best blob that is left."""
    step, n_dimensions = max(int(look.sampling), 1), max(pictures[0].n_dimensions, 2)
    side = max(
        step * _WINDOW_POINTS ** (1 / n_dimensions),
        _WINDOW_RADII[n_dimensions] * look.radius,
        look.binary * 3 * look.largest,
    )
    n_points = sum(picture.grey.size for picture in pictures) / step**n_dimensions
    count = min(max(int(_SAMPLED * n_points / _WINDOW_POINTS), 1), _MOST_WINDOWS)
    windows: list[Picture] = []
    while votes.any() and len(windows) < count:
        best = votes.argmax()
        picture = pictures[blobs["source"][best]]
        sizes = np.minimum(np.ceil(side / np.array(picture.spacing)), picture.shape).astype(int)
        places = blobs["centre"][:, -len(sizes) :] / picture.spacing
        start = (places[best] - sizes / 2).round().astype(int).clip(0, picture.shape - sizes)
        windows.append(picture.crop(tuple(map(slice, start, start + sizes))))
        near = (np.abs(places - start - sizes / 2) <= sizes).all(axis=1)
        votes = votes * ~(near & (blobs["source"] == blobs["source"][best]))
    return windows or [pictures[0].crop((slice(int(side)),) * len(pictures[0].shape))]
