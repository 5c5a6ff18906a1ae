"""A sortable table of a DataFrame. Every cell is plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_fuzzyseg.widgets.parts.controls import Column, as_tooltip
from napari_fuzzyseg.widgets.parts.names import Names

_ROW_HEIGHT = 22
_HEADER_PADDING = 16
_HEADER_ROOM, _NAME_ROOM = 32, 26  # characters
_Role = Qt.ItemDataRole


class Table(Column):
    """As tall as its rows, up to `most_rows`, and hidden while it has none.

    `row_clicked` gives the row's position in `frame`, however the view is sorted.
    With `lists_names`, long names in the first column are shortened, as long headings always are.
    """

    row_clicked = Signal(int)

    def __init__(self, tooltip: str, *, most_rows: int = 8, lists_names: bool = False) -> None:
        super().__init__(tooltip=tooltip, visible=False)
        self._most_rows = most_rows
        view: Any = _FillingView()  # the stubs type all its parts as optional
        self.view = view
        self._model = _FrameModel(self.view, lists_names)
        self.view.setModel(self._model)
        self.view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.view.setWordWrap(False)
        self.view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.view.horizontalHeader()
        header.setResizeContentsPrecision(50)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.view.horizontalScrollBar().rangeChanged.connect(self._fit_height)
        self.view.clicked.connect(self._on_clicked)
        self.native.layout().addWidget(self.view)

    @property
    def frame(self) -> pd.DataFrame:
        return self._model.frame

    @property
    def selected_row(self) -> int | None:
        """The position in `frame` of the selected row."""
        rows = self.view.selectionModel().selectedRows()
        return int(self._model.order[rows[0].row()]) if rows else None

    def show_frame(
        self,
        frame: pd.DataFrame | None,
        *,
        colors: Sequence[Any] = (),
        tooltips: Mapping[str, str] | None = None,
    ) -> None:
        """Show a table, with an RGBA swatch (0..1) before each row and tooltips by column."""
        self._model.fill(pd.DataFrame() if frame is None else frame, colors, tooltips or {})
        header = self.view.horizontalHeader()
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.view.fit_columns()
        self._fit_height()
        self.visible = not self.frame.empty

    def _fit_height(self, *_: int) -> None:
        header, bar = self.view.horizontalHeader(), self.view.horizontalScrollBar()
        chrome = header.sizeHint().height() * (not header.isHidden())
        chrome += bar.sizeHint().height() * (bar.maximum() > 0)
        self.view.setFixedHeight(chrome + _ROW_HEIGHT * min(len(self.frame), self._most_rows) + 4)

    def _on_clicked(self, index: QModelIndex) -> None:
        self.row_clicked.emit(int(self._model.order[index.row()]))


class _FillingView(QTableView):
    """Its columns are as wide as their contents, and share any room that is left."""

    def fit_columns(self: Any) -> None:
        header, model = self.horizontalHeader(), self.model()
        widths = []
        for column in range(model.columnCount()):
            title = model.headerData(column, Qt.Orientation.Horizontal)
            title_width = header.fontMetrics().size(0, title).width() + _HEADER_PADDING
            widths.append(max(self.sizeHintForColumn(column) + 2, title_width))
        slack = max(0, self.viewport().width() - sum(widths))
        for column, width in enumerate(widths):
            header.resizeSection(column, width + slack // len(widths))

    def resizeEvent(self, event: Any) -> None:
        if event.size().width() != event.oldSize().width():
            self.fit_columns()
        super().resizeEvent(event)


class _FrameModel(QAbstractTableModel):
    def __init__(self, parent: QTableView, lists_names: bool) -> None:
        super().__init__(parent)
        self._lists_names = lists_names
        self.fill(pd.DataFrame(), (), {})

    def fill(self, frame: pd.DataFrame, colors: Sequence[Any], tips: Mapping[str, str]) -> None:
        self.beginResetModel()
        self.frame, self.order = frame, np.arange(len(frame))
        self._colors, self._tooltips = colors, tips
        self._headings = Names(map(str, frame.columns), _HEADER_ROOM)
        has_names = self._lists_names and not frame.empty
        self._names = Names(frame.iloc[:, 0], _NAME_ROOM) if has_names else None
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return self.frame.shape[1]

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        row, column = self.order[index.row()], index.column()
        if role == _Role.DisplayRole:
            text = as_text(self.frame.iat[row, column])
            return self._names.short(text) if self._names and column == 0 else text
        if role == _Role.ToolTipRole:
            return as_tooltip(as_text(self.frame.iat[row, column]))
        if role == _Role.DecorationRole and column == 0 and row < len(self._colors):
            return QColor.fromRgbF(*map(float, self._colors[row]))
        return None

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.frame.shape[1]:
            return None
        name = str(self.frame.columns[section])
        heading = self._headings.short(name)
        if role == _Role.ToolTipRole:
            tips = [f"{name}:" * (heading != name), self._tooltips.get(name, "")]
            return as_tooltip(" ".join(filter(None, tips))) if any(tips) else None
        return heading if role == _Role.DisplayRole else None

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.frame.shape[1]:
            values = self.frame.iloc[:, column].reset_index(drop=True)
            ascending = order == Qt.SortOrder.AscendingOrder
            self.beginResetModel()
            self.order = values.sort_values(ascending=ascending, kind="stable").index.to_numpy()
            self.endResetModel()


def as_text(value: Any) -> str:
    """Return a value as a cell shows it: three significant digits, and nothing if it is missing."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 100 <= abs(float(value)) < 1e12 else f"{value:.3g}"
    return str(value)
