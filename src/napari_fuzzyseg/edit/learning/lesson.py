"""`Lesson`: what a review teaches. It holds copies, so any thread may learn from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Sliceable
from napari_fuzzyseg.edit.doubt.cues import object_doubts
from napari_fuzzyseg.edit.learning.differences import corrections
from napari_fuzzyseg.edit.learning.proposal import Proposal, ReviewedFrame
from napari_fuzzyseg.edit.learning.support import (
    Doubts,
    ScoredProposal,
    Shares,
    mean_support,
    shares_of,
)
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.examples import box_at, grown
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.registry import comparable_methods

_SURE = 0.2  # the doubt below which an unreviewed object may serve as an example
_MOST_SURE = 100  # in a frame

# The least mean support of a model that replaces the recipe, and of one that then labels an image.
_CARRIES_ON, _SUITS = 0.05, -0.1
_FOR_SURPLUS = 0.4  # added to the latter, times the share of its objects that are more than before


@dataclass(frozen=True, eq=False)
class Learned:
    """The improvements for each frame, and the model if it is better on the whole."""

    model: Model | None
    proposals: Sequence[Proposal]
    numbers_objects: bool

    @property
    def summary(self) -> str:
        """What it found, in a sentence or two for the user."""
        fixes = Counter(each.fix for proposal in self.proposals for each in proposal.differences)
        listed = ", ".join(f"{n} {fix}" for fix, n in fixes.most_common())
        found = f"Learned: {listed}." if fixes else "Learning found nothing to improve here."
        return found + " The recipe stays as it is." * (self.model is None)

    def redrafted(self, labels: Array, review: Review) -> Iterator[tuple[int, Array]]:
        """Yield the index and the new labels of each frame that it changes."""
        used = (each.number for frame in review.frames for each in frame.machine)
        unused = count(max(int(np.max(labels)), *used, 0) + 1) if self.numbers_objects else None
        for index, proposal in enumerate(self.proposals):
            if proposal.differences:
                frame = ReviewedFrame(review.labels_in(labels, index), review.frames[index])
                yield index, proposal.drawn_on(frame, unused)


@dataclass(frozen=True, eq=False)
class Lesson:
    """An image, its frames' labels and reviews at one moment, and the method that is to learn."""

    image: Image
    frames: Sequence[ReviewedFrame]
    method: Method

    @classmethod
    def of(cls, image: Image, labels: Sliceable, review: Review, recipe: Any) -> Self:
        """Keep the recipe's method if it takes examples, and otherwise take one that does."""
        method = None if recipe is None else Recipe.of(recipe).method
        if method is None or not method.takes_examples:
            method = next(each for each in comparable_methods().values() if each.takes_examples)()
            image = image.replace(scribbles=None, seeds=None)  # which were meant for another
        frames = _reviewed_frames(labels, review)
        if not any(map(_teaches, frames)):
            raise InputError("There is nothing to learn from. Accept or correct an object first.")
        return cls(image.replace(examples=None, background=None), frames, method)

    def learn(self) -> Learned:
        """Fit to the reviewed objects, and again with the surest others. Keep the better fit.

        Reviewed objects are mostly the odd ones, but the others may all share the machine's fault.
        """
        choices = [self._examples(with_sure=False), self._examples(with_sure=True)]
        attempts = progress.staged_map(self._attempt, [each for each in choices if each.any()])
        model, scored = max(attempts, key=lambda attempt: mean_support(attempt[1]))
        support = mean_support(scored)
        return Learned(
            model if support >= _CARRIES_ON else None,
            [each.improvements(support) for each in scored],
            self.method.numbers_objects,
        )

    def score(self, found: Array) -> list[ScoredProposal]:
        """Set other labels of the image against the present ones."""
        scored = []
        for index, frame in enumerate(self.frames):
            progress.report()
            proposal = Proposal.of(np.asarray(found[self.image.label_key(index, (...,))]), frame)
            doubts = object_doubts(self.image.frame(index), proposal.beside_reviewed(frame))
            scored.append(ScoredProposal.of(proposal, self._doubts[index], doubts, self._shares))
        return scored

    def _attempt(self, examples: Array) -> tuple[Model, list[ScoredProposal]]:
        background = self._stacked([_removed_cores(frame) for frame in self.frames])
        with progress.stage(0, 0.5):
            taught = self.image.replace(examples=examples, background=background)
            model = run.fit([taught], self.method)
        with progress.stage(0.5, 1):
            return model, self.score(run.segment(self.image, Recipe.of(model)).labels)

    def _examples(self, *, with_sure: bool) -> Array:
        examples = []
        for frame, doubts in zip(self.frames, self._doubts, strict=True):
            chosen = frame.reviewed
            if with_sure and _teaches(frame):
                waiting = sorted(frame.tally.waiting, key=doubts.__getitem__)
                sure = [n for n in waiting[: len(waiting) // 2] if doubts[n] < _SURE] or waiting[:1]
                chosen = chosen | np.isin(frame.labels, sure[:: len(sure) // _MOST_SURE + 1])
            examples.append(frame.labels * chosen)
        return self._stacked(examples)

    def _stacked(self, frames: list[Array]) -> Array:
        axis = self.image.label_frame_axis
        return frames[0] if axis is None else np.stack(frames, axis)

    @cached_property
    def _doubts(self) -> list[Doubts]:
        return [object_doubts(self.image.frame(i), s.labels) for i, s in enumerate(self.frames)]

    @cached_property
    def _shares(self) -> Shares:
        return shares_of([each for s in self.frames for each in corrections(s.labels, s.tally)])


def suits(model: Model, image: Image) -> bool:
    """Tell whether a learned model may label another image: unless it is clearly worse than none.

    A model knows one size and look of object, and the method adapts to each image. Doubt is
    relative, and overlooks objects that all fall to pieces, so more objects need more support.
    """
    unaided, found = (run.segment(image, Recipe.of(each)).labels for each in (model.method, model))
    frames = _reviewed_frames(unaided, Review.of(unaided, image.label_frame_axis))
    scored = Lesson(image, frames, model.method).score(found)
    listed = [each for frame in scored for each in frame.proposal.differences]
    n_old, n_new = sum(len(each.old) for each in listed), sum(len(each.new) for each in listed)
    surplus = max(n_new - n_old, 0) / max(n_new, 1)
    return mean_support(scored) >= _SUITS + _FOR_SURPLUS * surplus


def _reviewed_frames(labels: Sliceable, review: Review) -> list[ReviewedFrame]:
    return [
        ReviewedFrame(np.array(review.labels_in(labels, i)), f) for i, f in enumerate(review.frames)
    ]


def _teaches(frame: ReviewedFrame) -> bool:
    """Tell whether a frame has a reviewed object, or a removed one beside others."""
    return bool(frame.reviewed.any() or (frame.tally.removed and frame.tally.waiting))


def _removed_cores(frame: ReviewedFrame) -> Array:
    """Return the middle of each removed object's box, as far as it is background."""
    cores = np.zeros(frame.labels.shape, bool)
    for each in frame.tally.removed:
        reach = np.subtract(each.stop, each.start) // 4
        cores[grown(box_at(each.pixel), reach.tolist(), cores.shape)] = True
    return cores & (frame.labels == 0)
