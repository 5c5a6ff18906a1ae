"""Runs one recipe on many files, and resumes where an earlier run stopped."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.executors import Workers, outcomes_of
from napari_fuzzyseg.batch.file_job import Job, Outcome
from napari_fuzzyseg.batch.inputs import (
    Input,
    Reading,
    absolute,
    find_inputs,
    folded,
    foreign_image_notes,
)
from napari_fuzzyseg.batch.manifest import Ledger, key_of
from napari_fuzzyseg.batch.output_names import choose_stems
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.tables import join_rows
from napari_fuzzyseg.engine.pipeline import check_method
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import load_recipe, recipe_text
from napari_fuzzyseg.methods.base import Method, Model

Fit = Literal["each", "once"]

TABLE = "measurements.csv"
RECIPE = "recipe.json"
_FIT_SHARE = 0.25  # of the progress bar


@dataclass(frozen=True)
class Summary:
    """The outcomes in the order of the inputs, and notes on the run as a whole."""

    outcomes: Sequence[Outcome]
    notes: Sequence[str]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error]

    @property
    def has_results(self) -> bool:
        return len(self.failures) < len(self.outcomes)

    @property
    def headline(self) -> str:
        n_failed, n_old = len(self.failures), sum(outcome.was_done for outcome in self.outcomes)
        counts = {
            "segmented": len(self.outcomes) - n_old - n_failed,
            "already done": n_old,
            "failed": n_failed,
        }
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) + "."


def run_folder(
    paths: Sequence[Path],
    recipe: Method | Model | Path,
    out: Path,
    *,
    fit: Fit | None = None,
    reading: Reading | None = None,
    extras: Extras | None = None,
    workers: Workers | None = None,
    on_outcome: Callable[[Outcome, int], object] = lambda outcome, total: None,
) -> Summary:
    """Segment files and folders into `out`. An image that fails does not stop the others.

    Parameters
    ----------
    recipe
        A method, a fitted model, or a recipe file.
    fit
        Whether to fit on "each" image or "once" for all, even if the recipe has a model.
        By default a model is used as it is, and a method is fitted on each image.
    on_outcome
        Called as each image ends, also with the number of images.
    """
    out, reading, extras = out.resolve(), reading or Reading(), extras or Extras()
    recipe_file = absolute(recipe) if isinstance(recipe, Path) else None
    recipe = load_recipe(recipe) if isinstance(recipe, Path) else recipe
    method = _checked_method(recipe, extras)
    inputs = find_inputs(paths, reading, out)
    ledger = Ledger(out)
    with ledger.locked():
        fit_share = _FIT_SHARE * (fit == "once")
        with progress.stage(0, fit_share):
            recipe = (
                _fitted(inputs, reading, method) if fit == "once" else method if fit else recipe
            )
        notes = list(recipe.notes) if fit == "once" and isinstance(recipe, Model) else []
        stems = choose_stems([item.path for item in inputs], out, _names_in(out, inputs))
        tasks = list(zip(inputs, stems, strict=True))
        coming = outcomes_of(Job(recipe, reading, out, extras), tasks, workers or Workers())
        ended: dict[Path, Outcome] = {}
        has_begun = False
        with progress.stage(fit_share, 1), closing(coming):
            for outcome in coming:
                if not (has_begun or outcome.error):
                    # Until it is whole again, no table stands beside labels that may be newer.
                    notes += ledger.withdraw(_receipt_of(TABLE))
                    notes += _publish_recipe(ledger, recipe, recipe_file)
                    has_begun = True
                ended[outcome.input.path] = outcome
                on_outcome(outcome, len(inputs))
        outcomes = [ended[item.path] for item in inputs]
        if done := [outcome for outcome in outcomes if not outcome.error]:
            notes += _publish_table(ledger, done)
        return Summary(
            outcomes, [*notes, *foreign_image_notes(paths), *_warnings(ledger, recipe, done)]
        )


def _checked_method(recipe: Method | Model, extras: Extras) -> Method:
    check_method(recipe, Method, Model)
    method = recipe.method if isinstance(recipe, Model) else recipe
    if extras.memberships and not method.fuzzy:
        raise InputError(f"{method.title} has no memberships. Leave them out, or use FCM.")
    return method


def _fitted(inputs: Sequence[Input], reading: Reading, method: Method) -> Model:
    from napari_fuzzyseg.batch.shared_fit import fit_inputs  # brings dask

    return fit_inputs(inputs, reading, method)


def _names_in(out: Path, inputs: Iterable[Input]) -> set[str]:
    """Return the names in the output folder that are inputs, or that inputs link to."""
    paths = {path for item in inputs for path in (item.path, *item.masks)}
    paths |= {path.resolve() for path in paths}
    return {folded(path.name) for path in paths if path.parent == out}


def _receipt_of(file: str) -> str:
    """Return the receipt's name for a file about the whole run. No stem starts with a dot."""
    return f".{file}"


def _publish_recipe(ledger: Ledger, recipe: Method | Model, source: Path | None) -> list[str]:
    name, text = RECIPE, recipe_text(recipe)
    if source == ledger.folder / RECIPE:  # it is an input, and stays as it is
        if load_recipe(source) == recipe:
            return []
        name = "recipe_used.json"
    if ledger.done(_receipt_of(name), key_of(text)):
        return []
    writers = {name: lambda path: path.write_bytes(text.encode())}
    return ledger.publish(_receipt_of(name), key_of(text), writers)


def _publish_table(ledger: Ledger, done: Sequence[Outcome]) -> list[str]:
    cells = [(outcome.input.name, outcome.unit) for outcome in done]
    images = pd.DataFrame(cells, [outcome.stem for outcome in done], ["file", "unit"])
    return ledger.publish(_receipt_of(TABLE), "", {TABLE: partial(join_rows, ledger, images)})


def _warnings(ledger: Ledger, recipe: Method | Model, done: Collection[Outcome]) -> list[str]:
    notes = []
    counts = {outcome.count for outcome in done}
    if isinstance(recipe, Method) and not recipe.finds_objects and len(counts) > 1:
        notes.append(
            f"The images have {min(counts)} to {max(counts)} classes, so one number is not one "
            "class throughout. For that, fit once for all."
        )
    if (
        isinstance(recipe, Model)
        and not recipe.method.finds_objects
        and 1 in counts - {recipe.n_classes}
    ):
        flat = [outcome.input.name for outcome in done if outcome.count == 1]
        notes.append(
            f"{len(flat):,} image(s) such as {flat[0]} fell wholly into one class. Check that they "
            "have the intensity scale that the model was fitted on."
        )
    stems = {outcome.stem for outcome in done}
    others = [name for name in ledger.names() if name not in stems and not name.startswith(".")]
    if done and others:
        notes.append(
            f"The folder also holds earlier results of {len(others):,} image(s), such as "
            f"{others[0]}, which {TABLE} and {RECIPE} do not cover."
        )
    return notes
