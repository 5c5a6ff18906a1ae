"""`compare`: several methods on one image, with matched classes, scores and a consensus."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.comparison import columns, hints
from napari_fuzzyseg.comparison.candidates import Candidate, as_call, candidates_of
from napari_fuzzyseg.comparison.consensus import Region, Vote, largest_regions, vote
from napari_fuzzyseg.comparison.entries import Bench, Entry, cancelling_for_good
from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.suggestions import (
    ClassCount,
    shared_class_count,
    suggested_methods,
    with_class_count,
)
from napari_fuzzyseg.comparison.truth import Kind, Truth, Zero
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.progress import Progress, reporting, stage

_BYTES_PER_ENTRY = 24  # a pixel's labels, uncertainty and four memberships


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare`. Its lists and its table are in the order of the methods."""

    subject: Subject
    truth: Truth | None
    entries: Sequence[Entry]
    pending: Sequence[str] = ()
    """The names of the methods that are still to run."""

    @property
    def results(self) -> list[Result | None]:
        """Each method's own result; None for one that failed and for a label image."""
        return [entry.result for entry in self.entries]

    @property
    def labels(self) -> list[Array | None]:
        """Each method's labels, renumbered so that one tissue has one number in all."""
        return [entry.labels for entry in self.entries]

    @property
    def consensus(self) -> Array:
        """The matched label that most methods give each pixel."""
        return self.vote.consensus

    @property
    def disagreement(self) -> Floats:
        """The share of the methods that differ from the consensus at each pixel."""
        return self.vote.disagreement

    @property
    def has_vote(self) -> bool:
        """Whether all methods have run, and at least two gave a result."""
        return not self.pending and sum(labels is not None for labels in self.labels) > 1

    @cached_property
    def vote(self) -> Vote:
        found = [entry.partition for entry in self.entries if entry.partition]
        if not found:
            raise InputError(f"No method gave a result. {self.entries[0].error}")
        return vote(found)

    @cached_property
    def regions(self) -> list[Region]:
        """The largest regions where the methods disagree, the largest first."""
        return largest_regions(self.disagreement, self.subject)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per method: scores with a truth, and hints without."""
        measures = columns.HINTS if self.truth is None else columns.SCORES
        names = ["method", *measures, *columns.FACTS, "parameters", "notes", "error"]
        table = pd.DataFrame([self._row(entry) for entry in self.entries], columns=names)
        if self.truth is None:
            table.insert(1, "dice", math.nan)
        return table.astype({"n_classes": "Int64", "n_objects": "Int64"})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table (.csv), a captioned figure (.png) or a whole report (.html)."""
        # Imported here because matplotlib and jinja2 take half a second.
        from napari_fuzzyseg.comparison.exports import export

        export(self, Path(path))

    def _row(self, entry: Entry) -> dict[str, Any]:
        row = {
            "method": entry.name,
            **entry.scores,
            "n_objects" if entry.finds_objects else "n_classes": entry.count,
            "seconds": entry.seconds,
            "parameters": as_call(entry.method),
            "notes": " ".join(entry.notes),
            "error": entry.error,
        }
        if self.truth is None and entry.partition and self.has_vote:
            row["agreement"] = hints.agreement(entry.partition, self.vote, self.subject)
        return row


def compare(
    image: Any,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    truth: Any = None,
    truth_zero: Zero = "auto",
    truth_kind: Kind = "auto",
    n_classes: ClassCount | None = None,
    stability: bool = True,
    progress: Progress | None = None,
    **facts: Any,
) -> Comparison:
    """Run several methods on an image and score them. One that fails does not stop the others.

    Parameters
    ----------
    methods
        Methods, fitted models, results or label images; as a mapping, under your own names.
        By default, a set that suits the image, with one number of classes.
    truth
        Complete labels, or a few painted strokes. Without it, the table holds hints.
    truth_zero, truth_kind
        Whether the truth's 0 is "background" or "unpainted", and whether it numbers "classes" or
        "objects". `Comparison.truth.description` says what "auto" made of it.
    n_classes
        One number for all methods, in place of their own. "auto" takes it from the truth, the
        scribbles or the image.
    stability
        Whether, without truth, to run each method a second time under noise.
    progress, **facts
        As for `segment`.
    """
    checked = Image.of(image, **facts)
    candidates = None if methods is None else candidates_of(methods)
    with reporting(cancelling_for_good(progress)):
        subject = read_subject(checked, len(candidates or suggested_methods(checked)))
        known = None if truth is None else Truth.of(truth, subject, truth_zero, truth_kind)
        if candidates is None:
            suggested = suggested_methods(checked, objects=known is not None and known.objects)
            candidates = candidates_of(suggested)
            n_classes = "auto" if n_classes is None else n_classes
        if n_classes is not None:
            shared = shared_class_count(subject, known) if n_classes == "auto" else n_classes
            candidates = [_with_class_count(candidate, shared) for candidate in candidates]
        return run_comparison(subject, known, candidates, stability=stability)


def run_comparison(
    subject: Subject, truth: Truth | None, candidates: Sequence[Candidate], stability: bool = True
) -> Comparison:
    """Return the finished comparison of named candidates."""
    *_, comparison = growing_comparison(subject, truth, candidates, stability)
    return comparison


def growing_comparison(
    subject: Subject, truth: Truth | None, candidates: Sequence[Candidate], stability: bool = True
) -> Iterator[Comparison]:
    """Yield the comparison while it is empty, after each candidate, and with the stabilities.

    The candidates run in turn, each on all threads, so that their times can be compared.
    """
    bench, names = Bench(subject, truth), [candidate.name for candidate in candidates]
    tests_noise = stability and truth is None
    step = 1 / (len(candidates) * (1 + tests_noise))
    entries: list[Entry] = []
    yield Comparison(subject, truth, (), names)
    for index, candidate in enumerate(candidates):
        with stage(index * step, (index + 1) * step):
            entries.append(bench.enter(candidate))
        yield Comparison(subject, truth, tuple(entries), names[index + 1 :])
    if tests_noise:
        for index, candidate in enumerate(candidates):
            with stage(0.5 + index * step, 0.5 + (index + 1) * step):
                entries[index] = bench.with_stability(entries[index], candidate)
        yield Comparison(subject, truth, tuple(entries))


def read_subject(image: Image, n_entries: int) -> Subject:
    """Read an image, or refuse at once if it and the results cannot fit in memory."""
    needed = math.prod(image.data.shape) * image.data.dtype.itemsize
    needed += math.prod(image.label_shape) * _BYTES_PER_ENTRY * (n_entries + 1)
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"This comparison needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free. Compare on a crop or a coarser level, then "
            "segment the whole image with the method that you choose."
        )
    return Subject.of(image)


def _with_class_count(candidate: Candidate, n_classes: int) -> Candidate:
    if not isinstance(candidate.source, Method):
        return candidate
    return replace(candidate, source=with_class_count(candidate.source, n_classes))
