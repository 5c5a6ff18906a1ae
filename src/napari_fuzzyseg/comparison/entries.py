"""Runs one candidate after another on the same image, and scores each."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.comparison import hints
from napari_fuzzyseg.comparison.candidates import Candidate
from napari_fuzzyseg.comparison.label_kinds import numbers_objects
from napari_fuzzyseg.comparison.matching import Matcher
from napari_fuzzyseg.comparison.overlap import values_in, within
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.scores import score
from napari_fuzzyseg.comparison.strokes import held_out_labels, stroke_folds, takes_strokes
from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result

_CROSS_VALIDATED = "Cross-validated by stroke."
_NOT_SCORED = "Not scored, because the truth guided it. Paint other strokes as truth."


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of a comparison. After a failure it has an `error` and no `partition`.

    `numbers` gives the matched number of each of the result's own classes.
    """

    name: str
    method: Method | None
    result: Result | None = None
    partition: Partition | None = None
    numbers: Mapping[int, int] = field(default_factory=dict)
    seconds: float = math.nan
    scores: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def finds_objects(self) -> bool:
        return self.partition is not None and self.partition.objects is not None

    @property
    def labels(self) -> Array | None:
        """Its classes or objects, numbered as in the other entries."""
        if self.partition is None:
            return None
        return self.partition.classes if self.partition.objects is None else self.partition.objects

    @cached_property
    def count(self) -> int | None:
        """How many classes or objects it has."""
        return None if self.labels is None else len(values_in(self.labels))

    def membership(self, number: int) -> Floats | None:
        """Return the membership of the class with this matched number, if it has one."""
        if self.result is None or self.result.memberships is None:
            return None
        for own, membership in zip(self.result.classes, self.result.memberships, strict=True):
            if self.numbers.get(own) == number:
                return membership
        return None


class Bench:
    """Holds what the entries of one comparison share."""

    def __init__(self, subject: Subject, truth: Truth | None) -> None:
        self.subject, self.truth = subject, truth
        self._matcher = Matcher(subject, truth)

    def enter(self, candidate: Candidate) -> Entry:
        """Run and score a candidate. Its failure is recorded, and only cancelling is raised."""
        try:
            return self._enter(candidate)
        except Exception as error:
            progress.report()  # raises again if the error was a cancellation
            return Entry(candidate.name, candidate.method, error=explain(error))

    def with_stability(self, entry: Entry, candidate: Candidate) -> Entry:
        """Run the candidate again under noise, and add how much of its result stays."""
        if entry.partition is None or not candidate.runs:
            return entry
        try:
            labels = self._segment(self._noisy, candidate.source).labels
        except Exception as error:
            progress.report()
            return replace(entry, notes=(*entry.notes, f"Under noise: {explain(error)}"))
        noisy = Partition.of(labels, self.subject, entry.finds_objects)
        stability = hints.class_dice(noisy, entry.partition, self.subject)
        return replace(entry, scores={**entry.scores, "stability": stability})

    @cached_property
    def _noisy(self) -> Image:
        return hints.with_noise(self.subject)

    @cached_property
    def _silhouette(self) -> hints.Silhouette:
        return hints.Silhouette(self.subject)

    @cached_property
    def _folds(self) -> Array:
        return stroke_folds(np.asarray(self.subject.scribbles), self.subject)

    def _enter(self, candidate: Candidate) -> Entry:
        source, method, seconds = candidate.source, candidate.method, math.nan
        if candidate.runs:
            # This thread works throughout, and its own clock stops while the viewer draws.
            start = time.thread_time()
            with progress.stage(0, 0.8):
                source = self._segment(self.subject.image, source)
            seconds = time.thread_time() - start
        result = source if isinstance(source, Result) else None
        labels = result.labels if result else source
        if not candidate.runs:
            labels = self.subject.checked_labels(labels, repr(candidate.name))
        objects = method.finds_objects if method else numbers_objects(labels, self.subject)
        found = Partition.of(labels, self.subject, objects)
        with progress.stage(0.8, 1):
            scores, notes = self._scores(found, candidate)
        matched, numbers = self._matcher.match(found)
        notes = (*(result.notes if result else ()), *notes, *candidate.notes)
        return Entry(candidate.name, method, result, matched, numbers, seconds, scores, notes)

    def _segment(self, image: Image, source: Method | Model) -> Result:
        recipe = Recipe.of(source)
        guided = takes_strokes(recipe.method)
        return run.segment(image if guided else image.replace(scribbles=None), recipe)

    def _scores(
        self, found: Partition, candidate: Candidate
    ) -> tuple[dict[str, float], tuple[str, ...]]:
        truth = self.truth
        if truth is None:
            return {"silhouette": self._silhouette(found)}, ()
        guided = self._guided_pixels(candidate)
        if guided is None:
            return score(found, truth, self.subject, truth.known), ()
        scored = ~guided if truth.known is None else truth.known & ~guided
        if len(values_in(within(truth.classes, scored))) == len(truth.values):
            return score(found, truth, self.subject, scored), ()
        if not isinstance(candidate.source, Method):
            return {}, (_NOT_SCORED,)
        held_out = held_out_labels(candidate.source, self.subject, self._folds)
        honest = Partition(np.where(guided, held_out, found.classes))
        return score(honest, truth, self.subject, truth.known), (_CROSS_VALIDATED,)

    def _guided_pixels(self, candidate: Candidate) -> Mask | None:
        guide: Any = candidate.guide
        if guide is None and candidate.method and takes_strokes(candidate.method):
            guide = self.subject.scribbles
        return None if guide is None else np.broadcast_to(guide, self.subject.image.label_shape) > 0


def explain(error: Exception) -> str:
    """Return a failure as one line for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Compare on a crop, or fewer methods at once."
    return f"{type(error).__name__}: {error}"


def cancelling_for_good(callback: progress.Progress | None) -> progress.Progress | None:
    """Return a callback that keeps raising once it has, which tells cancelling from a failure."""
    if callback is None:
        return None
    raised: list[Exception] = []

    def report(fraction: float) -> None:
        if raised:
            raise raised[0]
        try:
            callback(fraction)
        except Exception as error:
            raised.append(error)
            raise

    return report
