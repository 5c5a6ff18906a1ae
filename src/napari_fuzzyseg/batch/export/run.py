"""Chooses what to export, and says what it was."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.annotation.entries import Entry, list_entries
from napari_fuzzyseg.batch.export.destination import destination
from napari_fuzzyseg.batch.export.formats import ExportFormat
from napari_fuzzyseg.batch.export.stored import read_for_export
from napari_fuzzyseg.batch.review_record import State, recorded_state
from napari_fuzzyseg.batch.step_folders import step_folders
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.training.instances import as_objects, background_class


@dataclass(frozen=True)
class ExportReport:
    """`notes` say what the user should know of the exported labels, and `failures` what is not."""

    summary: str
    notes: Sequence[str]
    failures: Sequence[str] = ()


def export_results(
    results: Path,
    export_format: ExportFormat,
    out: Path,
    *,
    step: str | None = None,
    unfinished: bool = False,
    background: int | None = None,
) -> ExportReport:
    """Export the labels of a results folder, or of one of its steps, as they are now.

    Once it has been annotated, only the images that are done count, or all with `unfinished`.
    `background` is the class that is no object, in a format that holds only objects.
    """
    results, out = _folder_of(step, results.resolve()), out.resolve()
    entries = list_entries(results)
    chosen, left_out = _choose(entries, results, unfinished)
    _check_apart(export_format, out, results, entries)
    shaper, states, failures = _Shaper(export_format, background), Counter[State](), []
    with destination(out, export_format, str(results)) as folder:
        for index, entry in enumerate(chosen):
            progress.report(index / len(chosen))
            try:
                state = entry.state
                labelled, masked = read_for_export(
                    entry, with_classes=not export_format.needs_objects
                )
            except InputError as error:
                failures.append(f"{entry.name} was left out. {error}")
                continue
            folder.add(export_format.files_of(entry.stem, shaper.shaped(labelled, masked)))
            states[state] += 1
        if not states:
            raise InputError(f"No image could be exported. {failures[0]}")
        folder.add(export_format.shared_files(""))
        published = folder.publish()
    notes = [*_unfinished_notes(states), *left_out, *shaper.notes(), *published]
    return ExportReport(_summary(states.total(), export_format, out), notes, failures)


def export_labels(
    stem: str,
    labelled: Labelled,
    export_format: ExportFormat,
    out: Path,
    *,
    source: str,
    masked: bool = False,
) -> ExportReport:
    """Export one image's labels, beside those of others. `source` tells it from them.

    `masked` says that 0 is outside what was segmented, and so is not the background class.
    """
    shaper = _Shaper(export_format, None)
    with destination(out, export_format, source) as folder:
        folder.add(export_format.files_of(stem, shaper.shaped(labelled, masked)))
        folder.add(export_format.shared_files(f"{stem}_"))
        published = folder.publish()
    unclassified = [] if export_format.needs_objects else _unclassified_notes(labelled)
    notes = [*shaper.notes(), *unclassified, *published]
    return ExportReport(_summary(1, export_format, out), notes)


def _folder_of(step: str | None, results: Path) -> Path:
    folders = step_folders(results)
    if step in folders:
        return folders[step]
    if folders:
        raise InputError(f"{results} holds the steps {', '.join(folders)}. Choose one (--step).")
    if step is not None:
        raise InputError(f"{results} holds no steps to choose from. Leave the step out.")
    return results


def _choose(
    entries: Sequence[Entry], results: Path, unfinished: bool
) -> tuple[list[Entry], list[str]]:
    """Return the entries to export, and a note on the others."""
    labelled = [entry for entry in entries if entry.labels]
    if not labelled:
        raise InputError(f"{results} holds no results. Give the folder that a run wrote to.")
    if unfinished or all(recorded_state(each.labels_path) is State.NEW for each in labelled):
        chosen, reason = labelled, "have no labels yet"
    else:
        chosen, reason = [each for each in labelled if each.state is State.DONE], "are not done"
    if not chosen:
        raise InputError(
            f"None of the {len(entries):,} image(s) is marked done. Finish some in Annotate, or "
            "export the unfinished ones too (--all)."
        )
    n_others = len(entries) - len(chosen)
    return chosen, [f"{n_others:,} image(s) {reason}, and were left out."] * bool(n_others)


def _check_apart(
    export_format: ExportFormat, out: Path, results: Path, entries: Sequence[Entry]
) -> None:
    """A run would take the copies for more images, and a trainer the others for its own."""
    if export_format.image_folder is None:
        return
    folders = {results}
    for entry in entries:
        with suppress(InputError):  # it is reported when it is read
            folders.add(entry.find().path.parent)
    if (copies := out / export_format.image_folder) in folders:
        raise InputError(f"{copies} holds the images or their results. Choose a new folder.")


class _Shaper:
    """Turns classes into objects where a format needs those, and remembers how."""

    def __init__(self, export_format: ExportFormat, background: int | None) -> None:
        self._format, self._background = export_format, background
        self._taken: Counter[int] = Counter()

    def shaped(self, labelled: Labelled, masked: bool) -> Labelled:
        if labelled.objects or not self._format.needs_objects:
            return labelled
        if (background := self._background) is None:
            background = background_class(labelled, masked=masked)
        self._taken[background] += 1
        return as_objects(labelled, background)

    def notes(self) -> list[str]:
        taken = ", ".join(f"{value} in {n:,} image(s)" for value, n in self._taken.most_common())
        note = f"Each connected piece of a class became an object. The background was {taken}."
        return [note] if taken else []


def _unfinished_notes(states: Counter[State]) -> list[str]:
    texts = {
        State.NEW: "hold the machine's labels, which nobody has checked",
        State.IN_PROGRESS: "were corrected, but are not marked done",
    }
    return [f"{states[state]:,} image(s) {text}." for state, text in texts.items() if states[state]]


def _unclassified_notes(labelled: Labelled) -> list[str]:
    if not labelled.classes:
        return []
    frames = enumerate(labelled.volumes)
    objects = {(t, number) for t, frame in frames for number in np.unique(frame[frame > 0])}
    count = len(objects - labelled.classes.keys())
    return [f"{count:,} object(s) have no class. Classify again to give them one."] * bool(count)


def _summary(count: int, export_format: ExportFormat, out: Path) -> str:
    return f"Exported {count:,} image(s) to {out} as {export_format.title}."
