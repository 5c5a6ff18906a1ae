"""Ranks methods over a data set, holding one image at a time."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison import columns
from napari_fuzzyseg.comparison.candidates import Candidate, candidates_of
from napari_fuzzyseg.comparison.comparison import Comparison, read_subject, run_comparison
from napari_fuzzyseg.comparison.suggestions import (
    shared_class_count,
    suggested_methods,
    with_class_count,
)
from napari_fuzzyseg.comparison.truth import Kind, Truth, Zero
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model

_ZERO_IF_FAILED = ("dice", "iou", "object_f1")


@dataclass(frozen=True, eq=False)
class Example:
    """An image, its truth if any, and keywords for `segment` such as `mask` or `scribbles`."""

    image: Any
    truth: Any = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""


Contender = Method | Model | Callable[[Example], Array]
Score = Callable[[Array, Array], float]


@dataclass(frozen=True, eq=False)
class Ranking:
    """`scores` has a row per image and method, in the order given."""

    scores: pd.DataFrame

    @cached_property
    def ranked_by(self) -> str:
        """The caller's score, else Dice or object F1, else the agreement with the others."""
        if "score" in self.scores:
            return "score"
        return columns.ranking_column(self.scores[self.scores["error"] == ""]) or "agreement"

    @cached_property
    def table(self) -> pd.DataFrame:
        """Mean scores and median times by method, best first. A failure counts as no overlap."""
        failed = self.scores["error"] != ""
        values = self.scores.select_dtypes("number").dropna(axis=1, how="all").astype(float)
        values.loc[failed, values.columns.intersection(_ZERO_IF_FAILED)] = 0
        methods = self.scores["method"]
        table = values.groupby(methods, sort=False).mean()
        if "seconds" in table:  # the first image's time includes compiling
            table["seconds"] = values["seconds"].groupby(methods).median()
        table["n_failed"] = failed.groupby(methods).sum()
        if self.ranked_by in table:
            table = table.sort_values(self.ranked_by, ascending=False, kind="stable")
        return table.reset_index()


def rank(
    examples: Iterable[Example],
    contenders: Mapping[str, Contender] | None = None,
    *,
    score: Score | None = None,
    n_classes: int | None = None,
    truth_zero: Zero = "auto",
    truth_kind: Kind = "auto",
    on_comparison: Callable[[Example, Comparison], object] = lambda example, comparison: None,
    on_error: Callable[[Example, InputError], object] | None = None,
) -> Ranking:
    """Run every contender on every example, and score it.

    Parameters
    ----------
    contenders
        Methods, models, or functions from an example to labels, by name. By default, the methods
        that suit the first example.
    score
        A function of labels and truth, which replaces the scores of `compare`. With it the
        contenders run exactly as given, and any failure is raised.
    n_classes
        For the methods that were given none. By default it comes from each truth or image.
    truth_zero, truth_kind
        As for `compare`.
    on_comparison, on_error
        Called with each example's comparison, or with why it could have none. Without
        `on_error`, that error is raised.
    """
    tables = []
    for number, example in enumerate(examples, 1):
        if score is not None:
            table = _scored(example, contenders or _suggested(example), score)
        else:
            try:
                comparison = _compared(example, contenders, n_classes, truth_zero, truth_kind)
            except InputError as error:
                if on_error is None:
                    raise
                on_error(example, error)
                continue
            contenders = contenders or _suggested(example, comparison.truth)
            on_comparison(example, comparison)
            table = comparison.table.copy()
        table.insert(0, "image", example.name or str(number))
        tables.append(table)
    if not tables:
        raise InputError("No image could be compared.")
    return Ranking(pd.concat(tables, ignore_index=True))


def _suggested(example: Example, truth: Truth | None = None) -> dict[str, Contender]:
    objects = truth is not None and truth.objects
    methods = suggested_methods(Image.of(example.image, **example.facts), objects=objects)
    return {candidate.name: candidate.source for candidate in candidates_of(methods)}


def _scored(example: Example, contenders: Mapping[str, Contender], score: Score) -> pd.DataFrame:
    rows = []
    for name, contender in contenders.items():
        start = time.perf_counter()
        if isinstance(contender, Method | Model):
            image = Image.of(example.image, **example.facts)
            labels = run.segment(image, Recipe.of(contender)).labels
        else:
            labels = contender(example)
        seconds = time.perf_counter() - start
        rows.append((name, score(labels, example.truth), seconds, ""))
    return pd.DataFrame(rows, columns=["method", "score", "seconds", "error"])


def _compared(
    example: Example,
    contenders: Mapping[str, Contender] | None,
    n_classes: int | None,
    zero: Zero,
    kind: Kind,
) -> Comparison:
    image = Image.of(example.image, **example.facts)
    subject = read_subject(image, len(contenders or suggested_methods(image)))
    truth = None if example.truth is None else Truth.of(example.truth, subject, zero, kind)
    contenders = contenders or _suggested(example, truth)
    shared = n_classes or shared_class_count(subject, truth)

    def source_of(contender: Contender) -> Any:
        if isinstance(contender, Method) and "n_classes" not in contender.model_fields_set:
            return with_class_count(contender, shared)
        return contender if isinstance(contender, Method | Model) else contender(example)

    candidates = [Candidate(name, source_of(contender)) for name, contender in contenders.items()]
    return run_comparison(subject, truth, candidates)
