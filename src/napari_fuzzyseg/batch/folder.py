"""Runs one recipe on many files, and resumes where an earlier run stopped."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.executors import Executor, reports_of
from napari_fuzzyseg.batch.file_job import FileJob, FileReport
from napari_fuzzyseg.batch.inputs import (
    Input,
    Reading,
    absolute,
    find_inputs,
    folded,
    foreign_image_notes,
)
from napari_fuzzyseg.batch.manifest import Manifest, key_of
from napari_fuzzyseg.batch.output_names import choose_stems
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.shared_fit import fit_inputs
from napari_fuzzyseg.batch.tables import join_rows
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import read_recipe, recipe_text
from napari_fuzzyseg.methods.base import Method, Model

Fit = Literal["each", "once"]

TABLE = "measurements.csv"
RECIPE = "recipe.json"
_FIT_SHARE = 0.25  # of the progress bar


@dataclass(frozen=True)
class RunReport:
    """The reports in the order of the inputs, and notes on the run as a whole."""

    reports: Sequence[FileReport]
    notes: Sequence[str]

    @property
    def failures(self) -> list[FileReport]:
        return [report for report in self.reports if report.error]

    @property
    def has_results(self) -> bool:
        return len(self.failures) < len(self.reports)

    @property
    def headline(self) -> str:
        n_failed, n_old = len(self.failures), sum(report.was_done for report in self.reports)
        counts = {
            "segmented": len(self.reports) - n_old - n_failed,
            "already done": n_old,
            "failed": n_failed,
        }
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) + "."


def run_folder(
    paths: Sequence[Path],
    recipe: Recipe | Method | Model | Path,
    out: Path,
    *,
    fit: Fit | None = None,
    reading: Reading | None = None,
    extras: Extras | None = None,
    executor: Executor | None = None,
    on_report: Callable[[FileReport, int], object] = lambda report, total: None,
) -> RunReport:
    """Segment files and folders into `out`. An image that fails does not stop the others.

    Parameters
    ----------
    recipe
        A method, a fitted model, or a recipe file.
    fit
        Whether to fit on "each" image or "once" for all, even if the recipe has a model.
        By default a model is used as it is, and a method is fitted on each image.
    on_report
        Called as each image ends, also with the number of images.
    """
    out, reading, extras = out.resolve(), reading or Reading(), extras or Extras()
    recipe_file = absolute(recipe) if isinstance(recipe, Path) else None
    recipe = read_recipe(recipe) if isinstance(recipe, Path) else Recipe.of(recipe)
    if extras.memberships and not recipe.method.fuzzy:
        raise InputError(f"{recipe.method.title} has no memberships. Leave them out, or use FCM.")
    inputs = find_inputs(paths, reading, out)
    manifest = Manifest(out)
    with manifest.locked():
        fit_share = _FIT_SHARE * (fit == "once")
        with progress.stage(0, fit_share):
            if fit:
                model = fit_inputs(inputs, reading, recipe.method) if fit == "once" else None
                recipe = Recipe(recipe.method, model)
        notes = list(recipe.model.notes) if fit and recipe.model else []
        stems = choose_stems([item.series for item in inputs], out, _names_in(out, inputs))
        tasks = list(zip(inputs, stems, strict=True))
        coming = reports_of(FileJob(recipe, reading, out, extras), tasks, executor or Executor())
        ended: dict[Input, FileReport] = {}
        has_begun = False
        with progress.stage(fit_share, 1), closing(coming):
            for report in coming:
                if not (has_begun or report.error):
                    # Until it is whole again, no table stands beside labels that may be newer.
                    notes += manifest.withdraw(_record_of(TABLE))
                    notes += _publish_recipe(manifest, recipe, recipe_file)
                    has_begun = True
                ended[report.input] = report
                on_report(report, len(inputs))
        reports = [ended[item] for item in inputs]
        if done := [report for report in reports if not report.error]:
            notes += _publish_table(manifest, done)
        return RunReport(
            reports, [*notes, *foreign_image_notes(paths), *_warnings(manifest, recipe, done)]
        )


def _names_in(out: Path, inputs: Iterable[Input]) -> set[str]:
    """Return the names in the output folder that are inputs, or that inputs link to."""
    paths = {path for item in inputs for path in item.files}
    paths |= {path.resolve() for path in paths}
    return {folded(path.name) for path in paths if path.parent == out}


def _record_of(file: str) -> str:
    """Return the record's name for a file about the whole run. No stem starts with a dot."""
    return f".{file}"


def _publish_recipe(manifest: Manifest, recipe: Recipe, source: Path | None) -> list[str]:
    name, text = RECIPE, recipe_text(recipe)
    if source == manifest.folder / RECIPE:  # it is an input, and stays as it is
        if read_recipe(source) == recipe:
            return []
        name = "recipe_used.json"
    if manifest.done(_record_of(name), key_of(text)):
        return []
    writers = {name: lambda path: path.write_bytes(text.encode())}
    return manifest.publish(_record_of(name), key_of(text), writers)


def _publish_table(manifest: Manifest, done: Sequence[FileReport]) -> list[str]:
    cells = [(report.input.name, report.unit) for report in done]
    images = pd.DataFrame(cells, [report.stem for report in done], ["file", "unit"])
    return manifest.publish(_record_of(TABLE), "", {TABLE: partial(join_rows, manifest, images)})


def _warnings(manifest: Manifest, recipe: Recipe, done: Collection[FileReport]) -> list[str]:
    notes = []
    counts = {report.count for report in done}
    if not (recipe.model or recipe.method.finds_objects) and len(counts) > 1:
        notes.append(
            f"The images have {min(counts)} to {max(counts)} classes, so one number is not one "
            "class throughout. For that, fit once for all."
        )
    if recipe.model and not recipe.method.finds_objects and 1 in counts - {recipe.model.n_classes}:
        flat = [report.input.name for report in done if report.count == 1]
        notes.append(
            f"{len(flat):,} image(s) such as {flat[0]} fell wholly into one class. Check that they "
            "have the intensity scale that the model was fitted on."
        )
    stems = {report.stem for report in done}
    others = [name for name in manifest.names() if name not in stems and not name.startswith(".")]
    if done and others:
        notes.append(
            f"The folder also holds earlier results of {len(others):,} image(s), such as "
            f"{others[0]}, which {TABLE} and {RECIPE} do not cover."
        )
    return notes
