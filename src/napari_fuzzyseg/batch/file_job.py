"""The work on one image of a folder run, in whichever thread or process it lands."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.batch import products
from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.batch.manifest import Manifest, checksum, key_of
from napari_fuzzyseg.batch.output_names import output_files, source_facts
from napari_fuzzyseg.batch.tables import as_rows
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import explain
from napari_fuzzyseg.io import zarr_folders
from napari_fuzzyseg.io.files import results_suffix
from napari_fuzzyseg.io.recipes import recipe_to_dict

_VERSION = version("napari-fuzzyseg")


@dataclass(frozen=True, slots=True)
class FileReport:
    """What became of one image. `count` is its number of classes or objects."""

    input: Input
    stem: str = ""
    labels: Path | None = None
    count: int = 0
    unit: str = ""
    was_done: bool = False
    notes: tuple[str, ...] = ()
    error: str = ""

    @property
    def messages(self) -> list[str]:
        """Its notes and then its error, each with the image's name."""
        failed = [f"{self.input.name} failed. {self.error}"] * bool(self.error)
        return [*(f"{self.input.name}: {note}" for note in self.notes), *failed]


@dataclass(frozen=True)
class FileJob:
    """What is done to every image. `out` is a full path."""

    recipe: Recipe
    reading: Reading
    out: Path
    extras: products.Extras

    def __post_init__(self) -> None:
        _ = self._settings  # now, so that each copy that is sent to a worker has it

    def run(self, item: Input, stem: str, *, chunked: bool = False) -> FileReport | None:
        """Make an image's outputs, unless they are there. A failure becomes its report.

        An image that is read chunk by chunk brings tasks of its own, so it cannot be part of one.
        Unless `chunked` allows it, such an image is left undone and None is returned.
        """
        try:
            return self._run(item, stem, chunked)
        except Exception as error:
            progress.report()  # raises again if the error was a Cancel
            return FileReport(item, error=explain_failure(error))

    def _run(self, item: Input, stem: str, chunked: bool) -> FileReport | None:
        if results_suffix(item.path) in zarr_folders.SUFFIXES and not chunked:
            return None  # before its many chunks are summed
        manifest = Manifest(self.out)
        # Summed before reading, so that a file that changes meanwhile is redone next time.
        sums = [checksum(path) for path in item.files]
        key = key_of(
            self._settings,
            results_suffix(item.path),
            sums + [item.series.name] * bool(item.series.name),
        )
        if record := manifest.done(stem, key):
            return replace(self._report(item, stem, record.facts), was_done=True)
        image = item.open(self.reading)
        if is_lazy(image.data) and not chunked:
            return None
        names = output_files(stem, item.path)
        with products.make(image, self.recipe, self.extras, self.out) as made:
            facts = {
                **source_facts(item.series, self.out),
                "count": self._count(made.table),
                "unit": image.unit or "pixel",
                "notes": [*image.notes, *made.notes],
            }
            writers = {names[kind]: write for kind, write in made.writers.items()}
            moved = manifest.publish(stem, key, writers, facts, as_rows(made.table))
        return self._report(item, stem, facts, *moved)

    def _report(self, item: Input, stem: str, facts: Mapping[str, Any], *notes: str) -> FileReport:
        labels = self.out / output_files(stem, item.path)["labels"]
        notes = (*facts["notes"], *notes)
        return FileReport(item, stem, labels, facts["count"], facts["unit"], notes=notes)

    def _count(self, table: pd.DataFrame) -> int:
        return len(table) if self.recipe.method.finds_objects else len(set(table["label"].tolist()))

    @cached_property
    def _settings(self) -> str:
        """Sums up all that decides the outputs, but for the contents of the image and its mask."""
        reading = vars(self.reading) | {"mask": None}
        recipe = recipe_to_dict(self.recipe)
        return key_of(_VERSION, recipe, reading, vars(self.extras))


def explain_failure(error: Exception) -> str:
    """Return the failure of one file as a line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Put that right and run again, which does only what is left."
    return explain(error, "Run fewer jobs at once, or convert it to OME-Zarr.")
