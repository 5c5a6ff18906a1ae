"""`Proposal`: the objects that a model proposes for a frame, wherever no person has decided."""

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
class ReviewedFrame:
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
class Proposal:
    """New objects, and how they differ from those that were waiting for review."""

    labels: Array
    differences: list[Difference]
    fingerprints: Mapping[int, int]
    """Of the old objects."""

    @classmethod
    def of(cls, found: Array, frame: ReviewedFrame) -> Self:
        labels = found.astype(np.int32)
        labels[frame.reviewed | np.isin(labels, list(frame.ruled_out(labels)))] = 0
        waiting = frame.labels * ~frame.reviewed
        return cls(labels, differences(waiting, labels), frame.tally.fingerprints)

    def beside_reviewed(self, frame: ReviewedFrame) -> Array:
        """Return it with the reviewed objects, which get numbers after its own."""
        reviewed = Runs.of(frame.labels * frame.reviewed).dense_labels()
        return np.where(frame.reviewed, reviewed + self.labels.max(), self.labels)

    def drawn_on(self, frame: ReviewedFrame, unused: Iterator[int] | None) -> Array:
        """Return the labels with its differences made, except those that were reviewed since.

        New objects inherit numbers, then take `unused` ones. Without those, they keep their own.
        """
        now, ruled_out = frame.tally.fingerprints, frame.ruled_out(self.labels)
        intact = {n for n in frame.tally.waiting if now[n] == self.fingerprints.get(n)}
        numbers, replaced = np.zeros(self.labels.max() + 1, np.int64), []
        for each in self.differences:
            is_taken = unused is None and any(n in now and n not in each.old for n in each.new)
            if intact.issuperset(each.old) and ruled_out.isdisjoint(each.new) and not is_taken:
                inherited = iter(each.old)
                for new in each.new:
                    numbers[new] = new if unused is None else next(inherited, 0) or next(unused)
                replaced += each.old
        is_free = (frame.labels == 0) | np.isin(frame.labels, replaced)
        return np.where(is_free, numbers[self.labels], frame.labels.astype(np.int64))
