"""Runs one recipe on many files, and resumes where an earlier run stopped."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.chain_job import ChainJob
from napari_fuzzyseg.batch.corrections import measure_other_corrections
from napari_fuzzyseg.batch.executors import Executor, reports_of
from napari_fuzzyseg.batch.file_job import STATUSES, VERSION, FileJob, FileReport
from napari_fuzzyseg.batch.inputs import Input, Reading, find_inputs
from napari_fuzzyseg.batch.listing import absolute, folded, foreign_image_notes, left_out_notes
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.migration import migrate
from napari_fuzzyseg.batch.output_names import choose_stems
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.provenance import provenances
from napari_fuzzyseg.batch.recipe_files import publish_recipe, text_of
from napari_fuzzyseg.batch.recovery import restore_receipts
from napari_fuzzyseg.batch.shared_fit import Fit, fitted
from napari_fuzzyseg.batch.step_folders import check_layout, folders_for, publish_steps
from napari_fuzzyseg.batch.tables import SUMMARY, publish_tables, withdraw_tables
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import read_chain
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.running import notes_by_step
from napari_fuzzyseg.steps.step import Step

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
    recipe: Chain | Step | Sequence[Step] | Recipe | Method | Model | Path,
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
        A method, a fitted model, steps, or a recipe file.
    fit
        Whether to fit on "each" image or "once" for all, even if the recipe has a model.
        By default a model is used as it is, and a method is fitted on each image.
    on_report
        Called as each image ends, also with the number of images.
    """
    out, reading, extras = out.resolve(), reading or Reading(), extras or Extras()
    recipe_file = absolute(recipe) if isinstance(recipe, Path) else None
    given = read_chain(recipe) if isinstance(recipe, Path) else Chain.of(recipe)
    check_options(given, reading, extras)
    inputs = find_inputs(paths, reading, out)
    folders = list(folders_for(given, out).values())
    with ExitStack() as held:
        held.enter_context(Manifest(out).locked())
        check_layout(given, out)
        for folder in set(folders) - {out}:
            held.enter_context(Manifest(folder).locked())
        fit_share = _FIT_SHARE * (fit == "once")
        with progress.stage(0, fit_share):
            chain = fitted(given, fit, inputs, reading)
        notes = notes_by_step({step.name: _fit_notes(step.recipe) for step in chain}) if fit else []
        for folder in folders:
            restore_receipts(Manifest(folder))
        notes += migrate(Manifest(out), inputs, reading)
        stems = choose_stems([item.series for item in inputs], folders, names_in(folders, inputs))
        job = ChainJob.of(chain, reading, out, extras)
        coming = reports_of(job, list(zip(inputs, stems, strict=True)), executor or Executor())
        ended: dict[Input, FileReport] = {}
        has_recipe, has_tables = False, True
        try:
            with progress.stage(fit_share, 1), closing(coming):
                for report in coming:
                    if not has_recipe and any(not own.error for own in report.each_step):
                        notes += publish_recipes(chain, out, recipe_file)
                        has_recipe = True
                    if has_tables and report.replaced:  # a kill must not leave stale ones
                        for folder in dict.fromkeys([out, *folders]):
                            notes += withdraw_tables(Manifest(folder))
                        has_tables = False
                    ended[report.input] = report
                    on_report(report, len(inputs))
            for step_job in job.steps.values():
                notes += measure_other_corrections(step_job, set(stems))
        finally:
            with progress.reporting(lambda _: None):  # Cancel must not cost the tables
                notes += publish_tables(Manifest(out))
        reports = [ended[item] for item in inputs]
        notes += foreign_image_notes(paths)
        if reading.channels:
            notes += left_out_notes(paths, {file for item in inputs for file in item.files})
        return RunReport(reports, [*notes, *_result_notes(job, reports)])


def check_options(chain: Chain, reading: Reading, extras: Extras) -> None:
    methods = [step.recipe.method for step in chain]
    first = methods[0]
    if extras.memberships and not any(method.fuzzy for method in methods):
        raise InputError(f"{first.title} has no memberships. Leave them out, or use Fuzzy c-means.")
    if first.needs_seeds and not reading.seeds:
        raise InputError(
            f"{first.title} needs seeds. Give a folder with the nuclei's labels as seeds "
            "(--seeds), or use a recipe in which an earlier step finds them and is its seeds."
        )
    if reading.seeds and not first.needs_seeds:
        raise InputError(f"{first.title} takes no seeds. Leave them out, or use Cells from nuclei.")


def publish_recipes(chain: Chain, out: Path, given: Path | None) -> list[str]:
    """Write the whole recipe, and into each step's folder what leads to that step."""
    notes = publish_steps(chain, out) if len(chain) > 1 else []
    parts = {folder: chain.leading_to(name) for name, folder in folders_for(chain, out).items()}
    for folder, part in ({out: chain} | parts).items():
        notes += publish_recipe(Manifest(folder), text_of(part, Manifest(folder)), given)
    return notes


def names_in(folders: Collection[Path], inputs: Iterable[Input]) -> set[str]:
    """Return the names in the output folders that are inputs, or that inputs link to."""
    paths = {path for item in inputs for path in item.files}
    paths |= {path.resolve() for path in paths}
    return {folded(path.name) for path in paths if path.parent in folders}


def _fit_notes(recipe: Recipe) -> list[str]:
    notes = list(recipe.model.notes) if recipe.model else []
    if recipe.class_names:
        notes.append("The classes keep their names by number. Check that they fit the new ones.")
    return notes


def _result_notes(job: ChainJob, reports: Sequence[FileReport]) -> list[str]:
    done = [report.each_step for report in reports if not report.error]
    notes = {
        name: [*_class_notes(own.recipe, [each[n] for each in done]), *_mixture_notes(own)]
        for n, (name, own) in enumerate(job.steps.items())
    }
    return notes_by_step(notes)


def _class_notes(recipe: Recipe, done: Collection[FileReport]) -> list[str]:
    notes = []
    counts = {report.count for report in done if report.count and not report.corrected}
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


def _mixture_notes(job: FileJob) -> list[str]:
    """Say if the tables hold results of other recipes or versions, which may not compare."""
    made = {
        stem: (each.recipe, each.version)
        for stem, each in provenances(Manifest(job.out))
        if not each.corrected
    }
    others = [stem for stem in made if made[stem] != (job.recipe_id, VERSION)]
    if len(set(made.values())) < 2:
        return []
    return [
        f"The tables also hold results of another recipe or an earlier version: {len(others):,} "
        f"image(s), such as {others[0]}. {SUMMARY} tells them apart."
    ]
