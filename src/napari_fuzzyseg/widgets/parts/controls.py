"""Small controls that every dock is built from."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import ComboBox, Container, Label, PushButton, Select, Widget
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QComboBox, QLabel, QSizePolicy, QToolTip

from napari_fuzzyseg.widgets.parts.names import Names

_LABEL_WIDTH = 108  # pixels: the same in every form, so that their controls line up
_SPACING = 4
_LONG_WORD = re.compile(r"\w{36,}")  # wider than a dock
_MAY_BREAK = "_\u200b"


class Text(Label):
    """A wrapped line that shows any text as it is, and takes no room while it is empty."""

    def __init__(self, value: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.say(value)

    def say(self, text: str) -> None:
        self.value = _LONG_WORD.sub(lambda word: word[0].replace("_", _MAY_BREAK), text)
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


class NameChoice(Choice):
    """Lists long names by what tells them apart. Tooltips give the whole names."""

    def __init__(self, choices: Callable[[Widget], list[tuple[str, Any]]], **options: Any) -> None:
        self._named = choices
        super().__init__(choices=choices, **options)
        tell_whole_name(self.native)
        self.reset_choices()

    def reset_choices(self, *_: Any) -> None:
        """`changed` fires only if another value is chosen, however the list around it changes."""
        before, choices = self.value, self._named(self)
        with self.changed.blocked():
            self.native.clear()
            for name, value in choices:
                self.native.addItem(name, value)
            shorten_items(self.native.model())
            kept = [index for index, (_, value) in enumerate(choices) if value == before]
            self.native.setCurrentIndex(kept[0] if kept else 0)
        if self.value != before:
            self.changed.emit(self.value)


class LayerList(Select):
    """Layers of which a click selects or deselects one, named as in a `NameChoice`."""

    def __init__(self, viewer: Viewer, accepts: Callable[[Layer], bool], **options: Any) -> None:
        self._viewer = viewer
        super().__init__(
            choices=lambda _: [(each.name, each) for each in viewer.layers if accepts(each)],
            **options,
        )
        self.native.setSelectionMode(self.native.SelectionMode.MultiSelection)
        self.native.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        with self.changed.blocked():
            self.native.clear()
            super().reset_choices()
            shorten_items(self.native.model(), [layer.name for layer in self._viewer.layers])
            self.value = [layer for layer in before if layer in self.choices]
        if self.value != before:
            self.changed.emit(self.value)


class LayerChoice(NameChoice):
    """Chooses among the layers that `accepts` lets through, or none if `optional`."""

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

        super().__init__(choices, **options)


class _WholeName(QObject):
    def eventFilter(self, box: Any, event: Any) -> bool:
        if event.type() != QEvent.Type.ToolTip:
            return False
        if name := box.currentData(Qt.ItemDataRole.ToolTipRole):
            QToolTip.showText(event.globalPos(), f"{name}<p>{box.toolTip()}</p>", box)
        return bool(name)


def tell_whole_name(box: QComboBox) -> None:
    """Put the chosen item's tooltip above that of the closed list."""
    box.installEventFilter(_WholeName(box))


def shorten_items(model: Any, beside: Sequence[str] = ()) -> None:
    """Shorten the long texts of a list's items, and make the whole ones their tooltips.

    They are told from each other, and from the names `beside` them.
    """
    items = [model.index(row, 0) for row in range(model.rowCount())]
    names = Names([*(item.data() for item in items), *beside])
    for item in items:
        if (short := names.short(whole := item.data())) != whole:
            model.setData(item, short)
            model.setData(item, as_tooltip(whole), Qt.ItemDataRole.ToolTipRole)


def button(text: str, tooltip: str, on_click: Callable[[], object]) -> PushButton:
    """Return a push button that calls `on_click` without arguments."""
    widget = PushButton(text=text, tooltip=tooltip)
    widget.clicked.connect(lambda: on_click())
    return widget


def as_tooltip(text: str) -> str:
    """Return any text in the form in which a tooltip shows it as it is."""
    return f"<qt>{html.escape(text)}</qt>"
