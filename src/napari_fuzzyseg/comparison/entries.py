"""Runs one candidate after another on the same image, and scores each."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.comparison import hints
from napari_fuzzyseg.comparison.candidates import Candidate
from napari_fuzzyseg.comparison.label_kinds import are_separate_pieces, numbers_objects
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.matching import Matcher
from napari_fuzzyseg.comparison.overlap import values_in, within
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.scores import Scores, score
from napari_fuzzyseg.comparison.strokes import held_out_labels, stroke_folds, takes_strokes
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import explain
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.parameters import MAX_CLASSES
from napari_fuzzyseg.methods.result import Result

_ON_LOW_MEMORY = "Compare on a crop, or fewer methods at once."
_CROSS_VALIDATED = "Cross-validated by stroke."
_NOT_SCORED = "Not scored, because the truth guided it. Paint other strokes as truth."


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of a comparison. After a failure it has an `error` and no `partition`.

    `numbers` gives the matched number of each of the result's own classes.
    """

    candidate: Candidate
    result: Result | None = None
    partition: Partition | None = None
    numbers: Mapping[int, int] = field(default_factory=dict)
    seconds: float = math.nan
    scores: Mapping[str, float] = field(default_factory=dict)
    per_class: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    alignment_notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def title(self) -> str:
        return self.candidate.title or self.name

    @property
    def method(self) -> Method | None:
        return self.candidate.method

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


class Evaluator:
    """Turns candidates into entries, whose classes it matches with those of the earlier ones."""

    def __init__(self, loaded: LoadedImage, truth: Truth | None) -> None:
        self.loaded, self.truth = loaded, truth
        self._matcher = Matcher(loaded, truth)

    def evaluate(self, candidate: Candidate) -> Entry:
        """Run and score a candidate. Its failure is recorded, and only cancelling is raised."""
        try:
            return self._evaluate(candidate)
        except Exception as error:
            progress.report()  # raises again if the error was a cancellation
            return Entry(candidate, error=explain(error, _ON_LOW_MEMORY))

    def with_stability(self, entry: Entry) -> Entry:
        """Run the candidate again under noise, and add how much of its result stays."""
        if entry.partition is None or (recipe := entry.candidate.recipe_to_run) is None:
            return entry
        try:
            labels = self._segment(self._noisy, recipe).labels
        except Exception as error:
            progress.report()
            return replace(
                entry, notes=(*entry.notes, f"Under noise: {explain(error, _ON_LOW_MEMORY)}")
            )
        noisy = Partition.of(labels, self.loaded, entry.finds_objects)
        stability = hints.class_dice(noisy, entry.partition, self.loaded)
        return replace(entry, scores={**entry.scores, "stability": stability})

    @cached_property
    def _noisy(self) -> Image:
        return hints.with_noise(self.loaded)

    @cached_property
    def _silhouette(self) -> hints.Silhouette:
        return hints.Silhouette(self.loaded)

    @cached_property
    def _with_strokes(self) -> LoadedImage:
        """The image with its scribbles, or else with a truth that is strokes."""
        if self.loaded.scribbles is None and self.truth and self.truth.strokes:
            return LoadedImage.of(self.loaded.image.replace(scribbles=self.truth.labels))
        return self.loaded

    @cached_property
    def _folds(self) -> Array:
        return stroke_folds(np.asarray(self._with_strokes.scribbles), self.loaded)

    def _loaded_for(self, method: Method) -> LoadedImage:
        return self._with_strokes if method.needs_scribbles else self.loaded

    def _evaluate(self, candidate: Candidate) -> Entry:
        method, result, seconds = candidate.method, candidate.result, math.nan
        aligning: tuple[str, ...] = ()
        if recipe := candidate.recipe_to_run:
            # This thread works throughout, and its own clock stops while the viewer draws.
            start = time.thread_time()
            with progress.stage(0, 0.8):
                result = self._segment(self._loaded_for(recipe.method).image, recipe)
            labels, seconds = result.labels, time.thread_time() - start
        else:
            name = f"label image {candidate.name!r}"
            labels, aligning = self.loaded.checked_labels(candidate.labels, name)
        objects = method.finds_objects if method else self._numbers_objects(labels)
        found = Partition.of(labels, self.loaded, objects)
        with progress.stage(0.8, 1):
            scores = self._scores(found, candidate)
        matched, numbers = self._matcher.match(found, scores.by_number)
        return Entry(
            candidate,
            result,
            matched,
            numbers,
            seconds,
            scores.means,
            scores.per_class,
            notes=(*aligning, *(result.notes if result else ()), *scores.notes, *candidate.notes),
            alignment_notes=aligning,
        )

    def _numbers_objects(self, labels: Array) -> bool:
        """Read a label image as the truth is read. Only two classes leave room for objects."""
        truth = self.truth
        if truth and truth.objects:
            return are_separate_pieces(labels, self.loaded)
        if truth and not truth.objects and truth.n_classes > 2:
            return len(values_in(labels)) > MAX_CLASSES
        return numbers_objects(labels, self.loaded)

    def _segment(self, image: Image, recipe: Recipe) -> Result:
        guided = takes_strokes(recipe.method)
        return run.segment(image if guided else image.replace(scribbles=None), recipe)

    def _scores(self, found: Partition, candidate: Candidate) -> Scores:
        truth, loaded = self.truth, self.loaded
        if truth is None:
            return Scores({"silhouette": self._silhouette(found)})
        scribbles = self._scribbles_of(candidate)
        if scribbles is None:
            is_users = candidate.recipe is None and found.objects is None
            numbers = {*values_in(found.classes).tolist()} - {found.background} if is_users else ()
            return score(found, truth, loaded, truth.known, numbers)
        guided = scribbles > 0
        numbers = () if found.objects is not None else np.unique(scribbles[guided]).tolist()
        scored = ~guided if truth.known is None else truth.known & ~guided
        if len(values_in(within(truth.classes, scored))) == len(truth.values):
            return score(found, truth, loaded, scored, numbers)
        if (recipe := candidate.recipe_to_run) is None or recipe.model:
            return Scores(notes=(_NOT_SCORED,))
        held_out = held_out_labels(recipe, self._with_strokes, self._folds)
        honest = Partition(np.where(guided, held_out, found.classes))
        scores = score(honest, truth, loaded, truth.known, numbers)
        return replace(scores, notes=(_CROSS_VALIDATED, *scores.notes))

    def _scribbles_of(self, candidate: Candidate) -> Array | None:
        given = candidate.scribbles
        if given is None and candidate.method and takes_strokes(candidate.method):
            given = self._loaded_for(candidate.method).scribbles
        return None if given is None else np.broadcast_to(given, self.loaded.image.label_shape)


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
