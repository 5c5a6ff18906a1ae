"""Finds objects of a learned appearance: classifies the pixels, floods them, weighs each object."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.texture import ScaleSpace, Texture
from napari_fuzzyseg.kernels.filters import distance_inside, masked_gaussian
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods.watershed.examples import lighting
from napari_fuzzyseg.methods.watershed.examples.appearance import Form, LearnedAppearance, Zone
from napari_fuzzyseg.methods.watershed.examples.evidence import (
    boundary_evidence,
    object_evidence,
)
from napari_fuzzyseg.methods.watershed.objects.basins import Basins, depth_limit, oversegment
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.debris import measure_candidates
from napari_fuzzyseg.methods.watershed.objects.detection import NEUTRAL_SENSITIVITY, Detection
from napari_fuzzyseg.methods.watershed.objects.foreground import Foreground, without_holes
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.hierarchy import NEUTRAL_SPLIT, Hierarchy
from napari_fuzzyseg.methods.watershed.objects.merging import merge
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_SMOOTHING = 0.08  # radii
_RELIEF_SMOOTHING = 0.1
_SURROUND = 0.3  # radii within which grooves are measured
_INTERIOR_DEPTH = 2.0  # radii; the interior says more of where objects part than brightness does
_LEAST_SMOOTHING = 0.5  # pixels
_INSIDE = 0.4  # the least membership of the interior and the inner rim together
_LINED = 0.5  # the membership of the outer rim
_LARGEST_HOLE = 0.6  # of a typical object's volume
_NEIGHBORHOOD = 8.0  # radii of a ball as large as a typical object: it and those that touch it
_SENSITIVITY_RANGE = 12.0  # log odds of an object, from a sensitivity of 0 to one of 1
_MOST_EASE = 4.0  # the factor by which a sensitivity of 1 lowers the odds of the background


@dataclass(frozen=True, eq=False)
class Sampled:
    """A frame at the points of a grid that suits the examples' size."""

    grid: Grid
    picture: Picture
    space: ScaleSpace

    @classmethod
    def of(cls, frame: Frame, encoder: Encoder, form: Form, texture: Texture) -> Self:
        planes = encoder.encode_frame(frame)
        spacing = tuple(step / min(frame.spacing) for step in frame.spacing)
        whole = Picture(planes[0], frame.valid, spacing, frame.origin, frame.full_shape)
        grid = Grid.spaced(whole, form.sampling(whole.n_dimensions))
        pictures = [whole.showing(plane) for plane in planes]
        if grid.is_coarse:
            sigma = form.sampling(whole.n_dimensions) / 3
            pictures = [Grid(picture, grid.steps).shrink(sigma) for picture in pictures]
        first = pictures[0]
        space = texture.scale_space([each.grey for each in pictures], first.spacing, first.valid)
        return cls(grid, first, space)


def learned_reach(look: LearnedAppearance) -> float:
    """Return how far from a pixel the image bears on its label."""
    radius = look.radius
    clump = _NEIGHBORHOOD * radius * math.sqrt(max(look.form.elongation, 1))
    features = look.texture.halo((1.0,))[0] + (lighting.REACH * radius if look.lighting else 0)
    return features + radius + depth_limit(radius, radius) + clump


@dataclass(frozen=True, eq=False)
class Flood:
    """The basins of the foreground that a classifier sees, and the membership of its rims."""

    sampled: Sampled
    look: LearnedAppearance
    foreground: Foreground
    rim: Floats
    basins: Basins

    def boundary_evidence(self, regions: Regions, boundaries: Boundaries) -> Array:
        return boundary_evidence(regions, boundaries, self.look.form.volume(self.sampled.picture))

    def detect(self, clusters: Clusters, sensitivity: float = NEUTRAL_SENSITIVITY) -> Detection:
        """Merge the basins, and weigh each object."""
        grid, picture, basins = self.sampled.grid, self.sampled.picture, self.basins
        first, second = basins.boundaries.first, basins.boundaries.second
        verdict = merge(basins.regions, basins.boundaries, self.boundary_evidence, clusters)
        hierarchy = Hierarchy(
            basins.labels, len(basins.regions) - 1, first, second, verdict.strength
        )
        groups = hierarchy.groups(NEUTRAL_SPLIT)
        candidates = measure_candidates(basins, groups, self.foreground.height, picture.spacing)
        odds = object_evidence(basins, groups, candidates, self.rim, self.look.form, picture)
        odds += self.look.leniency + _SENSITIVITY_RANGE * (sensitivity - NEUTRAL_SENSITIVITY)
        odds[0] = -np.inf
        found = self.foreground
        return Detection(grid, picture, found, basins, hierarchy, verdict, groups, candidates, odds)


def flood(
    sampled: Sampled, look: LearnedAppearance, sensitivity: float = NEUTRAL_SENSITIVITY
) -> Flood:
    """Classify the pixels, and over-segment the foreground."""
    picture, radius = sampled.picture, look.radius
    ease = _MOST_EASE ** (2 * (sensitivity - NEUTRAL_SENSITIVITY))
    outer, inner, interior = _memberships(sampled, look, ease)
    found = _foreground(picture, look.form, outer, inner, interior)
    basins = oversegment(
        picture,
        found.mask,
        interior,
        radius,
        radius,
        brightness=_INTERIOR_DEPTH,
        surround=_SURROUND,
        smoothing=_RELIEF_SMOOTHING,
    )
    return Flood(sampled, look, found, outer + inner, basins)


def detect_learned(
    frame: Frame, encoder: Encoder, look: LearnedAppearance, clusters: Clusters, sensitivity: float
) -> Detection:
    """Find the objects of a frame that are like the examples."""
    if look.lighting is not None:
        frame = look.lighting.evened(frame, look.radius)
    flooded = flood(Sampled.of(frame, encoder, look.form, look.texture), look, sensitivity)
    progress.report(0.7)
    return flooded.detect(clusters, sensitivity)


def _memberships(sampled: Sampled, look: LearnedAppearance, ease: float) -> list[Floats]:
    """Return those of the outer rim, the inner rim and the interior, lightly smoothed."""
    picture, space, predict = sampled.picture, sampled.space, look.classifier.predictor()
    zones = np.empty((len(Zone) - 1, picture.grey.size), np.float32)

    def fill(start: int, stop: int) -> None:
        shares = predict(space.features_of_range(start, stop))
        total = 1 + (1 / ease - 1) * shares[Zone.BACKGROUND]
        np.divide(shares[Zone.OUTER_RIM :], total, out=zones[:, start:stop])

    map_chunks(fill, picture.grey.size, space.chunk)
    sigma = max(_SMOOTHING * look.radius, _LEAST_SMOOTHING * min(picture.spacing))
    return [
        masked_gaussian(zone.reshape(picture.shape), sigma, picture.spacing, picture.valid)
        for zone in zones
    ]


def _foreground(
    picture: Picture, form: Form, outer: Floats, inner: Floats, interior: Floats
) -> Foreground:
    """Take the inner rims, and grow the interiors back over theirs, where neighbours touch."""
    rim = form.rim(picture)
    level = (inner + interior) * np.float32(0.5 / _INSIDE)
    mask = (level > 0.5) | (distance_inside(interior <= 0.5, 2 * rim, picture.spacing) <= rim)
    # A gap between objects is lined by their outer rims, and a nucleolus is not.
    mask = without_holes(mask, outer < _LINED, picture.valid, _LARGEST_HOLE * form.volume(picture))
    return Foreground(mask, inner + interior, level)
