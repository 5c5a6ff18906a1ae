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
from napari_fuzzyseg.batch.manifest import Ledger, checksum, key_of
from napari_fuzzyseg.batch.output_names import output_files, source_record
from napari_fuzzyseg.batch.tables import as_rows
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.files import output_suffix
from napari_fuzzyseg.io.recipes import recipe_to_dict
from napari_fuzzyseg.methods.base import Method, Model

_VERSION = version("napari-fuzzyseg")


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one image. `count` is its number of classes or objects."""

    input: Input
    stem: str = ""
    labels: Path | None = None
    count: int = 0
    unit: str = ""
    was_done: bool = False
    notes: tuple[str, ...] = ()
    error: str = ""


@dataclass(frozen=True)
class Job:
    """What is done to every image. `out` is a full path."""

    recipe: Method | Model
    reading: Reading
    out: Path
    extras: products.Extras

    def __post_init__(self) -> None:
        _ = self._settings  # now, so that each copy that is sent to a worker has it

    def run(self, item: Input, stem: str, *, chunked: bool = False) -> Outcome | None:
        """Make an image's outputs, unless they are there. A failure becomes its outcome.

        An image that is read chunk by chunk brings tasks of its own, so it cannot be part of one.
        Unless `chunked` allows it, such an image is left undone and None is returned.
        """
        try:
            return self._run(item, stem, chunked)
        except Exception as error:
            progress.report()  # raises again if the error was a Cancel
            return Outcome(item, error=explain(error))

    def _run(self, item: Input, stem: str, chunked: bool) -> Outcome | None:
        if item.path.is_dir() and not chunked:
            return None
        ledger = Ledger(self.out)
        # Summed before reading, so that a file that changes meanwhile is redone next time.
        sums = [checksum(path) for path in (item.path, *item.masks)]
        key = key_of(self._settings, output_suffix(item.path), sums)
        if receipt := ledger.done(stem, key):
            return replace(self._outcome(item, stem, receipt.facts), was_done=True)
        file, image = item.open(self.reading)
        if is_lazy(file.data) and not chunked:
            return None
        names = output_files(stem, item.path)
        with products.make(file, image, self.recipe, self.extras, self.out) as made:
            facts = {
                "source": source_record(item.path, self.out),
                "count": self._count(made.table),
                "unit": file.unit or "pixel",
                "notes": [*file.notes, *made.notes],
            }
            writers = {names[kind]: write for kind, write in made.writers.items()}
            moved = ledger.publish(stem, key, writers, facts, as_rows(made.table))
        return self._outcome(item, stem, facts, *moved)

    def _outcome(self, item: Input, stem: str, facts: Mapping[str, Any], *notes: str) -> Outcome:
        labels = self.out / output_files(stem, item.path)["labels"]
        notes = (*facts["notes"], *notes)
        return Outcome(item, stem, labels, facts["count"], facts["unit"], notes=notes)

    def _count(self, table: pd.DataFrame) -> int:
        method = self.recipe.method if isinstance(self.recipe, Model) else self.recipe
        return len(table) if method.finds_objects else len(set(table["label"].tolist()))

    @cached_property
    def _settings(self) -> str:
        """Sums up all that decides the outputs, but for the contents of the image and its mask."""
        reading = vars(self.reading) | {"mask": None}
        recipe = recipe_to_dict(self.recipe)
        return key_of(_VERSION, recipe, reading, vars(self.extras))


def explain(error: Exception) -> str:
    """Return the failure of one file as a line for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Run fewer jobs at once, or convert it to OME-Zarr."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Put that right and run again, which does only what is left."
    return f"{type(error).__name__}: {error}"
