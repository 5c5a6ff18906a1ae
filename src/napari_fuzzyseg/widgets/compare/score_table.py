"""A comparison's tables as they fit a narrow dock, and the line under them."""

import textwrap

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from napari_fuzzyseg.comparison.columns import PER_CLASS, filled_columns, ranking_column, titled
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.widgets.parts.controls import Text
from napari_fuzzyseg.widgets.parts.table import Table

_NO_TRUTH = "Hints are not accuracy. For scores, paint a few strokes as truth."
_HEADING_MARGIN = 10
_WIDEST_COLUMN = 170
_HEADING_LETTERS = 8


class _NarrowTable(Table):
    def __init__(self, tooltip: str) -> None:
        super().__init__(tooltip, most_rows=6)
        self.view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.view.horizontalHeader().setHighlightSections(False)  # bold would not fit

    def _narrow_columns(self) -> None:
        """Fit each column to its text. Qt would leave room for a sorting arrow in every one."""
        header = self.view.horizontalHeader()
        for index, heading in enumerate(self.frame.columns):
            width = header.fontMetrics().size(0, heading).width() + _HEADING_MARGIN
            width = max(width, self.view.sizeHintForColumn(index))
            header.resizeSection(index, min(width, _WIDEST_COLUMN))


class ScoreTable(_NarrowTable):
    """Lists entries as they come, and once all are scored puts the best first and chooses it."""

    def __init__(self) -> None:
        super().__init__("Click a heading to sort, and a row to choose it.")

    def show_comparison(self, comparison: Comparison) -> None:
        if not comparison.entries:
            self.view.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        frame, tooltips = _under_headings(titled(comparison.table, comparison.titles))
        self.show_frame(frame, tooltips=tooltips)
        self._narrow_columns()
        if not comparison.pending and ranking_column(comparison.table):
            self.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
            self.view.selectRow(0)


class PerClassTable(_NarrowTable):
    """The scores of one entry in each true class. It is hidden unless there are such."""

    def __init__(self) -> None:
        super().__init__("The chosen row's scores in each true class.")
        self.caption = Text(visible=False)
        self.insert(0, self.caption)

    def show_entry(self, comparison: Comparison, index: int | None) -> None:
        truth = comparison.truth
        if index is None or truth is None or truth.objects:
            self.show_frame(None)
            return
        entry = comparison.entries[index]
        rows = comparison.per_class[comparison.per_class["method"] == entry.name]
        shown, tooltips = {"Class": rows["class"]}, {}
        for key, column in filled_columns(
            rows.drop(columns="surface_tolerance"), PER_CLASS
        ).items():
            heading = _wrapped(column.heading)
            shown[heading], tooltips[heading] = rows[key].round(3), column.help
        self.show_frame(pd.DataFrame(shown) if tooltips else None, tooltips=tooltips)
        self._narrow_columns()
        tolerance = "" if truth.strokes else f" Tolerance: {truth.surface_tolerance:.3g}."
        self.caption.say(f"{entry.title}, by class.{tolerance}")


def summary(comparison: Comparison, unit: object) -> str:
    """Return what the numbers rest on, and what has failed."""
    failures = [f"{entry.title}: {entry.error}" for entry in comparison.entries if entry.error]
    if comparison.truth is None:
        return "\n".join([_NO_TRUTH, *failures])
    distances = "" if comparison.truth.strokes else f" Distances are in {unit}."
    return "\n".join([comparison.truth.description + distances, *comparison.truth.notes, *failures])


def _wrapped(heading: str) -> str:
    return textwrap.fill(heading, _HEADING_LETTERS, break_long_words=False)


def _under_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the table under short headings, its ranking score first, and what each means."""
    columns, failed = filled_columns(table), table["error"] != ""
    shown = {"Method": table["method"].mask(failed, table["method"] + " (failed)")}
    tooltips = {}
    for name in sorted(columns, key=lambda name: name != ranking_column(table)):
        heading = _wrapped(columns[name].heading)
        shown[heading], tooltips[heading] = table[name].round(3), columns[name].help
    if (remarks := table["error"] + table["notes"]).any():
        shown["Note"] = remarks
    return pd.DataFrame(shown), tooltips
