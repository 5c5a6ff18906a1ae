"""A comparison's table as it fits a narrow dock, and the line under it."""

import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from napari_fuzzyseg.comparison.columns import filled_columns, ranking_column
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.widgets.table import Table

_NO_TRUTH = "Hints are not accuracy. For scores, paint a few strokes as truth."
_HEADING_MARGIN = 10
_WIDEST_COLUMN = 170


class ScoreTable(Table):
    """Lists entries as they come, and once all are scored puts the best first and chooses it."""

    def __init__(self) -> None:
        super().__init__("Click a heading to sort, and a row to choose it.", most_rows=6)
        self.view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.view.horizontalHeader().setHighlightSections(False)  # bold would not fit

    def show_comparison(self, comparison: Comparison) -> None:
        if not comparison.entries:
            self.view.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        frame, tooltips = _under_headings(comparison.table)
        self.show_frame(frame, tooltips=tooltips)
        self._narrow_columns()
        if not comparison.pending and ranking_column(comparison.table):
            self.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
            self.view.selectRow(0)

    def _narrow_columns(self) -> None:
        """Fit each column to its text. Qt would leave room for a sorting arrow in every one."""
        header = self.view.horizontalHeader()
        for index, heading in enumerate(self.frame.columns):
            width = header.fontMetrics().size(0, heading).width() + _HEADING_MARGIN
            width = max(width, self.view.sizeHintForColumn(index))
            header.resizeSection(index, min(width, _WIDEST_COLUMN))


def summary(comparison: Comparison, unit: object) -> str:
    """Return what the numbers rest on, and what has failed."""
    failures = [f"{entry.name}: {entry.error}" for entry in comparison.entries if entry.error]
    if comparison.truth is None:
        return "\n".join([_NO_TRUTH, *failures])
    distances = "" if comparison.truth.strokes else f" HD95 is in {unit}s."
    return "\n".join([comparison.truth.description + distances, *failures])


def _under_headings(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the table under short headings, its ranking score first, and what each means."""
    columns, failed = filled_columns(table), table["error"] != ""
    shown = {"Method": table["method"].mask(failed, table["method"] + " (failed)")}
    tooltips = {}
    for name in sorted(columns, key=lambda name: name != ranking_column(table)):
        heading = columns[name].heading.replace(" (", "\n(")
        shown[heading], tooltips[heading] = table[name].round(3), columns[name].help
    if (remarks := table["error"] + table["notes"]).any():
        shown["Note"] = remarks
    return pd.DataFrame(shown), tooltips
