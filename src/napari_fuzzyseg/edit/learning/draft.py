"""`Draft`: the objects that a model proposes for a frame, wherever no person has decided."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.edit.learning.differences import Difference, differences
from napari_fuzzyseg.edit.review import FrameReview, Tally


@dataclass(frozen=True, eq=False)
class Sheet:
    """The labels of a frame at one moment, with their review."""

    labels: Array
    review: FrameReview

    @cached_property
    def tally(self) -> Tally:
        return self.review.tally(self.labels)

    @cached_property
    def reviewed(self) -> Mask:
        """The pixels of the accepted and the corrected objects."""
        return (self.labels != 0) & ~np.isin(self.labels, self.tally.waiting)

    def ruled_out(self, found: Array) -> set[int]:
        """Return those of the objects found that a person has contradicted.

        They lie mostly on reviewed objects or where one was erased, or cover a spot without one.
        """
        settled = self.reviewed.copy()
        for each in self.tally.superseded:
            settled[each.box] |= self.labels[each.box] == 0
        covered = np.bincount(found[settled], minlength=int(found.max()) + 1)
        mostly = np.flatnonzero(2 * covered > np.bincount(found.ravel()))
        empty = [*self.review.dismissed, *(each.pixel for each in self.tally.removed)]
        return {*mostly.tolist(), *(int(found[at]) for at in empty if not self.labels[at])} - {0}


@dataclass(frozen=True, eq=False)
class Draft:
    """New objects, and how they differ from those that were waiting for review."""

    labels: Array
    differences: list[Difference]
    fingerprints: Mapping[int, int]
    """Of the old objects."""

    @classmethod
    def of(cls, found: Array, sheet: Sheet) -> Self:
        labels = found.astype(np.int32)
        labels[sheet.reviewed | np.isin(labels, list(sheet.ruled_out(labels)))] = 0
        waiting = sheet.labels * ~sheet.reviewed
        return cls(labels, differences(waiting, labels), sheet.tally.fingerprints)

    def beside_reviewed(self, sheet: Sheet) -> Array:
        """Return it with the reviewed objects, which get numbers after its own."""
        reviewed = Runs.of(sheet.labels * sheet.reviewed).dense_labels()
        return np.where(sheet.reviewed, reviewed + self.labels.max(), self.labels)

    def drawn_on(self, sheet: Sheet, unused: Iterator[int] | None) -> Array:
        """Return the labels with its differences made, except those that were reviewed since.

        New objects inherit numbers, then take `unused` ones. Without those, they keep their own.
        """
        now, ruled_out = sheet.tally.fingerprints, sheet.ruled_out(self.labels)
        intact = {n for n in sheet.tally.waiting if now[n] == self.fingerprints.get(n)}
        numbers, replaced = np.zeros(self.labels.max() + 1, np.int64), []
        for each in self.differences:
            is_taken = unused is None and any(n in now and n not in each.old for n in each.new)
            if intact.issuperset(each.old) and ruled_out.isdisjoint(each.new) and not is_taken:
                heirlooms = iter(each.old)
                for new in each.new:
                    numbers[new] = new if unused is None else next(heirlooms, 0) or next(unused)
                replaced += each.old
        is_free = (sheet.labels == 0) | np.isin(sheet.labels, replaced)
        return np.where(is_free, numbers[self.labels], sheet.labels.astype(np.int64))
