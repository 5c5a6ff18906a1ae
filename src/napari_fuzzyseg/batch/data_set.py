"""Compares methods on files, and writes the ranking and the report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.companions import companions, read_companion
from napari_fuzzyseg.batch.inputs import (
    Input,
    Reading,
    find_inputs,
)
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.comparison.columns import COLUMNS
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.plan import ComparisonPlan
from napari_fuzzyseg.comparison.ranking import Ranking
from napari_fuzzyseg.comparison.report import Section, html_report
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.io.outlines.painting import OutlineKind
from napari_fuzzyseg.io.recipes import recipe_text

REPORT = "report.html"
BEST_RECIPE = "best_recipe.json"
_MOST_PICTURED = 20
_PICTURE_SIZE = 384


@dataclass(frozen=True)
class DataSetReport:
    """The ranking, and what a reader of it should know."""

    ranking: Ranking
    notes: Sequence[str]
    n_left_out: int


def compare_files(
    paths: Sequence[Path],
    out: Path,
    plan: ComparisonPlan,
    *,
    truth: Path | None = None,
    truth_nuclei: bool = False,
    reading: Reading | None = None,
    on_failure: Callable[[str, str], object] = lambda name, reason: None,
) -> DataSetReport:
    """Rank methods on files and folders, holding one image at a time.

    `truth` is a folder or a file. Methods that are suggested for the first image serve for all.
    `truth_nuclei` takes the nuclei of the cells in a GeoJSON truth.
    """
    out, reading = out.resolve(), reading or Reading()
    inputs = find_inputs(paths, reading, out)
    truths = companions([item.series for item in inputs], truth) if truth else {}
    inputs = [item for item in inputs if not truth or item.series in truths]
    builder, manifest = _ReportBuilder(inputs, on_failure), Manifest(out)
    kind: OutlineKind = "nuclei" if truth_nuclei else plan.truth_kind
    with manifest.locked():
        for index, item in enumerate(inputs):
            try:
                image, known = item.open(reading), None
                if truths:
                    known = read_companion(truths[item.series], item.series, "truth", image, kind)
                    image = image.replace(notes=(*image.notes, *known.notes))
                with progress.stage(index / len(inputs), (index + 1) / len(inputs)):
                    comparison = plan.run(image, known)
            except InputError as error:
                builder.leave_out(item.name, error)
                continue
            if not plan.candidates:
                plan = replace(plan, candidates=[entry.candidate for entry in comparison.entries])
            builder.add(item.name, comparison)
        ranking = builder.ranking()
        notes = builder.notes(ranking)
        texts = {
            REPORT: html_report(
                builder.sections, ranking.titled_table, [*notes, *builder.left_out]
            ),
            "ranking.csv": to_csv(ranking.table),
            "scores.csv": to_csv(ranking.scores),
        }
        if truth:
            texts["per_class.csv"] = to_csv(_stacked(builder.per_class))
            texts[BEST_RECIPE] = recipe_text(builder.usual_recipe(ranking.table["method"].iloc[0]))
        writers = {name: _writer_of(text) for name, text in texts.items()}
        moved = manifest.publish(f".{REPORT}", "", writers)
    return DataSetReport(ranking, [*notes, *moved], len(builder.left_out))


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the tables of several images, under a first column of their names."""
    return pd.concat(tables, names=["image"]).reset_index("image").reset_index(drop=True)


def _writer_of(text: str) -> Callable[[Path], object]:
    return lambda path: path.write_bytes(text.encode())


class _ReportBuilder:
    """The little that is kept of each comparison."""

    def __init__(self, inputs: Sequence[Input], on_failure: Callable[[str, str], object]) -> None:
        places = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_PICTURED))
        self._pictured = {inputs[round(place)].name for place in places}
        self._on_failure = on_failure
        self._truths: Counter[str] = Counter()
        self._recipes: dict[str, Counter[Recipe]] = defaultdict(Counter)
        self._scores: dict[str, pd.DataFrame] = {}
        self._titles: dict[str, str] = {}
        self._noted: dict[str, list[str]] = defaultdict(list)
        self.per_class: dict[str, pd.DataFrame] = {}
        self.sections: list[Section] = []
        self.left_out: list[str] = []

    def add(self, name: str, comparison: Comparison) -> None:
        self._scores[name] = comparison.table
        self._titles |= comparison.titles
        self.per_class[name] = comparison.per_class
        for note in (*comparison.loaded.image.notes, *comparison.alignment_notes):
            self._noted[note].append(name)
        if name in self._pictured:
            self.sections.append(comparison.report_section(name, _PICTURE_SIZE))
        if truth := comparison.truth:
            self._truths[
                "objects" if truth.objects else "strokes" if truth.strokes else "classes"
            ] += 1
        for entry in comparison.entries:
            if recipe := entry.candidate.recipe:
                self._recipes[entry.name][recipe] += 1

    def leave_out(self, name: str, error: InputError) -> None:
        self.left_out.append(f"{name} was left out. {error}")
        self._on_failure(name, str(error))

    def usual_recipe(self, name: str) -> Recipe:
        """Return a candidate's recipe with the number of classes that it was given most often."""
        return self._recipes[name].most_common(1)[0][0]

    def ranking(self) -> Ranking:
        if not self._scores:
            raise InputError("No image could be compared.")
        return Ranking(_stacked(self._scores), self._titles)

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
                f"{self._titles[str(name)]} failed on {len(failed):,} image(s), "
                f"first on {first['image']}: {first['error']}"
            )
        for note, names in self._noted.items():
            others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            notes.append(f"{names[0]}{others}: {note}")
        return notes
