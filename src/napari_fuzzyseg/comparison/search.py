"""Find best: a grid search over methods, colour spaces and parameters, within a time limit."""

import time
from dataclasses import dataclass, replace

from napari_fuzzyseg.comparison.candidates import Candidate
from napari_fuzzyseg.comparison.class_count import shared_class_count
from napari_fuzzyseg.comparison.entries import Evaluator
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.suggestions import search_space
from napari_fuzzyseg.progress import stage


@dataclass(frozen=True)
class SearchBudget:
    """For how long to search, and how many methods to keep."""

    seconds: float = 10
    top: int = 4

    def __post_init__(self) -> None:
        if self.top < 1 or not self.seconds > 0:
            raise InputError(f"top={self.top} and seconds={self.seconds} must both be above 0.")

    def best_candidates(self, loaded: LoadedImage, truth: Truth) -> list[Candidate]:
        """Return the best setting of each of the best methods. A tie goes to the likelier one."""
        scores, notes = self._scores(loaded, truth)
        best: dict[type[Method], Candidate] = {}
        for method in sorted(scores, key=scores.__getitem__, reverse=True):
            plain = type(method)().with_class_count(method.class_count or 2)
            candidate = replace(Candidate.among(method, [plain]), notes=notes)
            best.setdefault(type(method), candidate)
        return list(best.values())[: self.top]

    def _scores(
        self, loaded: LoadedImage, truth: Truth
    ) -> tuple[dict[Method, float], tuple[str, ...]]:
        n_classes = shared_class_count(loaded, truth)
        methods = search_space(loaded.image, n_classes, objects=truth.objects)
        scores: dict[Method, float] = {}
        start = time.monotonic()
        for index, method in enumerate(methods):
            spent = (time.monotonic() - start) / self.seconds
            if scores and spent >= 1:
                return scores, (f"Time ran out after {index} of {len(methods)} settings.",)
            done = min(1, max(spent, index / len(methods)))
            with stage(done, min(1, done + 1 / len(methods))):
                entry = Evaluator(loaded, truth).evaluate(Candidate.of(method))
            if entry.scores:
                scores[method] = entry.scores["object_f1" if truth.objects else "dice"]
        if not scores:
            raise InputError(f"No method could be scored. {entry.error}")
        return scores, ()
