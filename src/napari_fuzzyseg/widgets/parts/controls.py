"""Small controls that every dock is built from."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import ComboBox, Container, Label, PushButton, Widget
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QLabel, QSizePolicy

_LABEL_WIDTH = 108  # pixels: the same in every form, so that their controls line up
_SPACING = 4


class Text(Label):
    """A wrapped line that shows any text as it is, and takes no room while it is empty."""

    def __init__(self, value: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.say(value)

    def say(self, text: str) -> None:
        self.value = text
        self.native.setHidden(not text and not self.native.minimumHeight())

    def reserve_lines(self, count: int) -> None:
        """Keep room even while it is empty, so that the controls under it do not jump."""
        self.native.setMinimumHeight(count * self.native.fontMetrics().lineSpacing())
        self.native.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.say(self.value)


class Column(Container[Any]):
    """Controls one above the other, without labels or margins."""

    def __init__(self, widgets: Sequence[Widget] = (), **options: Any) -> None:
        options.setdefault("labels", False)
        super().__init__(widgets=widgets, **options)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(_SPACING)


class Row(Column):
    """Controls side by side."""

    def __init__(self, widgets: Sequence[Widget] = (), **options: Any) -> None:
        super().__init__(widgets, layout="horizontal", **options)


class Form(Column):
    """Controls one above the other, each after its label."""

    def __init__(self, widgets: Sequence[Widget] = (), **options: Any) -> None:
        super().__init__(widgets, labels=True, **options)
        for widget in widgets:
            row = widget.native.parentWidget()
            if row is not self.native:  # buttons and checkboxes have no label beside them
                label = row.findChild(QLabel, options=Qt.FindChildOption.FindDirectChildrenOnly)
                label.setFixedWidth(_LABEL_WIDTH)
                label.setWordWrap(True)
                label.setToolTip(widget.tooltip)


class Fold(Column):
    """Controls that show only once their heading is clicked."""

    def __init__(self, title: str, tooltip: str, widgets: Sequence[Widget]) -> None:
        self._heading = PushButton(text=title, tooltip=tooltip)
        self._heading.native.setStyleSheet(
            "text-align: left; background: transparent; padding: 1px 4px;"
        )
        self._heading.clicked.connect(lambda: self.set_open(not self.is_open))
        self._title, self._content = title, Column(widgets)
        super().__init__([self._heading, self._content])
        self.set_open(False)

    @property
    def is_open(self) -> bool:
        return not self._content.native.isHidden()

    def set_open(self, is_open: bool) -> None:
        self._content.visible = is_open
        self._heading.text = f"{'▾' if is_open else '▸'} {self._title}"


class Choice(ComboBox):
    """A drop-down list whose longest entry does not widen the dock."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)


class LayerChoice(Choice):
    """Chooses among the layers that `accepts` lets through, or none if `optional`.

    `changed` fires only when another layer is chosen, however the list around it changes.
    """

    def __init__(
        self,
        viewer: Viewer,
        accepts: Callable[[Layer], bool],
        *,
        optional: bool = False,
        **options: Any,
    ) -> None:
        def choices(_: Widget) -> list[tuple[str, Layer | None]]:
            layers = [(layer.name, layer) for layer in viewer.layers if accepts(layer)]
            return [("none", None), *layers] if optional else [*layers]

        self._list_layers = choices
        super().__init__(choices=choices, **options)

    def reset_choices(self, *_: Any) -> None:
        before, choices = self.value, self._list_layers(self)
        with self.changed.blocked():
            self.native.clear()
            for name, layer in choices:
                self.native.addItem(name, layer)
            kept = [index for index, (_, layer) in enumerate(choices) if layer is before]
            self.native.setCurrentIndex(kept[0] if kept else 0)
        if self.value is not before:
            self.changed.emit(self.value)


def button(text: str, tooltip: str, on_click: Callable[[], object]) -> PushButton:
    """Return a push button that calls `on_click` without arguments."""
    widget = PushButton(text=text, tooltip=tooltip)
    widget.clicked.connect(lambda: on_click())
    return widget


def as_tooltip(text: str) -> str:
    """Return any text in the form in which a tooltip shows it as it is."""
    return f"<qt>{html.escape(text)}</qt>"
