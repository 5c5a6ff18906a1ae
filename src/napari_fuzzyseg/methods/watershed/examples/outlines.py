"""Matches outlined examples with basins, and makes a result agree with what the user painted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.image.examples import Example, grown, split_examples
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.watershed import number_in_order
from napari_fuzzyseg.methods.watershed.objects.hierarchy import relabel

REDRAWN = 0.6
"""The least intersection over union of an outline and the object that is found there."""

_LEAST_REMAINDER = 1 / 3  # of an object, when an example has taken its share


def surroundings(example: Example, shape: Sequence[int]) -> Window:
    """Return the box within which the outline tells inside from outside: its own slices, if few."""
    margins = [0 if a == example.flat_axis else n for a, n in enumerate(example.inside.shape)]
    return grown(example.box, margins, shape)


def mostly_within(example: Example, labels: Array) -> Array:
    """Return the labels of which an example covers more than half, as far as it can tell."""
    covered, counts = np.unique(labels[example.box][example.inside], return_counts=True)
    totals = np.bincount(labels[surroundings(example, labels.shape)].ravel())[covered]
    return covered[(2 * counts > totals) & (covered > 0)]


def best_match(example: Example, labels: Array) -> tuple[int, float]:
    """Return the object that covers most of an example, and their intersection over union."""
    shared = np.bincount(labels[example.box][example.inside], minlength=2)[1:]
    label = int(shared.argmax()) + 1
    found = np.count_nonzero(labels[surroundings(example, labels.shape)] == label)
    return label, shared.max() / (found + np.count_nonzero(example.inside) - shared.max())


def struck(labels: Array, strokes: Array, volumes: Array) -> Array:
    """Tell which labels the strokes enter, by more pixels than an object is wide."""
    hits = np.bincount(labels[strokes > 0], minlength=len(volumes))
    return hits > volumes ** (1 / labels.ndim)


@dataclass(frozen=True, eq=False)
class Outlines:
    """The examples and the background strokes of a frame, and its basins."""

    examples: list[Example]
    background: Array | None
    basins: Array
    spacing: tuple[float, ...]

    @classmethod
    def of(cls, frame: Frame, basins: Array) -> Self | None:
        """Return them, or None if nothing is painted."""
        if frame.examples is None and frame.background is None:
            return None
        return cls(
            split_examples(frame.examples, frame.spacing), frame.background, basins, frame.spacing
        )

    def correct(self, labels: Array) -> Array:
        """Drop the objects under strokes, and draw the examples in place of what was found."""
        volumes = np.bincount(labels.ravel())
        corrected, first = labels.astype(np.int32), len(volumes)
        is_struck = np.zeros(first, bool)
        if self.background is not None:
            is_struck = struck(labels, self.background, volumes)
            corrected[self.background > 0] = 0
        sections = defaultdict(list)
        for number, example in enumerate(self.examples, first):
            box = surroundings(example, labels.shape)
            around = corrected[box]
            own = np.isin(self.basins[box], mostly_within(example, self.basins))
            for label in mostly_within(example, labels) if example.flat_axis is not None else ():
                sections[label].append((number, example.number))
                own |= around == label
            around[own & (around < first)] = 0
            corrected[example.box][example.inside] = number
        numbers = np.arange(first + len(self.examples), dtype=np.int32)
        boxes = scipy.ndimage.find_objects(labels) if sections else []
        for label, owners in sections.items():
            self._continue(corrected[boxes[label - 1]], label, [number for number, _ in owners])
            alike = {painted: number for number, painted in owners}
            for number, painted in owners:
                numbers[number] = alike[painted]
        left = np.bincount(corrected.ravel(), minlength=first)[:first]
        numbers[:first][is_struck | (left < _LEAST_REMAINDER * volumes)] = 0
        corrected = numbers.take(corrected)
        found = number_in_order(corrected.reshape(-1), len(numbers) - 1)
        return relabel(corrected, np.arange(found.max() + 1))

    def _continue(self, part: Array, label: int, sections: list[int]) -> None:
        """Give each pixel of an object to the nearest of the examples that are sections of it."""
        nearest = scipy.ndimage.distance_transform_edt(
            ~np.isin(part, sections), self.spacing, False, True
        )
        np.copyto(part, part[tuple(nearest)], where=part == label)
