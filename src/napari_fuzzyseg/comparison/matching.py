"""Gives the same tissue, or the same object, the same number in every result."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count, product

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_fuzzyseg.arrays import Array, Mask, label_dtype
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import Overlap, values_in, within
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.truth import Truth

_TRUTH_WEIGHT = 100.0  # earlier results decide only what the truth leaves open
_SAMPLE_SIZE = 1 << 17


class Matcher:
    """Numbers each result after the truth and the results before it, which never change."""

    def __init__(self, loaded: LoadedImage, truth: Truth | None) -> None:
        size = np.prod(loaded.image.label_shape)
        self._sample = (
            np.sort(np.random.default_rng(0).integers(size, size=_SAMPLE_SIZE))
            if size > _SAMPLE_SIZE
            else np.arange(size)
        )
        self._earlier: list[Array] = []
        self._used: set[int] = set()
        self._truth: Array | None = None
        self._known: Mask | None = None
        self._objects = truth.labels if truth and truth.objects else None
        self._last_object = 0 if self._objects is None else int(self._objects.max())
        if truth and truth.strokes:
            self._truth = truth.labels
        elif truth:
            self._truth = Partition.of(truth.labels, loaded, truth.objects).classes
        if self._truth is not None:
            self._known = None if self._truth.all() else self._truth > 0
            self._truth = within(self._truth, self._known)
            self._used.update(values_in(self._truth).tolist())

    def match(
        self, found: Partition, kept: Collection[int] = ()
    ) -> tuple[Partition, dict[int, int]]:
        """Return the renumbered result, and the new number of each class. The `kept` ones stay."""
        numbers = self._class_numbers(found.classes, kept)
        classes = renumbered(found.classes, np.array([*numbers]), np.array([*numbers.values()]))
        self._earlier.append(classes.ravel()[self._sample])
        self._used.update(numbers.values())
        objects = None if found.objects is None else self._matched_objects(found.objects)
        return Partition(classes, objects, numbers.get(found.background or 0)), numbers

    def _class_numbers(self, classes: Array, kept: Collection[int]) -> dict[int, int]:
        present = values_in(classes).tolist()
        own, used = sorted(set(present) - set(kept)), sorted(self._used - set(kept))
        affinity = self._affinities(classes)
        table = np.reshape([affinity[pair] for pair in product(own, used)], (len(own), len(used)))
        pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
        numbers = {own[row]: used[column] for row, column in pairs if table[row, column] > 0}
        numbers |= {mine: mine for mine in own if mine not in numbers and mine not in self._used}
        numbers |= {mine: mine for mine in kept}
        taken = self._used | set(numbers.values())
        free = (number for number in count(1) if number not in taken)
        return {mine: numbers.get(mine) or next(free) for mine in present}

    def _affinities(self, classes: Array) -> dict[tuple[int, int], float]:
        sample = classes.ravel()[self._sample]
        references = [(1.0, Overlap.of(sample, earlier)) for earlier in self._earlier]
        if self._truth is not None:
            references.append(
                (_TRUTH_WEIGHT, Overlap.of(within(classes, self._known), self._truth))
            )
        affinity: dict[tuple[int, int], float] = defaultdict(float)
        for weight, overlap in references:
            dice = overlap.dice()
            for row, column in zip(overlap.rows, overlap.columns, strict=True):
                affinity[overlap.first[row], overlap.second[column]] += weight * dice[row, column]
        return affinity

    def _matched_objects(self, objects: Array) -> Array:
        if self._objects is None:
            self._objects, self._last_object = objects, int(objects.max())
            return objects
        own = values_in(objects)
        mine, theirs = Overlap.of(objects, self._objects).same_objects()
        is_new = ~np.isin(own, mine)
        numbers = self._last_object + np.cumsum(is_new)
        numbers[~is_new] = theirs
        self._last_object += int(is_new.sum())
        matched = renumbered(objects, own, numbers)
        self._objects = np.where(self._objects > 0, self._objects, matched)
        return matched


def renumbered(labels: Array, old: Array, new: Array) -> Array:
    """Return labels with the ascending values `old` turned into `new`; itself if none changes."""
    if np.array_equal(old, new):
        return labels
    numbers = np.r_[0, new].astype(label_dtype(new.max()))
    if labels.dtype.itemsize > 2:
        return numbers[np.searchsorted(np.r_[0, old], labels)]
    table = np.zeros(old[-1] + 1, numbers.dtype)
    table[old] = new
    return table[labels]
