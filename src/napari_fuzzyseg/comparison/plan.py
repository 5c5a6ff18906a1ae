"""The one way in which Python, the widget and the command set up and run a comparison."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from napari_fuzzyseg.comparison.candidates import Candidate, candidates_of
from napari_fuzzyseg.comparison.class_count import shared_class_count
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.entries import Entry, Evaluator
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.search import SearchBudget
from napari_fuzzyseg.comparison.truth import Truth, TruthKind, TruthZero
from napari_fuzzyseg.engine.memory import free_bytes
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.suggestions import suggested_methods
from napari_fuzzyseg.progress import stage

_BYTES_PER_ENTRY = 24  # a pixel's labels, uncertainty and four memberships
_SEARCH_SHARE = 0.85  # of the progress bar; the rest runs the best few again


@dataclass(frozen=True, eq=False)
class ComparisonPlan:
    """The options of `compare`. Without candidates, they are searched for or else suggested."""

    candidates: Sequence[Candidate] = ()
    n_classes: int | Literal["auto"] | None = None
    truth_zero: TruthZero = "auto"
    truth_kind: TruthKind = "auto"
    stability: bool = True
    surface_tolerance: float | None = None
    search: SearchBudget | None = None

    def run(self, image: Image, truth: Any = None) -> Comparison:
        """Return the finished comparison."""
        *_, comparison = self.steps(image, truth)
        return comparison

    def steps(self, image: Image, truth: Any = None) -> Iterator[Comparison]:
        """Yield the comparison while it is empty, after each candidate, and with the stabilities.

        The candidates run in turn, each on all threads, so that their times can be compared.
        """
        self._check_memory(image)
        loaded, known = LoadedImage.of(image), None
        if truth is not None or self.search:
            known = Truth.of(
                truth, loaded, self.truth_zero, self.truth_kind, self.surface_tolerance
            )
        share = _SEARCH_SHARE if self.search else 0
        candidates: Sequence[Candidate]
        with stage(0, share):
            if self.search and known:
                if known.strokes:
                    loaded = LoadedImage.of(loaded.image.replace(scribbles=known.labels))
                candidates = self.search.best_candidates(loaded, known)
            else:
                candidates = self._with_class_count(loaded, known)
        with stage(share, 1):
            yield from self._evaluated(candidates, loaded, known)

    def _with_class_count(self, loaded: LoadedImage, truth: Truth | None) -> Sequence[Candidate]:
        candidates, count = self.candidates, self.n_classes
        if not candidates:
            objects, strokes = (truth.objects, truth.strokes) if truth else (False, False)
            candidates = candidates_of(
                suggested_methods(loaded.image, objects=objects, strokes=strokes)
            )
            count = "auto" if count is None else count
        if count is None:
            return candidates
        shared = shared_class_count(loaded, truth) if count == "auto" else count
        return [candidate.with_class_count(shared) for candidate in candidates]

    def _evaluated(
        self, candidates: Sequence[Candidate], loaded: LoadedImage, truth: Truth | None
    ) -> Iterator[Comparison]:
        evaluator, names = Evaluator(loaded, truth), [candidate.name for candidate in candidates]
        tests_noise = self.stability and truth is None
        step = 1 / (len(candidates) * (1 + tests_noise))
        entries: list[Entry] = []
        yield Comparison(loaded, truth, (), names)
        for index, candidate in enumerate(candidates):
            with stage(index * step, (index + 1) * step):
                entries.append(evaluator.evaluate(candidate))
            yield Comparison(loaded, truth, tuple(entries), names[index + 1 :])
        if tests_noise:
            for index, entry in enumerate(entries):
                with stage(0.5 + index * step, 0.5 + (index + 1) * step):
                    entries[index] = evaluator.with_stability(entry)
            yield Comparison(loaded, truth, tuple(entries))

    def _check_memory(self, image: Image) -> None:
        count = self.search.top if self.search else len(self.candidates or suggested_methods(image))
        needed = math.prod(image.data.shape) * image.data.dtype.itemsize
        needed += math.prod(image.label_shape) * _BYTES_PER_ENTRY * (count + 1)
        if needed > (available := free_bytes()):
            raise InputError(
                f"This comparison needs about {needed / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:,.1f} GB is free. Compare on a crop or a coarser level, then "
                "segment the whole image with the method that you choose."
            )
