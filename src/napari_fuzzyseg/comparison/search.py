"""Find best: searches methods, colour spaces and parameters on a few strokes."""

import time
from typing import Any

from napari_fuzzyseg.comparison.candidates import Candidate, name_of
from napari_fuzzyseg.comparison.comparison import Comparison, read_subject, run_comparison
from napari_fuzzyseg.comparison.entries import Bench, cancelling_for_good
from napari_fuzzyseg.comparison.search_space import search_space
from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.suggestions import with_class_count
from napari_fuzzyseg.comparison.truth import Kind, Truth, Zero
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.progress import Progress, reporting, stage

SECONDS = 10
TOP = 4
# Of Dice, about one stroke in twelve. Among thirty settings, one beats the likeliest by chance.
_HEAD_START = 0.08
SEARCH_SHARE = 0.85  # of the progress bar; the rest runs the best few again


def find_best(
    image: Any,
    truth: Any,
    *,
    seconds: float = SECONDS,
    top: int = TOP,
    truth_zero: Zero = "auto",
    truth_kind: Kind = "auto",
    progress: Progress | None = None,
    **facts: Any,
) -> Comparison:
    """Search for about `seconds`, and compare the `top` methods, each at its best, the best first.

    Strokes also guide the methods that take scribbles, which are then cross-validated by stroke.
    To repeat such a result, pass the strokes to `segment` as `scribbles`. The other parameters
    are those of `compare`.
    """
    if top < 1 or not seconds > 0:
        raise InputError(f"top={top} and seconds={seconds} must both be above 0.")
    with reporting(cancelling_for_good(progress)):
        subject = read_subject(Image.of(image, **facts), top)
        known = Truth.of(truth, subject, truth_zero, truth_kind)
        subject = guided_by(known, subject)
        with stage(0, SEARCH_SHARE):
            candidates = best_candidates(subject, known, seconds, top)
        with stage(SEARCH_SHARE, 1):
            return run_comparison(subject, known, candidates)


def guided_by(truth: Truth, subject: Subject) -> Subject:
    """Return the image with the truth as its scribbles, if the truth is strokes."""
    return Subject.of(subject.image.replace(scribbles=truth.labels)) if truth.strokes else subject


def best_candidates(
    subject: Subject, truth: Truth, seconds: float, top: int = TOP
) -> list[Candidate]:
    """Return the best setting of each of the best methods. A tie goes to the likelier setting."""
    scores, notes = _scores(subject, truth, seconds)
    if truth.strokes:
        scores[next(iter(scores))] += _HEAD_START
    best: dict[type[Method], Method] = {}
    for method in sorted(scores, key=scores.__getitem__, reverse=True):
        best.setdefault(type(method), method)
    return [Candidate(_name(method), method, notes=notes) for method in list(best.values())[:top]]


def _scores(
    subject: Subject, truth: Truth, seconds: float
) -> tuple[dict[Method, float], tuple[str, ...]]:
    methods, start = search_space(subject, truth), time.monotonic()
    scores: dict[Method, float] = {}
    for index, method in enumerate(methods):
        spent = (time.monotonic() - start) / seconds
        if scores and spent >= 1:
            return scores, (f"Time ran out after {index} of {len(methods)} settings.",)
        done = min(1, max(spent, index / len(methods)))
        with stage(done, min(1, done + 1 / len(methods))):
            entry = Bench(subject, truth).enter(Candidate("", method))
        if entry.scores:
            scores[method] = entry.scores["object_f1" if truth.objects else "dice"]
    if not scores:
        raise InputError(f"No method could be scored. {entry.error}")
    return scores, ()


def _name(method: Method) -> str:
    plain = with_class_count(type(method)(), getattr(method, "n_classes", 2))
    return name_of(method, [plain])
