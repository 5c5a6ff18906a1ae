"""The classes of a layer of scribbles: their names, and which of them the brush paints."""

from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import LineEdit
from napari.layers import Labels
from psygnal import Signal
from qtpy.QtGui import QColor, QIcon, QPixmap

from napari_fuzzyseg.image import checks
from napari_fuzzyseg.widgets.layers.features import class_names_of, name_classes
from napari_fuzzyseg.widgets.parts.controls import Column, Row, button

_MOST_ROWS = 24
_SWATCH, _BUTTON_WIDTH = 12, 56  # pixels


class ClassRow(Row):
    def __init__(self, number: int) -> None:
        self.brush = button(str(number), "Paint this class.", lambda: None)
        self.brush.native.setCheckable(True)
        self.brush.native.setFixedWidth(_BUTTON_WIDTH)
        self.class_name = LineEdit(tooltip="The class's name, for tables, recipes and label files.")
        self.class_name.native.setPlaceholderText("name")
        super().__init__([self.brush, self.class_name])

    def show_class(self, name: str, color: Any, *, selected: bool) -> None:
        swatch = QPixmap(_SWATCH, _SWATCH)
        swatch.fill(QColor.fromRgbF(*map(float, color)))
        self.brush.native.setIcon(QIcon(swatch))
        self.brush.native.setChecked(selected)
        self.class_name.value = name


class ClassList(Column):
    """A row for each class. The names are kept in the layer's features.

    `chosen` fires when the user has picked a class to paint, and `renamed` when a name has changed.
    """

    chosen = Signal()
    renamed = Signal()

    def __init__(self) -> None:
        super().__init__(visible=False, tooltip="The classes of the scribbles.")
        self.rows: dict[int, ClassRow] = {}
        self._layer: Labels | None = None

    @property
    def names(self) -> dict[int, str]:
        return class_names_of(self._layer)

    def follow(self, layer: Labels | None) -> None:
        """List the classes of this layer."""
        if self._layer is not None:
            self._layer.events.disconnect(self)
        self.clear()
        self._layer, self.rows, self.visible = layer, {}, layer is not None
        if layer is None:
            return
        data = layer.data
        painted = np.unique(data[data > 0]).tolist() if isinstance(data, np.ndarray) else []
        for number in sorted({1, 2, *painted, *self.names})[:_MOST_ROWS]:
            self._add_row(number)
        for event in (layer.events.selected_label, layer.events.colormap, layer.events.features):
            event.connect(self._refresh)
        layer.events.features.connect(self._on_features)
        self._refresh()

    def add_class(self) -> None:
        """Pick the first number that is not listed."""
        self._choose(min(set(range(1, len(self.rows) + 2)) - set(self.rows)))

    def _add_row(self, number: int) -> None:
        row = self.rows[number] = ClassRow(number)
        row.brush.clicked.connect(lambda: self._choose(number))
        row.class_name.native.editingFinished.connect(partial(self._rename, number, row))
        self.insert(sorted(self.rows).index(number), row)

    def _refresh(self) -> None:
        if (layer := self._layer) is None:
            return
        if layer.selected_label > 0 and layer.selected_label not in self.rows:
            self._add_row(layer.selected_label)
        names = self.names
        for number, row in self.rows.items():
            selected = number == layer.selected_label
            row.show_class(names.get(number, ""), layer.colormap.map(number), selected=selected)

    def _choose(self, number: int) -> None:
        if self._layer is not None:
            self._layer.selected_label = min(number, np.iinfo(self._layer.data.dtype).max)
            self._refresh()
            self.chosen.emit()

    def _rename(self, number: int, row: ClassRow) -> None:
        if self._layer is not None and self.rows.get(number) is row:
            names = self.names | {number: row.class_name.value}
            name_classes(self._layer, checks.class_names(names))

    def _on_features(self) -> None:
        self.renamed.emit()
