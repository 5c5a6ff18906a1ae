"""What the user asked to compare, noted on the GUI thread and computed in the worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.comparison.candidates import Candidate, candidates_of
from napari_fuzzyseg.comparison.comparison import Comparison, growing_comparison, read_subject
from napari_fuzzyseg.comparison.search import SEARCH_SHARE, TOP, best_candidates, guided_by
from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.suggestions import ClassCount, shared_class_count, with_class_count
from napari_fuzzyseg.comparison.truth import Kind, Truth, Zero
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.widgets.kept import Origin
from napari_fuzzyseg.widgets.overlay import Overlay
from napari_fuzzyseg.widgets.selection import Selection


@dataclass(frozen=True, eq=False)
class Job:
    """`n_classes` is None where the methods keep their own. `search_seconds` means Find best."""

    source: Selection
    truth: Overlay | None
    zero: Zero
    kind: Kind
    methods: Sequence[Method] = ()
    n_classes: ClassCount | None = None
    layers: Sequence[tuple[Overlay, Origin | None]] = ()
    search_seconds: float | None = None

    def run(self) -> Iterator[Comparison]:
        """Yield the comparison as it grows, with its table ready for the GUI thread."""
        n_entries = TOP if self.search_seconds else len(self.methods) + len(self.layers)
        subject, truth = read_subject(self.source.image(), n_entries), None
        if self.truth is not None:
            truth = Truth.of(self.truth.array(), subject, self.zero, self.kind)
        share = SEARCH_SHARE if self.search_seconds else 0
        with progress.stage(0, share):
            if self.search_seconds and truth:
                subject = guided_by(truth, subject)
                candidates = best_candidates(subject, truth, self.search_seconds)
            else:
                candidates = self._chosen_candidates(subject, truth)
        with progress.stage(share, 1):
            for comparison in growing_comparison(subject, truth, candidates):
                _ = comparison.table, comparison.has_vote and comparison.vote
                yield comparison

    def _chosen_candidates(self, subject: Subject, truth: Truth | None) -> list[Candidate]:
        methods, count = self.methods, self.n_classes
        if count is not None:
            shared = shared_class_count(subject, truth) if count == "auto" else count
            methods = [with_class_count(method, shared) for method in methods]
        return candidates_of([*methods, *(_candidate(*layer) for layer in self.layers)])


def _candidate(overlay: Overlay, origin: Origin | None) -> Candidate:
    labels = overlay.array()
    if origin is None:
        return Candidate(overlay.name, labels)
    guide = 0 if origin.scribbles is None else origin.scribbles
    source = origin.result
    if labels.shape == source.labels.shape:  # perhaps corrected by hand since
        return Candidate(overlay.name, replace(source, labels=np.asarray(labels)), guide)
    return Candidate(overlay.name, labels, guide, source.method)
