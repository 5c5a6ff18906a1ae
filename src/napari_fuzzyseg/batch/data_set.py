"""Compares methods on files, and writes the ranking and the report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.inputs import (
    Input,
    Reading,
    companions,
    find_inputs,
    read_companion,
    without_companions,
)
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.comparison.columns import COLUMNS
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.ranking import Contender, Example, Ranking, rank
from napari_fuzzyseg.comparison.report import Section, html_report, section_of
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.io.recipes import recipe_text
from napari_fuzzyseg.methods.base import Method, Model

REPORT = "report.html"
BEST_RECIPE = "best_recipe.json"
_MOST_PICTURED = 20
_PICTURE_SIZE = 384


@dataclass(frozen=True)
class Findings:
    """The ranking, and what a reader of it should know."""

    ranking: Ranking
    notes: Sequence[str]
    n_left_out: int


def compare_files(
    paths: Sequence[Path],
    out: Path,
    contenders: Mapping[str, Contender] | None = None,
    *,
    truth: Path | None = None,
    reading: Reading | None = None,
    on_failure: Callable[[str, str], object] = lambda name, reason: None,
    **options: Any,
) -> Findings:
    """Rank methods on files and folders. `truth` is a folder or a file; `options` go to `rank`."""
    out, reading = out.resolve(), reading or Reading()
    inputs = find_inputs(paths, reading, out)
    truths = companions([item.path for item in inputs], truth) if truth else {}
    images = set(without_companions([item.path for item in inputs], truths))
    inputs = [item for item in inputs if item.path in images]
    digest, manifest = _Digest(inputs, on_failure), Manifest(out)
    with manifest.locked():
        ranking = rank(
            _examples(inputs, reading, truths, digest.leave_out),
            contenders,
            on_comparison=digest.add,
            on_error=lambda example, error: digest.leave_out(example.name, error),
            **options,
        )
        notes = digest.notes(ranking)
        texts = {
            REPORT: html_report(digest.sections, ranking.table, [*notes, *digest.left_out]),
            "ranking.csv": to_csv(ranking.table),
            "scores.csv": to_csv(ranking.scores),
        }
        best = ranking.table["method"].iloc[0]
        if truth and (recipe := digest.recipe_of(best, (contenders or {}).get(best))):
            texts[BEST_RECIPE] = recipe_text(Recipe.of(recipe))
        writers = {name: _writer_of(text) for name, text in texts.items()}
        moved = manifest.publish(f".{REPORT}", "", writers)
    return Findings(ranking, [*notes, *moved], len(digest.left_out))


def _writer_of(text: str) -> Callable[[Path], object]:
    return lambda path: path.write_bytes(text.encode())


def _examples(
    inputs: Sequence[Input],
    reading: Reading,
    truths: Mapping[Path, Sequence[Path]],
    leave_out: Callable[[str, InputError], None],
) -> Iterator[Example]:
    for index, item in enumerate(inputs):
        try:
            image = item.open(reading)
            truth = (
                align(read_companion(truths[item.path], "truth"), image, "truth")
                if truths
                else None
            )
        except InputError as error:
            leave_out(item.name, error)
            continue
        with progress.stage(index / len(inputs), (index + 1) / len(inputs)):
            yield Example(image, truth and truth.data, name=item.name)


class _Digest:
    """The little that is kept of each comparison."""

    def __init__(self, inputs: Sequence[Input], on_failure: Callable[[str, str], object]) -> None:
        places = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_PICTURED))
        self._pictured = {inputs[round(place)].name for place in places}
        self._on_failure = on_failure
        self._truths: Counter[str] = Counter()
        self._methods: dict[str, Counter[Method]] = defaultdict(Counter)
        self.sections: list[Section] = []
        self.left_out: list[str] = []

    def add(self, example: Example, comparison: Comparison) -> None:
        if example.name in self._pictured:
            self.sections.append(section_of(comparison, example.name, _PICTURE_SIZE))
        if truth := comparison.truth:
            self._truths[
                "objects" if truth.objects else "strokes" if truth.strokes else "classes"
            ] += 1
        for entry in comparison.entries:
            if entry.method:
                self._methods[entry.name][entry.method] += 1

    def leave_out(self, name: str, error: InputError) -> None:
        self.left_out.append(f"{name} was left out. {error}")
        self._on_failure(name, str(error))

    def recipe_of(self, name: str, given: Contender | None) -> Method | Model | None:
        """Return a contender with the number of classes that it was given most often."""
        if isinstance(given, Model):
            return given
        return next((method for method, _ in self._methods[name].most_common(1)), None)

    def notes(self, ranking: Ranking) -> list[str]:
        scores = ranking.scores
        means = f"Means over {scores['image'].nunique():,} image(s)"
        if self._truths:
            kinds = ", ".join(f"{kind} in {count:,}" for kind, count in self._truths.most_common())
            title = COLUMNS[ranking.ranked_by].title
            notes = [f"{means}, ranked by {title}. The truth was read as {kinds}."]
        else:
            notes = [f"{means}. There is no truth, so the order is a hint and not accuracy."]
        for name, failed in scores[scores["error"] != ""].groupby("method", sort=False):
            first = failed.iloc[0]
            notes.append(
                f"{name} failed on {len(failed):,} image(s), first on {first['image']}: "
                + first["error"]
            )
        return notes
