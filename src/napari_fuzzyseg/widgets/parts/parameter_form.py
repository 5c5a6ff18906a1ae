"""Controls for a method's parameters, generated from its declaration."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, FloatSlider, FloatSpinBox, LineEdit, SpinBox, Widget
from psygnal import Signal
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QSizePolicy

from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.parameters import AUTO, Parameter, parameters_of
from napari_fuzzyseg.widgets.parts.controls import Choice, Form, Row, shorten_items, tell_whole_name
from napari_fuzzyseg.widgets.parts.names import Names

_ROOM_AFTER_AUTO = 17  # characters
_LARGEST = 2**31 - 1
_READOUT_WIDTH = 48


class ParameterForm:
    """Two forms to place in a dock, `basic` and `advanced`, whose `value` is a method.

    `edited` fires with the parameter's name when the user changes one.
    """

    edited = Signal(str)

    def __init__(self, method_type: type[Method], *, without: Collection[str] = ()) -> None:
        self._method_type = method_type
        # Kept apart from the controls, which round: a loaded value stays exact until it is edited.
        self._values = dict(method_type())
        shown = [p for p in parameters_of(method_type) if p.name not in without]
        self.controls = {parameter.name: control_for(parameter) for parameter in shown}
        self.basic = Form([self.controls[p.name] for p in shown if not p.advanced])
        self.advanced = Form([self.controls[p.name] for p in shown if p.advanced])
        for name, control in self.controls.items():
            control.changed.connect(partial(self._on_edited, name))

    @property
    def value(self) -> Method:
        """The method as set. Raises `InputError` if the values do not go together."""
        return self._method_type(**self._values)

    @value.setter
    def value(self, method: Method) -> None:
        with self.edited.blocked():
            for name, control in self.controls.items():
                value = getattr(method, name)
                control.value = " ".join(value) if isinstance(value, tuple) else value
        self._values = dict(method)

    def offer(self, choices: Mapping[str, Sequence[Any]]) -> None:
        """List an image's values by parameter. A row with nothing to choose is hidden."""
        for name, values in choices.items():
            control = self.controls[name]
            if list(values) != list(control.choices):
                control.offer(values)
            control.visible = len(values) > 1 or control.value != AUTO

    def show_chosen(self, model: Model) -> None:
        """Show what "auto" came to, in the controls that have room for it."""
        for name, value in model.chosen.items():
            control = self.controls.get(name)
            if isinstance(control, AutoNumber | AutoChoice) and control.value == AUTO:
                with self.edited.blocked():
                    control.show_chosen(value)

    def _on_edited(self, name: str, _: Any) -> None:
        self._values[name] = self.controls[name].value
        self.edited.emit(name)


class AutoNumber(Row):
    """A number, or "auto" while the box beside it is ticked."""

    def __init__(self, number: Any, value: Any, **options: Any) -> None:
        self.number = number
        self.auto = CheckBox(text=AUTO, tooltip="Take the value from the image.")
        super().__init__([self.number, self.auto], **options)
        self.number.tooltip = self.tooltip
        self.auto.changed.connect(self._on_ticked)
        self.value = value

    @property
    def value(self) -> Any:
        return AUTO if self.auto.value else self.number.value

    @value.setter
    def value(self, value: Any) -> None:
        if value != AUTO:
            self.number.value = value
        self.auto.value = value == AUTO

    def show_chosen(self, value: float) -> None:
        """Show the automatic value, which is then the start for a choice by hand."""
        self.number.value = min(max(value, self.number.min), self.number.max)
        self.number.native.setSpecialValueText("")

    def _on_ticked(self, is_auto: bool) -> None:
        self.number.enabled = not is_auto
        self.number.native.setSpecialValueText(" " if is_auto else "")  # in place of the minimum


class AutoChoice(Row):
    """One of a list, or "auto". While there is no list, a value can be typed."""

    def __init__(self, value: Any, choices: Sequence[Any] = (), **options: Any) -> None:
        self.box = QComboBox()
        self.box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        tell_whole_name(self.box)
        super().__init__(**options)
        self.native.layout().addWidget(self.box)
        self._value = value
        self.offer(choices)
        self.box.activated.connect(self._on_activated)

    @property
    def value(self) -> Any:
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        before, self._value = self._value, value
        self.offer(self.choices)
        if value != before:
            self.changed.emit(self)

    def offer(self, choices: Sequence[Any]) -> None:
        """List other values. The present one stays, even if it is not among them."""
        self.choices = choices
        self._entries = list(dict.fromkeys([AUTO, *choices, self._value]))
        self.box.clear()
        self.box.addItems(list(map(str, self._entries)))
        if choices:
            shorten_items(self.box.model())
        self.box.setCurrentIndex(self._entries.index(self._value))
        if self.box.isEditable() == bool(choices):
            self.box.setEditable(not choices)
            if line := self.box.lineEdit():
                line.editingFinished.connect(self._on_typed)

    def show_chosen(self, value: Any) -> None:
        """Show the automatic value in the first entry."""
        if self.choices:
            names = Names(map(str, self.choices), _ROOM_AFTER_AUTO)
            self.box.setItemText(0, f"{AUTO}: {names.short(str(value))}")

    def _on_activated(self, index: int) -> None:
        if self.choices:
            self.value = self._entries[index]
        else:
            self._on_typed()

    def _on_typed(self) -> None:
        self.value = self.box.currentText().strip() or AUTO


def control_for(parameter: Parameter) -> Any:
    """Return a control with `value` and `changed`, set to the parameter's default."""
    options: dict[str, Any] = {
        "name": parameter.name,
        "label": parameter.title,
        "tooltip": parameter.help,
    }
    if parameter.kind == "boolean":
        return CheckBox(value=parameter.default, **options)
    if parameter.kind == "choice":
        choices = dict.fromkeys([AUTO] * parameter.allows_auto + list(parameter.choices))
        return Choice(choices=list(choices), value=parameter.default, **options)
    if parameter.kind == "names":
        return LineEdit(value=" ".join(parameter.default), **options)
    if parameter.kind == "text":
        return AutoChoice(parameter.default, **options)
    if parameter.allows_auto:
        return AutoNumber(_number(parameter), parameter.default, **options)
    return _number(parameter, value=parameter.default, **options)


def _number(parameter: Parameter, **options: Any) -> Widget:
    low = -_LARGEST if parameter.minimum is None else parameter.minimum
    high = _LARGEST if parameter.maximum is None else parameter.maximum
    box: Any
    if parameter.kind == "integer":
        box = SpinBox(min=int(low) + parameter.minimum_excluded, max=int(high), step=1, **options)
    else:
        size = abs(parameter.default) if isinstance(parameter.default, float) else 1
        decimals = max(2, 1 - math.floor(math.log10(size or 1)))
        low += parameter.minimum_excluded * 10**-decimals
        if not parameter.advanced and high - low <= 2 and not parameter.allows_auto:
            box = FloatSlider(min=low, max=high, step=0.01, **options)
            box.native.findChild(QAbstractSpinBox).setFixedWidth(_READOUT_WIDTH)
            return box
        value = options.pop("value", max(low, 0))
        box = FloatSpinBox(step=10 ** (1 - decimals), **options)
        box.native.setDecimals(decimals)
        box.min, box.max, box.value = low, high, value
    box.native.setKeyboardTracking(False)  # typing 12 must not preview 1 first
    return box
