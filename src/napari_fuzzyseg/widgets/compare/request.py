"""What the user asked to compare, noted on the GUI thread and computed in the worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_fuzzyseg.comparison.candidates import Candidate, candidates_of
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.plan import ComparisonPlan
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.origins import Origin


@dataclass(frozen=True, eq=False)
class ComparisonRequest:
    """The layers to read, and a plan that takes `methods` and `layers` as its candidates."""

    source: Selection
    truth: Overlay | None
    plan: ComparisonPlan
    methods: Sequence[Method] = ()
    layers: Sequence[tuple[Overlay, Origin | None]] = ()

    def run(self) -> Iterator[Comparison]:
        """Yield the comparison as it grows, with its table ready for the GUI thread."""
        plan = self.plan
        if not plan.search:
            chosen = [*self.methods, *(_candidate(*layer) for layer in self.layers)]
            plan = replace(plan, candidates=candidates_of(chosen))
        for comparison in plan.steps(self.source.image(), self.truth and self.truth.image()):
            _ = comparison.table, comparison.per_class, comparison.has_vote and comparison.vote
            _ = comparison.background
            yield comparison


def _candidate(overlay: Overlay, origin: Origin | None) -> Candidate:
    if origin is None:
        return Candidate(overlay.name, labels=overlay.image())
    labels, made = overlay.aligned().data, origin.result
    result = None
    if labels.shape == made.labels.shape:  # perhaps corrected by hand since
        result = replace(made, labels=np.asarray(labels))
    scribbles = 0 if origin.scribbles is None else origin.scribbles
    return Candidate(overlay.name, Recipe(made.method), labels, result, scribbles)
