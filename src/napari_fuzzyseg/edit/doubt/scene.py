"""`Scene`: a frame as one plane in which its labelled objects are bright."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask, as_matrix
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import Sample, spread_values
from napari_fuzzyseg.kernels.filters import dilate, erode
from napari_fuzzyseg.methods.watershed.objects.graph import Regions
from napari_fuzzyseg.methods.watershed.objects.measuring import find_contacts, measure_regions
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.shape import half_width

# Lengths, in typical radii and at least in pixels.
_SMOOTHING, _LEAST_SMOOTHING = 0.08, 0.8
_RING, _LEAST_RING = 0.3, 2

_SAMPLE_SIZE = 1 << 13
_SHRINKAGE = 0.05  # of the mean variance, so that a channel of mere noise gets no weight
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Scene:
    """The objects are 1..n. Each array of values per object has a row 0 that means nothing."""

    picture: Picture
    """Smoothed a little."""
    labels: Array
    regions: Regions
    half_widths: Array
    rings: Array
    """Labels for the background just around each object, or in a sheet for its contacts."""
    contacts: Array
    """As `find_contacts`, also across a thin dividing line."""
    sides: Array
    """The object on each side of those."""

    @classmethod
    def of(cls, frame: Frame, runs: Runs) -> Self:
        """Take a frame with at least one object."""
        labels, unused = runs.dense_labels(), np.zeros(frame.shape, np.float32)
        spacing = tuple(step / min(frame.spacing) for step in frame.spacing)
        blank = Picture(unused, frame.valid, spacing, frame.origin, frame.full_shape)
        regions = measure_regions(labels, len(runs.numbers), unused, unused, unused, blank)
        half_widths = half_width(regions.totals, np.array((1, *spacing)[-3:]), blank.n_dimensions)
        radius = _typical(half_widths, regions.volume)

        closed = _without_dividing_lines(labels, window_radii(spacing, 1))
        rings = _spread(labels, window_radii(spacing, max(_RING * radius, _LEAST_RING)))
        rings *= closed == 0 if frame.valid is None else frame.valid & (closed == 0)
        contacts = find_contacts(closed)
        sides = closed.take(contacts)
        is_enclosed = np.bincount(rings.ravel(), minlength=len(regions))[sides] == 0
        rings.put(contacts[is_enclosed], sides[is_enclosed])
        outside = rings > 0
        plane = blank.showing(_discriminant(frame, (labels > 0) & ~outside, outside))
        smooth = plane.showing(plane.blurred(max(_SMOOTHING * radius, _LEAST_SMOOTHING)))
        return cls(smooth, labels, regions, half_widths, rings, contacts, sides)

    @property
    def radius(self) -> float:
        """Half the width of a typical object."""
        return self.typical(self.half_widths)

    def typical(self, values: Array) -> float:
        """Return the median over the objects, in which a swarm of specks counts little."""
        return _typical(values, self.regions.volume)

    def means(self, owners: Array, values: Array) -> Array:
        """Return the mean of the values that each object owns, or 0 if it owns none."""
        count = len(self.regions)
        return np.bincount(owners, values, count) / np.bincount(owners, minlength=count).clip(1)


def _typical(values: Array, volumes: Array) -> float:
    order = np.argsort(values[1:]) + 1
    weights = np.sqrt(volumes[order]).cumsum()
    return float(values[order[weights.searchsorted(weights[-1] / 2)]])


def _spread(labels: Array, radii: tuple[int, ...]) -> Array:
    """Label the background within reach of an object, and nothing else."""
    return dilate(labels.astype(np.float32), radii).astype(np.int32) * (labels == 0)


def _without_dividing_lines(labels: Array, radii: tuple[int, ...]) -> Array:
    grown = labels + _spread(labels, radii)
    return np.asarray(grown * (erode(grown.astype(np.float32), radii) > 0))


def _discriminant(frame: Frame, inside: Mask, outside: Mask) -> Floats:
    """Project the channels on Fisher's linear discriminant of the inside from the outside."""
    if not frame.n_valid:
        return np.zeros(frame.shape, np.float32)
    encoder = Encoder.fit([frame], Sample.of(spread_values([frame], _SAMPLE_SIZE, seed=0)))
    parts = [frame.within(inside), frame.within(outside)]
    if all(part.n_valid for part in parts):
        a, b = (encoder.encode(spread_values([part], _SAMPLE_SIZE, seed=0)) for part in parts)
        scatter = np.atleast_2d(np.cov(a, ddof=0) + np.cov(b, ddof=0))
        scatter += (_SHRINKAGE * scatter.diagonal().mean() + _TINY) * np.eye(len(scatter))
        axis = np.linalg.solve(scatter, a.mean(axis=1) - b.mean(axis=1))
        encoder = encoder.replace(projection=as_matrix(axis[None] / (np.abs(axis).sum() + _TINY)))
    return np.asarray(encoder.encode_frame(frame)[0])
