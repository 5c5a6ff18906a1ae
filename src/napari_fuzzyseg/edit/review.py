"""`Review`: which objects of an image are the machine's, and what a person has decided.

No gesture is logged, because napari's brush and undo change labels unseen. An object is the
machine's as long as it has the number and the fingerprint that the machine gave it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, model_validator

from napari_fuzzyseg.arrays import Array, Sliceable, Window
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.errors import InputError

Pixel = tuple[NonNegativeInt, ...]
"""An index into one frame."""


class Status(StrEnum):
    """Who answers for an object."""

    MACHINE = "machine"
    ACCEPTED = "accepted"
    CHANGED = "changed"
    ADDED = "added"


class MachineObject(NamedTuple):
    """An object as the machine drew it, in the drafts from `since` to before `until`.

    Draft 0 is the first result, and each learning from corrections makes another.
    """

    number: int
    fingerprint: int
    pixel: Pixel
    start: Pixel
    stop: Pixel
    since: NonNegativeInt
    until: PositiveInt | None

    @property
    def box(self) -> Window:
        return tuple(map(slice, self.start, self.stop))

    def is_in(self, draft: int) -> bool:
        return self.since <= draft and (self.until is None or draft < self.until)


class Tally(NamedTuple):
    """The objects of a frame as they are now, by their numbers, and those that a person removed."""

    fingerprints: dict[int, int]
    statuses: dict[int, Status]
    superseded: list[MachineObject]
    """The machine's objects that a person has changed, merged or removed."""
    removed: list[MachineObject]

    @property
    def waiting(self) -> list[int]:
        """The objects that are not yet reviewed."""
        return [number for number, status in self.statuses.items() if status is Status.MACHINE]

    @property
    def corrected(self) -> list[int]:
        """The objects that a person has changed or added."""
        return [
            n for n, status in self.statuses.items() if status in (Status.CHANGED, Status.ADDED)
        ]


class FrameReview(Declared):
    """The review of one frame. Its methods take that frame's labels."""

    machine: tuple[MachineObject, ...]
    accepted: tuple[tuple[int, int], ...] = ()
    """The number and the fingerprint of each object, as it was accepted."""
    dismissed: tuple[Pixel, ...] = ()
    """Where a person has said that no object is missing."""

    def tally(self, labels: Array) -> Tally:
        """Compare the labels with what the machine drew."""
        present = Runs.of(labels).fingerprints()
        draft = self._draft(present)
        gone = (each for each in self.machine if present.get(each.number) != each.fingerprint)
        superseded = [each for each in gone if each.is_in(draft)]
        # A number that is now elsewhere was used again, and an object under another was merged.
        changed = {each.number for each in superseded if (labels[each.box] == each.number).any()}
        removed = [
            each for each in superseded if not (each.number in changed or labels[each.pixel])
        ]
        drawn = {each[:2] for each in self.machine if each.is_in(draft)}
        accepted = set(self.accepted)

        def status(number: int, fingerprint: int) -> Status:
            if (number, fingerprint) not in drawn:
                return Status.CHANGED if number in changed else Status.ADDED
            return Status.ACCEPTED if (number, fingerprint) in accepted else Status.MACHINE

        statuses = {each[0]: status(*each) for each in present.items()}
        return Tally(present, statuses, superseded, removed)

    def accepting(self, labels: Array, numbers: Iterable[int]) -> Self:
        """Return the review in which these objects are accepted, as they are now."""
        present, numbers = Runs.of(labels).fingerprints(), list(map(int, numbers))
        if absent := [number for number in numbers if number not in present]:
            raise InputError(f"There is no object {absent[0]} to accept. Choose one of the labels.")
        accepted = {*self.accepted, *((number, present[number]) for number in numbers)}
        return self.model_copy(update={"accepted": tuple(sorted(accepted))})

    def dismissing(self, pixel: Pixel) -> Self:
        """Return the review in which no object is missing at a pixel."""
        dismissed = {*self.dismissed, tuple(map(int, pixel))}
        return self.model_copy(update={"dismissed": tuple(sorted(dismissed))})

    def removing(self, labels: Array, number: int) -> Self:
        """Return the review for labels that have lost an object, which was no undo of its draft."""
        later = (each for each in self.machine if each.since and each.number == number)
        erased = [each.pixel for each in later if not labels[each.pixel]]
        return self.dismissing(erased[-1]) if erased else self

    def numbered_like(self, labels: Array) -> Self:
        """Return the review in which the machine's objects have the numbers that they have now."""
        numbers = {pixels: number for number, pixels in Runs.of(labels).fingerprints().items()}
        machine = tuple(
            each._replace(number=numbers.get(each.fingerprint, each.number))
            for each in self.machine
        )
        return self.model_copy(update={"machine": machine})

    def redrafted(self, before: Array, after: Array) -> Self:
        """Return the review in which the step from one labelling to the next is the machine's."""
        old, runs = Runs.of(before).fingerprints(), Runs.of(after)
        draft, dropped = self._draft(old), old.items() - runs.fingerprints().items()
        kept = [
            each._replace(until=draft + 1 if each[:2] in dropped else None)
            if each.is_in(draft)
            else each
            for each in self.machine
            if each.since <= draft  # later drafts were undone
        ]
        new = [each for each in _drawn(runs, draft + 1) if old.get(each.number) != each.fingerprint]
        return self.model_copy(update={"machine": (*kept, *new)})

    def _draft(self, present: Mapping[int, int]) -> int:
        """Return the draft with most of the objects present, and then fewest that are gone unseen.

        So what a draft has added is not taken for removed once that draft is undone.
        """
        drafts = {0, *(n for each in self.machine for n in (each.since, each.until) if n)}
        dismissed = set(self.dismissed)

        def agreement(draft: int) -> tuple[int, int, int]:
            drawn = [each for each in self.machine if each.is_in(draft)]
            gone = [each for each in drawn if present.get(each.number) != each.fingerprint]
            return len(drawn) - len(gone), -sum(each.pixel not in dismissed for each in gone), draft

        return max(drafts, key=agreement) if len(drafts) > 1 else 0


class Review(Declared):
    """What a person has decided about the objects of one image. It is immutable, plain data.

    Its methods take the labels as they are now, with all their frames.
    """

    version: Literal[1] = 1
    shape: tuple[PositiveInt, ...]
    frame_axis: NonNegativeInt | None = None
    frames: tuple[FrameReview, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        shape = list(self.shape)
        if self.frame_axis is not None and self.frame_axis >= len(shape):
            raise ValueError("the frame axis is not among the axes")
        if len(self.frames) != (1 if self.frame_axis is None else shape.pop(self.frame_axis)):
            raise ValueError("it needs an entry for each frame")
        if not all(_fits(pixel, shape) for frame in self.frames for pixel in _pixels(frame)):
            raise ValueError("a place lies outside the labels")
        return self

    @classmethod
    def of(cls, labels: Sliceable, frame_axis: int | None = None) -> "Review":
        """Begin a review, in which all the objects are the machine's."""
        n_frames = 1 if frame_axis is None else labels.shape[frame_axis]
        runs = (Runs.of(_frame(labels, frame_axis, index)) for index in range(n_frames))
        frames = tuple(FrameReview.model_construct(machine=_drawn(each, 0)) for each in runs)
        return cls.model_construct(shape=tuple(labels.shape), frame_axis=frame_axis, frames=frames)

    @classmethod
    def from_data(cls, data: Any) -> Self:
        """Check and take what `to_data` gave."""
        if not isinstance(data, dict) or not all(isinstance(key, str) for key in data):
            raise InputError("This is not a stored review. Pass what Review.to_data returned.")
        return cls(**data)

    def to_data(self) -> dict[str, Any]:
        """Return it as dictionaries, lists and integers, for JSON."""
        return self.model_dump(mode="json")

    def statuses(self, labels: Sliceable, frame: int = 0) -> dict[int, Status]:
        """Return the status of each object in a frame, by its number."""
        return self.tally(labels, frame).statuses

    def removed(self, labels: Sliceable, frame: int = 0) -> list[MachineObject]:
        """Return the machine's objects in a frame that a person has turned into background."""
        return self.tally(labels, frame).removed

    def counts(self, labels: Sliceable) -> dict[str, int]:
        """Return how many objects in all frames have each status, and how many were "removed"."""
        counts = Counter(dict.fromkeys([*(status.value for status in Status), "removed"], 0))
        for frame in range(len(self.frames)):
            tally = self.tally(labels, frame)
            counts.update(tally.statuses.values())
            counts["removed"] += len(tally.removed)
        return dict(counts)

    def tally(self, labels: Sliceable, frame: int) -> Tally:
        """Compare a frame of the labels with what the machine drew."""
        own = self.labels_in(labels, frame)
        return self.frames[frame].tally(own)

    def with_frame(self, frame: int, review: FrameReview) -> Self:
        """Return it with another review of one frame."""
        frames = (*self.frames[:frame], review, *self.frames[frame + 1 :])
        return self.model_copy(update={"frames": frames})

    def labels_in(self, labels: Sliceable, frame: int) -> Array:
        """Return one frame of the labels, if they are shaped like those under review."""
        if tuple(labels.shape) != self.shape:
            raise InputError(
                f"The review is of labels of the shape {self.shape}, and these have "
                f"{tuple(labels.shape)}. Use the review of this image."
            )
        if not 0 <= frame < len(self.frames):
            raise InputError(f"There is no frame {frame}. Choose 0 to {len(self.frames) - 1}.")
        return _frame(labels, self.frame_axis, frame)


def _frame(labels: Sliceable, axis: int | None, index: int) -> Array:
    return np.asarray(labels if axis is None else labels[(*[slice(None)] * axis, index)])


def _drawn(runs: Runs, draft: int) -> tuple[MachineObject, ...]:
    places = (map(tuple, each.tolist()) for each in (runs.inner_points(), *runs.boxes()))
    return tuple(
        MachineObject(number, fingerprint, pixel, start, stop, draft, None)
        for (number, fingerprint), pixel, start, stop in zip(
            runs.fingerprints().items(), *places, strict=True
        )
    )


def _pixels(frame: FrameReview) -> Iterator[Pixel]:
    yield from frame.dismissed
    for each in frame.machine:
        yield from (each.pixel, each.start, tuple(stop - 1 for stop in each.stop))


def _fits(pixel: Pixel, shape: list[int]) -> bool:
    return len(pixel) == len(shape) and all(map(int.__lt__, pixel, shape))
