"""The layers through which the user guides a method: scribbles, examples, background, markers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes
from napari.viewer import Viewer
from psygnal import Signal

from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.widgets.inputs import guide_layers
from napari_fuzzyseg.widgets.inputs.class_list import ClassList
from napari_fuzzyseg.widgets.inputs.outlining import number_outlines
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.inputs.picking import toggle_example
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.shape_mask import ShapeObjects
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.parts.controls import Column, Form, LayerChoice, Row, Text, button
from napari_fuzzyseg.widgets.parts.runner import Runner

_SCRIBBLE_HINT = "Paint on one class. Then click the next number, and paint on another."
_MARKER_HINT = "Click once in each object that is missed or wrongly joined."
_OUTLINE_HINT = "Draw around one to a few typical objects, with the brush or the polygon tool."
_PICK_HINT = "Click objects that are right. Click an example to remove it."
_BACKGROUND_HINT = "Paint over what is not an object."
_NARROW_BUTTON = 64  # pixels, so that four fit the dock in any style
_CLICK = 4  # pixels on screen; a longer drag pans


class Guides(Column):
    """The buttons that start guiding, and the choice of the layers that guide a search for objects.

    `picked` fires when another layer is chosen, and `wants_result` when there is none to click on.
    """

    picked = Signal()
    wants_result = Signal()

    def __init__(
        self,
        viewer: Viewer,
        method: type[Method],
        inputs: InputPicker,
        runner: Runner,
        result: Callable[[], Labels | None],
    ) -> None:
        """`result` returns the labels on show."""
        self._viewer, self._inputs, self._runner, self._result = viewer, inputs, runner, result
        self.examples = self._choice(
            "Examples", "Outlined objects, from which it learns to find the rest.", Labels, Shapes
        )
        self.background = self._choice("Not objects", "Strokes on what is not an object.", Labels)
        self.markers = self._choice("Markers", "Each point gets an object of its own.", Points)
        self.outline_button = button("Outline", _OUTLINE_HINT, self._outline)
        self.pick_button = button("Pick", _PICK_HINT, self._pick)
        self.pick_button.native.setCheckable(True)
        self.background_button = button("Not objects", _BACKGROUND_HINT, self._paint_background)
        self.classes = ClassList()
        self.add_button = button(
            "Add class", "Paint with a further number.", self.classes.add_class
        )
        self._choices, buttons = {"mask": inputs.mask}, []
        if method.takes_examples:
            self._choices |= {"examples": self.examples, "background": self.background}
            buttons += [self.outline_button, self.pick_button, self.background_button]
        for each in buttons:
            each.min_width = _NARROW_BUTTON
        if method.finds_objects:
            self.button = button("Markers", _MARKER_HINT, self._place_markers)
            buttons += [self.button] * method.guided
            self._choices |= {"markers": self.markers} if method.guided else {}
        else:
            self.button = button("Paint scribbles", _SCRIBBLE_HINT, self._paint_scribbles)
            buttons += [self.button, self.add_button]
            self._choices |= {"scribbles": inputs.scribbles} if method.guided else {}
        self._hint = Text()
        self._rows = Form([self.examples, self.background, self.markers])
        super().__init__([self._rows, self.classes, Row(buttons), self._hint])
        self.visible = method.guided or method.takes_examples
        for choice in self._rows:
            choice.changed.connect(self._on_picked)
        if not method.finds_objects:
            self.classes.chosen.connect(self._paint_scribbles)
            inputs.scribbles.changed.connect(self._list_classes)
            self._list_classes()
        inputs.image.changed.connect(self._choose_companions)
        viewer.layers.events.inserted.connect(self._on_layer_added, position="last")
        viewer.layers.events.removed.connect(self.reset_choices)
        viewer.layers.events.renamed.connect(self.reset_choices)
        viewer.layers.selection.events.active.connect(self._on_layer_selected)
        self._choose_companions()

    @property
    def layers(self) -> list[Layer]:
        """Those that are chosen."""
        chosen = (self._inputs.scribbles.value, *(choice.value for choice in self._rows))
        return [layer for layer in chosen if layer is not None]

    @property
    def teach(self) -> bool:
        """Whether there are scribbles or examples for a fit to learn from."""
        teachers = (self._inputs.scribbles.value, self.examples.value)
        return any(map(guide_layers.is_marked, teachers))

    def reset_choices(self, *_: Any) -> None:
        """List the layers anew. A row shows only if it has a layer that no other row has taken."""
        for choice in self._rows:
            choice.reset_choices()
        for choice in self._rows:
            has_use = choice.value is not None or set(choice.choices) - {None, *self.layers}
            choice.visible = choice in self._choices.values() and bool(has_use)

    def added_to(self, source: Selection) -> Selection:
        """Return the source with the examples, the background and the points that lie on it."""
        examples = self.examples.value
        return replace(
            source,
            examples=ShapeObjects.of(examples, source.layout)
            if isinstance(examples, Shapes)
            else source.overlay(examples, "layer of examples"),
            background=source.overlay(self.background.value, "layer of background strokes"),
            markers=self._markers_on(source),
        )

    def _choice(self, label: str, tooltip: str, *kinds: type[Layer]) -> LayerChoice:
        def accepts(layer: Layer) -> bool:
            return isinstance(layer, kinds) and self._inputs.offers(layer)

        return LayerChoice(self._viewer, accepts, optional=True, label=label, tooltip=tooltip)

    def _markers_on(self, source: Selection) -> Any:
        if (points := self.markers.value) is None or not len(points.data):
            return None
        world = LayerTransform.of(points).to_world(points.data)
        pixels = np.rint(source.transform.to_pixels(world)).astype(np.intp)
        inside = pixels[((pixels >= 0) & (pixels < source.layout.label_shape)).all(axis=1)]
        return inside if len(inside) else None

    def _choose_companions(self, *, among: Sequence[Layer] | None = None) -> None:
        """Choose the layers named for the image, like "scribbles (coins)", and drop another's."""
        image = self._inputs.image.value
        for word, choice in self._choices.items():
            choice.reset_choices()
            named = [
                layer
                for layer in choice.choices
                if image and layer and _is_companion_of(image, layer, word)
            ]
            if named and (among is None or named[0] in among):
                choice.value = named[0]
            elif not named and among is None and _is_companion(choice.value, word):
                choice.value = None
        self.reset_choices()

    def _on_layer_added(self, event: Any) -> None:
        self._choose_companions(among=[event.value])

    def _on_picked(self) -> None:
        self.reset_choices()
        self.picked.emit()

    def _list_classes(self) -> None:
        self.classes.follow(self._inputs.scribbles.value)
        self.add_button.visible = self._inputs.scribbles.value is not None

    def _paint_scribbles(self) -> None:
        self.resume_painting(_SCRIBBLE_HINT)

    def resume_painting(self, hint: str) -> None:
        """Select the brush on the scribbles."""
        self._pick_up(self._inputs.scribbles, guide_layers.add_scribbles, "paint", hint)

    def _paint_background(self) -> None:
        self._pick_up(self.background, guide_layers.add_background, "paint", _BACKGROUND_HINT)

    def _place_markers(self) -> None:
        self._pick_up(self.markers, guide_layers.add_markers, "add", _MARKER_HINT)

    def _outline(self) -> None:
        tool = "add_polygon" if isinstance(self.examples.value, Shapes) else "paint"
        layer = self._pick_up(self.examples, guide_layers.add_examples, tool, _OUTLINE_HINT)
        if isinstance(layer, Labels):
            number_outlines(layer)
            guide_layers.sharpen_pen(self._viewer, layer)

    def _pick(self) -> None:
        """Objects are copied pixel by pixel, so examples of another kind move to a new layer."""
        if not self.pick_button.native.isChecked():
            self._stop_picking()
            return
        anew = not isinstance(getattr(self.examples.value, "data", None), np.ndarray)
        layer = self._pick_up(
            self.examples, guide_layers.add_examples, "pan_zoom", _PICK_HINT, anew
        )
        self.pick_button.native.setChecked(layer is not None)
        if isinstance(layer, Labels):
            number_outlines(layer)
            guide_layers.sharpen_pen(self._viewer, layer)
            layer.mouse_drag_callbacks.append(self._on_press)
            layer.events.mode.connect(self._stop_picking)
            if self._result() is None:
                self.wants_result.emit()

    def _on_layer_selected(self, event: Any) -> None:
        callbacks = event.value.mouse_drag_callbacks if event.value else ()
        self.pick_button.native.setChecked(self._on_press in callbacks)

    def _stop_picking(self) -> None:
        self.pick_button.native.setChecked(False)
        for layer in self._viewer.layers:
            if self._on_press in layer.mouse_drag_callbacks:
                layer.mouse_drag_callbacks.remove(self._on_press)
                self._hint.say("")

    def _on_press(self, layer: Labels, event: Any) -> Iterator[None]:
        start, is_left = np.array(event.pos), event.button == 1
        yield
        while event.type == "mouse_move":
            yield
        is_click = is_left and np.abs(event.pos - start).max() <= _CLICK
        if is_click and len(event.dims_displayed) == 2:
            toggle_example(layer, self._result(), event)

    def _pick_up(
        self,
        choice: LayerChoice,
        add: Callable[[Viewer, Selection], Layer],
        tool: str,
        hint: str,
        anew: bool = False,
    ) -> Layer | None:
        """Select a tool on the chosen layer, or on a new one. Returns None if there is no image."""
        self._stop_picking()
        with self._runner.reporting_errors():
            if choice.value is None or anew:
                layer = add(self._viewer, self.added_to(self._inputs.snapshot()))
                choice.reset_choices()
                choice.value = layer
            layers, layer = self._viewer.layers, choice.value
            if layer is not layers[-1]:
                layers.move(layers.index(layer), len(layers))
            if not layer.visible:  # setting it redraws the layer, which passes for an edit
                layer.visible = True
            layers.selection.active, layer.mode = layer, tool
            self._hint.say(hint)
            return layer
        return None


def _is_companion_of(image: Layer, layer: Layer, word: str) -> bool:
    """The image's name may be followed by its telling words."""
    return bool(re.fullmatch(rf"{word} \({re.escape(image.name)}(: .+)?\)", layer.name))


def _is_companion(layer: Layer | None, word: str) -> bool:
    return layer is not None and layer.name.startswith(f"{word} (")
