"""Chooses what is compared: ticked methods or a sweep, and existing Labels layers."""

import math
from typing import Any
from weakref import WeakSet

import numpy as np
from magicgui.widgets import CheckBox, LineEdit
from napari.layers import Labels, Layer
from napari.viewer import Viewer
from qtpy.QtCore import Qt

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.parameters import AUTO, Parameter, parameters_of
from napari_fuzzyseg.methods.registry import comparable_methods
from napari_fuzzyseg.methods.suggestions import DEFAULT_METHOD, suggested_methods
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Form, LayerList, Row

MOST_TILES = 24
_ROW_HEIGHT = 20


class MethodTicks(Row):
    """A box for each method. Those that suit the kind of image are ticked."""

    def __init__(self) -> None:
        self.boxes = {
            method: CheckBox(text=method.title, tooltip=method.good_for)
            for method in sorted(comparable_methods().values(), key=lambda each: each.title)
        }
        boxes = list(self.boxes.values())
        half = math.ceil(len(boxes) / 2)
        super().__init__([Column(boxes[:half]), Column(boxes[half:])])
        for column in self:
            self.native.layout().setAlignment(column.native, Qt.AlignmentFlag.AlignTop)
        self._suggested: set[type[Method]] = set()

    @property
    def methods(self) -> list[Method]:
        return [method() for method, box in self.boxes.items() if box.value]

    def suggest(self, image: Image, *, strokes: bool) -> None:
        """Tick the methods for this image, unless it is of the same kind as the last."""
        suggested = {type(method) for method in suggested_methods(image, strokes=strokes)}
        if suggested != self._suggested:
            self._suggested = suggested
            for method, box in self.boxes.items():
                box.value = method in suggested


class Sweep(Form):
    """One method, one of its parameters, and the values to try."""

    def __init__(self) -> None:
        self.method = Choice(
            choices=[(method.title, method) for method in comparable_methods().values()],
            value=DEFAULT_METHOD,
            label="Method",
            tooltip="The method whose parameter is varied.",
        )
        self.parameter = Choice(
            choices=self._parameters, label="Parameter", tooltip="What differs from tile to tile."
        )
        self.values = LineEdit(label="Values", tooltip="One value per tile, separated by spaces.")
        super().__init__([self.method, self.parameter, self.values])
        self.method.changed.connect(self._on_method_changed)
        self.parameter.changed.connect(self._propose_values)
        self._propose_values()

    @property
    def methods(self) -> list[Method]:
        """The method for each value. Raises `InputError` for a value that it does not take."""
        values = [value.strip(",;") for value in self.values.value.split()]
        if self.parameter.value.kind != "number":  # there a comma may be a decimal one
            values = self.values.value.replace(",", " ").split()
        if not 0 < len(values) <= MOST_TILES:
            raise InputError(f"Type 1 to {MOST_TILES} values to compare, separated by spaces.")
        name = self.parameter.value.name
        return [self.method.value(**{name: value}) for value in values]

    def _parameters(self, _: Any) -> list[tuple[str, Parameter]]:
        return [(p.title, p) for p in sweepable_parameters(self.method.value)]

    def _on_method_changed(self) -> None:
        with self.parameter.changed.blocked():
            self.parameter.native.clear()
            self.parameter.reset_choices()
        self._propose_values()

    def _propose_values(self) -> None:
        self.values.value = usual_values(self.parameter.value)


def sweepable_parameters(method: type[Method]) -> list[Parameter]:
    """Return the parameters whose value is one word. Components depend on the colour space."""
    return [parameter for parameter in parameters_of(method) if parameter.kind != "names"]


def usual_values(parameter: Parameter) -> str:
    """Return values worth trying, as the user would type them."""
    if parameter.sweep_values:
        return " ".join(map(str, parameter.sweep_values))
    if parameter.kind == "boolean":
        return "false true"
    if parameter.kind == "choice":
        return " ".join(parameter.choices)
    low, high = parameter.minimum or 0, parameter.maximum or np.inf
    if high - low <= 1:
        values = np.linspace(low, high, 5)[int(parameter.minimum_excluded) :]
    else:
        middle = 20 if parameter.default == AUTO else parameter.default or 1
        values = np.clip(np.multiply(middle, [0.5, 1, 2]), low, high)
    values = np.ceil(values) if parameter.kind == "integer" else values
    return " ".join(f"{value:g}" for value in np.unique(values))


class LayerTicks(Form):
    """The Labels layers that may join. It is hidden while there are none."""

    def __init__(self, viewer: Viewer) -> None:
        self._seen_kept: WeakSet[Layer] = WeakSet()
        self._taken: list[Layer] = []
        self.list = LayerList(
            viewer,
            lambda layer: isinstance(layer, Labels) and layer not in self._taken,
            label="Also compare",
            tooltip="Click Labels layers to include them: kept results, or labels from elsewhere.",
        )
        super().__init__([self.list])

    def offer(self, image: Layer | None, taken: list[Layer]) -> None:
        """List the layers that are not `taken`, and select newly kept results for this image."""
        self._taken = taken
        chosen = self.list.value
        self.list.reset_choices()
        kept = [x for x in self.list.choices if x not in self._seen_kept and _kept_for(x, image)]
        self._seen_kept.update(kept)
        self.list.value = [layer for layer in self.list.choices if layer in (*chosen, *kept)]
        self.list.max_height = 8 + _ROW_HEIGHT * min(3, len(self.list.choices))
        self.visible = bool(self.list.choices)


def _kept_for(layer: Layer, image: Layer | None) -> bool:
    if image is None or layer not in origins or not origins[layer].kept:
        return False
    return layer.metadata.get(METADATA_KEY, {}).get("source") == image.name
