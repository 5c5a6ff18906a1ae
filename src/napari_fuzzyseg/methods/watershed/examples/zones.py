"""Which pixels stand for each zone in training."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.examples import grown, shifted
from napari_fuzzyseg.kernels.filters import distance_inside
from napari_fuzzyseg.methods.watershed.examples.appearance import Form, Zone
from napari_fuzzyseg.methods.watershed.examples.lessons import Lesson
from napari_fuzzyseg.methods.watershed.examples.outlines import struck
from napari_fuzzyseg.methods.watershed.objects.detection import Detection
from napari_fuzzyseg.methods.watershed.objects.foreground import without_holes
from napari_fuzzyseg.methods.watershed.objects.measuring import find_edges

_BEYOND = 0.5  # radii beyond the outer rim
_DOUBTFUL = -1.2  # log odds of an object, below which it teaches nothing
_UNLIKELY = -2.2  # and below which it is taken for background
_COMPARTMENT = 8.0  # volumes; a smaller patch among objects may be a missed cell of a sheet
_SURE_SHARE = 0.7  # of the objects beyond doubt


class Source(Enum):
    """Why a pixel is taken to lie in a zone."""

    OUTLINED = auto()
    STROKE = auto()
    NEARBY = auto()
    """Just beyond an example, which is usually background, though it may be a neighbour."""
    ANYWHERE = auto()
    """Not painted. What is common in the image and rare in the examples is background."""
    FOUND = auto()
    """In or around the surest objects of the round before, or far from any likely one."""


Kind = tuple[Source, Zone]
Pixels = dict[Kind, Array]
"""Flat positions of each kind."""


def painted_pixels(form: Form, lesson: Lesson) -> Pixels:
    """Return what the outlines and strokes show."""
    picture = lesson.sampled.picture
    rim, shape = form.rim(picture), picture.shape
    reach = rim + _BEYOND * form.radius
    zones, nearby = np.full(shape, -1, np.int8), np.zeros(shape, bool)
    for example in lesson.examples:
        margins = [int(reach / step) + 1 for step in picture.spacing]
        spacing = list(picture.spacing)
        if (axis := example.flat_axis) is not None:  # it says nothing of the other slices
            margins[axis], spacing[axis] = 0, 4 * reach
        box = grown(example.box, margins, shape)
        inside = np.zeros(zones[box].shape, bool)
        inside[shifted(example.box, [-part.start for part in box])] = example.inside
        own, distance = _zones(inside, inside, rim, reach, spacing)
        np.maximum(zones[box], own, out=zones[box])
        nearby[box] |= distance < reach
    masks: dict[Kind, Mask] = {
        (Source.OUTLINED, zone): zones == zone for zone in Zone if zone != Zone.BACKGROUND
    }
    for source, mask in (
        (Source.STROKE, lesson.strokes),
        (Source.NEARBY, nearby),
        (Source.ANYWHERE, True),
    ):
        masks[source, Zone.BACKGROUND] = (zones < 0) & mask
    return {kind: _valid_positions(mask, lesson) for kind, mask in masks.items()}


def found_pixels(form: Form, lesson: Lesson, detection: Detection) -> Pixels:
    """Return the pseudo-labels of self-training: what a detection is surest of."""
    picture = lesson.sampled.picture
    rim, labels = form.rim(picture), detection.groups.take(detection.basins.labels)
    volumes = np.bincount(detection.groups, detection.basins.regions.volume)
    odds = np.where(struck(labels, lesson.strokes, volumes), -np.inf, detection.odds)
    passed = odds[odds > _DOUBTFUL]
    least = np.quantile(passed, 1 - _SURE_SHARE) if len(passed) else np.inf
    sure, likely = (odds >= least).take(labels), (odds > _UNLIKELY).take(labels)
    apart = sure.copy()
    apart.put(find_edges(labels, None)[1][0], False)  # one side of each contact
    zones, _ = _zones(sure, apart, rim, rim, picture.spacing)
    far = distance_inside(~likely, 2 * rim, picture.spacing) > rim
    enclosed = without_holes(~far, far, picture.valid, _COMPARTMENT * form.volume(picture))
    zones[~enclosed & far & (zones < 0)] = Zone.BACKGROUND
    for example in lesson.examples:
        zones[example.box][example.inside] = -1
    return {(Source.FOUND, zone): _valid_positions(zones == zone, lesson) for zone in Zone}


def _zones(
    inside: Mask, apart: Mask, rim: float, reach: float, spacing: Sequence[float]
) -> tuple[Array, Array]:
    """Return the zones of objects, -1 beyond their rims, and the distance from them.

    `apart` is `inside` with a gap wherever two objects touch.
    """
    half = min(spacing) / 2  # the outline runs between the pixels
    depth = distance_inside(apart, rim + 3 * half, spacing) - half
    distance = distance_inside(~inside, reach + 3 * half, spacing) - half
    zones = np.full(inside.shape, -1, np.int8)
    zones[distance <= rim] = Zone.OUTER_RIM
    zones[inside] = Zone.INNER_RIM
    zones[inside & ((depth > rim) | (depth == depth.max()))] = Zone.INTERIOR  # however thin
    return zones, distance


def _valid_positions(mask: Mask, lesson: Lesson) -> Array:
    valid = lesson.sampled.picture.valid
    return np.flatnonzero(mask if valid is None else mask & valid)
