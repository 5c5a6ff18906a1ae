"""The class that basins get, which is the label of napari's brush."""

from typing import Any

import numpy as np
from magicgui.widgets import Label, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from napari_fuzzyseg.widgets.annotate.bench import Bench
from napari_fuzzyseg.widgets.layers.features import class_names_of
from napari_fuzzyseg.widgets.parts.controls import Row, Text


class ClassChoice(Row):
    def __init__(self, bench: Bench) -> None:
        self.number = SpinBox(tooltip="The label of the brush. The keys - and = change it.")
        self._name = Text()
        self.number.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        super().__init__([Label(value="Class (- =)"), self.number, self._name])
        self.native.layout().setStretch(2, 1)
        self._bench = bench
        self._layer: Any = None
        self.number.changed.connect(self._on_chosen)
        bench.opened.connect(self._on_opened)
        bench.closed.connect(self._let_go)

    def _let_go(self) -> None:
        if self._layer is not None:
            self._layer.events.selected_label.disconnect(self._show)
        self._layer = None

    def _on_opened(self) -> None:
        self._let_go()
        if (session := self._bench.session) is not None and not session.has_objects:
            self._layer = session.layer
            self._layer.events.selected_label.connect(self._show)
            self._show()

    def _on_chosen(self, number: int) -> None:
        if self._layer is not None:
            self._layer.selected_label = number

    def _show(self) -> None:
        layer, number = self._layer, self._layer.selected_label
        with self.number.changed.blocked():
            self.number.max = np.iinfo(layer.data.dtype).max
            self.number.value = max(int(number), 0)
        self._name.say(class_names_of(layer).get(number, " "))
        color = QColor.fromRgbF(*layer.colormap.map(number)).name(QColor.NameFormat.HexArgb)
        self._name.native.setStyleSheet(f"border-left: 20px solid {color}; padding-left: 2px;")
