"""`Comparison`: several methods on one image, with matched classes, scores and a consensus."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.brief_help import BriefHelp
from napari_fuzzyseg.comparison import columns, hints
from napari_fuzzyseg.comparison.consensus import Region, Vote, largest_regions, vote
from napari_fuzzyseg.comparison.entries import Entry
from napari_fuzzyseg.comparison.figure import PANEL_PIXELS, png_figure
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.panels import Panel, panels_of
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.pictures import DisplayPlane, Palette, class_colors, encoded
from napari_fuzzyseg.comparison.report import Section, html_report
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.measurement.background import background_class
from napari_fuzzyseg.methods.naming import call_of
from napari_fuzzyseg.methods.result import Result

_REPORT_PIXELS = 512


@dataclass(frozen=True, eq=False)
class Comparison(metaclass=BriefHelp):
    """What `compare` and `find_best` return. Its lists and tables are in the order of the methods.

    Attributes
    ----------
    truth : Truth or None
        The truth as it was read, which its `description` puts into words.
    loaded : LoadedImage
        The image, in memory.
    entries : sequence of Entry
        All that is known of each method's run.
    pending : sequence of str
        The names of the methods that are still to run, while a widget shows it.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> ours, theirs = np.array([[1, 1, 2, 2]] * 2), np.array([[7, 7, 7, 5]] * 2)
    >>> comparison = fs.compare(50 * ours, {"ours": ours, "theirs": theirs})
    >>> comparison.labels[1][0].tolist(), comparison.disagreement[0].tolist()
    ([1, 1, 1, 2], [0.0, 0.0, 0.5, 0.0])
    """

    _shown_in_help = (
        "table",
        "per_class",
        "results",
        "labels",
        "consensus",
        "disagreement",
        "regions",
        "save",
    )

    loaded: LoadedImage
    truth: Truth | None
    entries: Sequence[Entry]
    pending: Sequence[str] = ()

    @property
    def results(self) -> list[Result | None]:
        """Each method's own result; None for one that failed and for a label image."""
        return [entry.result for entry in self.entries]

    @property
    def labels(self) -> list[Array | None]:
        """Each method's labels, renumbered so that one tissue has one number in all."""
        return [entry.labels for entry in self.entries]

    @property
    def consensus(self) -> Array:
        """The matched label that most methods give each pixel."""
        return self.vote.consensus

    @property
    def disagreement(self) -> Floats:
        """The share of the methods that differ from the consensus at each pixel."""
        return self.vote.disagreement

    @property
    def has_vote(self) -> bool:
        """Whether all methods have run, and at least two gave a result."""
        return not self.pending and sum(labels is not None for labels in self.labels) > 1

    @cached_property
    def vote(self) -> Vote:
        found = [entry.partition for entry in self.entries if entry.partition]
        if not found:
            raise InputError(f"No method gave a result. {self.entries[0].error}")
        return vote(found)

    @cached_property
    def regions(self) -> list[Region]:
        """The largest regions where the methods disagree, the largest first."""
        return largest_regions(self.disagreement, self.loaded)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row per method: scores with a truth, and hints without."""
        measures = columns.HINTS if self.truth is None else columns.SCORES
        names = ["method", *measures, *columns.FACTS, "parameters", "notes", "error"]
        table = pd.DataFrame([self._row(entry) for entry in self.entries], columns=names)
        if self.truth is None:
            table.insert(1, "dice", math.nan)
        return table.astype({"n_classes": "Int64", "n_objects": "Int64"})

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """One row per method and true class: overlap, surface distances and volume difference."""
        rows = [
            {"method": entry.name, "class": true, **entry.per_class.get(true, {})}
            for entry in self.entries
            for true in (self.truth.values.tolist() if self.truth else ())
        ]
        table = pd.DataFrame(rows, columns=["method", "class", *columns.PER_CLASS])
        return table.astype({"class": int, **dict.fromkeys(columns.PER_CLASS, float)})

    @cached_property
    def background(self) -> int | None:
        """The matched class that pictures leave clear, if one is the background."""
        if self.truth and self.truth.has_background:
            return Partition.of(self.truth.labels, self.loaded, self.truth.objects).background
        if self.truth and not self.truth.strokes:
            return background_class(self.truth.labels)
        found = (background_class(x.partition.classes) for x in self.entries if x.partition)
        return next(filter(None, found), None)

    @property
    def titles(self) -> dict[str, str]:
        """What people are shown for each `method` of the tables."""
        return {entry.name: entry.title for entry in self.entries}

    @property
    def alignment_notes(self) -> list[str]:
        """What was done to bring the truth and the label images onto the image's grid."""
        of_entries = (note for entry in self.entries for note in entry.alignment_notes)
        return [*(self.truth.notes if self.truth else ()), *of_entries]

    @property
    def basis(self) -> str:
        """The sentence that says what the numbers rest on."""
        if self.truth is None:
            return "There is no truth, so nothing here measures accuracy."
        return self.truth.description

    def save(
        self, path: str | PathLike[str], *, title: str = "", palette: Palette = class_colors
    ) -> None:
        """Write the table (.csv), a captioned figure (.png) or a whole report (.html).

        `title` heads the report, and `palette` turns an array of labels into RGBA from 0 to 1.
        """
        path = Path(path)
        contents: dict[str, Callable[[], bytes]] = {
            ".csv": lambda: to_csv(self.table).encode(),
            ".png": lambda: png_figure(self._panels(PANEL_PIXELS, palette), self.basis),
            ".html": lambda: html_report([self.report_section(title, palette=palette)]).encode(),
        }
        if path.suffix.lower() not in contents:
            raise InputError(f"{path.name!r} must end in one of {', '.join(contents)}.")
        path.write_bytes(contents[path.suffix.lower()]())

    def report_section(
        self, title: str = "", size: int = _REPORT_PIXELS, palette: Palette = class_colors
    ) -> Section:
        """Summarise it for `html_report`, with pictures of `size` pixels."""
        image, panels = self.loaded.image, self._panels(size, palette)
        shape = " × ".join(map(str, image.label_shape))
        spacing = " × ".join(f"{step:g}" for step in image.spacing)
        grid = f"{shape} pixels at a spacing of {spacing} {image.unit or ''}".strip() + "."
        return Section(
            title,
            " ".join([grid, self.basis, *image.notes, *self.alignment_notes]),
            columns.titled(self.table, self.titles),
            columns.titled(self.per_class, self.titles),
            [(panel.title, panel.caption, encoded(panel.picture, "jpeg")) for panel in panels],
            {entry.title: entry.method for entry in self.entries if entry.method},
        )

    def _panels(self, size: int, palette: Palette) -> list[Panel]:
        plane = DisplayPlane.of(self.loaded.image, size, palette)
        majority = self.vote if self.has_vote else None
        return panels_of(plane, self.truth, self.entries, self.table, majority, self.background)

    def _row(self, entry: Entry) -> dict[str, Any]:
        row = {
            "method": entry.name,
            **entry.scores,
            "n_objects" if entry.finds_objects else "n_classes": entry.count,
            "seconds": entry.seconds,
            "parameters": call_of(entry.method) if entry.method else "",
            "notes": " ".join(entry.notes),
            "error": entry.error,
        }
        if self.truth is None and entry.partition and self.has_vote:
            row["agreement"] = hints.agreement(entry.partition, self.vote, self.loaded)
        return row
