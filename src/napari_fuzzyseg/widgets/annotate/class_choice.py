"""The class that basins get, which is the label of napari's brush."""

from typing import Any

import numpy as np
from magicgui.widgets import Label, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.layers.features import class_names_of
from napari_fuzzyseg.widgets.parts.controls import Row, Text


class ClassChoice(Row):
    def __init__(self, controller: Controller) -> None:
        self.number = SpinBox(tooltip="The label of the brush. The keys - and = change it.")
        self._name = Text()
        self.number.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        super().__init__([Label(value="Class (- =)"), self.number, self._name])
        self.native.layout().setStretch(2, 1)
        self._controller = controller
        self._layer: Any = None
        self.number.changed.connect(self._on_chosen)
        controller.opened.connect(self._on_opened)
        controller.closed.connect(self._let_go)

    def _let_go(self) -> None:
        if self._layer is not None:
            self._layer.events.selected_label.disconnect(self._show)
        self._layer = None

    def _on_opened(self) -> None:
        self._let_go()
        if (target := self._controller.target) is not None and not target.has_objects:
            self._layer = target.layer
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
