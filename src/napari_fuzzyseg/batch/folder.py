"""Runs one recipe on many files, and resumes where an earlier run stopped."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.corrections import measure_other_corrections
from napari_fuzzyseg.batch.executors import Executor, reports_of
from napari_fuzzyseg.batch.file_job import STATUSES, VERSION, FileJob, FileReport
from napari_fuzzyseg.batch.inputs import Input, Reading, find_inputs
from napari_fuzzyseg.batch.listing import absolute, folded, foreign_image_notes
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.migration import migrate
from napari_fuzzyseg.batch.output_names import choose_stems
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.provenance import provenances
from napari_fuzzyseg.batch.recipe_files import publish_recipe, recipe_id, text_of
from napari_fuzzyseg.batch.recovery import restore_receipts
from napari_fuzzyseg.batch.shared_fit import fit_inputs
from napari_fuzzyseg.batch.tables import SUMMARY, publish_tables, withdraw_tables
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import read_recipe
from napari_fuzzyseg.methods.base import Method, Model

Fit = Literal["each", "once"]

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
        counts = Counter(report.status for report in self.reports)
        return ", ".join(f"{counts[each]:,} {each}" for each in STATUSES if counts[each]) + "."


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
            recipe = fitted(recipe, fit, inputs, reading)
        notes = list(recipe.model.notes) if fit and recipe.model else []
        restore_receipts(manifest)
        notes += migrate(manifest, inputs, reading)
        stems = choose_stems([item.series for item in inputs], out, names_in(out, inputs))
        text = text_of(recipe, manifest)
        job = FileJob(recipe, recipe_id(text), reading, out, extras)
        coming = reports_of(job, list(zip(inputs, stems, strict=True)), executor or Executor())
        ended: dict[Input, FileReport] = {}
        has_recipe, has_tables = False, True
        try:
            with progress.stage(fit_share, 1), closing(coming):
                for report in coming:
                    if not (has_recipe or report.error):
                        notes += publish_recipe(manifest, text, recipe_file)
                        has_recipe = True
                    if has_tables and report.replaced:  # a kill must not leave stale ones
                        notes += withdraw_tables(manifest)
                        has_tables = False
                    ended[report.input] = report
                    on_report(report, len(inputs))
            notes += measure_other_corrections(job, set(stems))
        finally:
            with progress.reporting(lambda _: None):  # Cancel must not cost the tables
                notes += publish_tables(manifest)
        reports = [ended[item] for item in inputs]
        done = [report for report in reports if not report.error]
        notes += [*foreign_image_notes(paths), *_class_notes(recipe, done)]
        return RunReport(reports, [*notes, *_mixture_notes(manifest, job)])


def fitted(recipe: Recipe, fit: Fit | None, inputs: Sequence[Input], reading: Reading) -> Recipe:
    """Return a recipe with a model for all the images, with none, or as it is."""
    if fit is None:
        return recipe
    if recipe.model and recipe.model.from_examples:
        raise InputError(
            "This recipe has learned from examples, and a new fit would forget them. "
            "Leave the fit as in the recipe."
        )
    model = fit_inputs(inputs, reading, recipe.method) if fit == "once" else None
    return Recipe(recipe.method, model)


def names_in(out: Path, inputs: Iterable[Input]) -> set[str]:
    """Return the names in the output folder that are inputs, or that inputs link to."""
    paths = {path for item in inputs for path in item.files}
    paths |= {path.resolve() for path in paths}
    return {folded(path.name) for path in paths if path.parent == out}


def _class_notes(recipe: Recipe, done: Collection[FileReport]) -> list[str]:
    notes = []
    counts = {report.count for report in done if not report.corrected}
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
    return notes


def _mixture_notes(manifest: Manifest, job: FileJob) -> list[str]:
    """Say if the tables hold results of other recipes or versions, which may not compare."""
    made = {
        stem: (each.recipe, each.version)
        for stem, each in provenances(manifest)
        if not each.corrected
    }
    others = [stem for stem in made if made[stem] != (job.recipe_id, VERSION)]
    if len(set(made.values())) < 2:
        return []
    return [
        f"The tables also hold results of another recipe or an earlier version: {len(others):,} "
        f"image(s), such as {others[0]}. {SUMMARY} tells them apart."
    ]
