"""The layers through which the user guides a method: scribbles for classes, points for objects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points
from napari.viewer import Viewer

from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.palette import class_colormap
from napari_fuzzyseg.widgets.parts.controls import Column, Form, LayerChoice, Text, button
from napari_fuzzyseg.widgets.parts.runner import Runner

_SCRIBBLE_HINT = "Dab on one class, press = for the next number, and dab on the next class."
_MARKER_HINT = "Click once in each object that is missed or wrongly joined."
_BRUSH_ON_SCREEN = 12  # pixels
_LONGEST_SCRIBBLE_SIDE = 8192  # napari cannot draw much larger layers at their full size


class Guides(Column):
    """The button that starts guiding, and for a method that finds objects its layer of points."""

    def __init__(
        self, viewer: Viewer, method: type[Method], inputs: InputPicker, runner: Runner
    ) -> None:
        self._viewer, self._inputs, self._runner = viewer, inputs, runner
        self.markers = LayerChoice(
            viewer,
            lambda layer: isinstance(layer, Points),
            optional=True,
            label="Markers",
            tooltip="Each point gets an object of its own.",
        )
        if method.finds_objects:
            self.button = button("Place markers", _MARKER_HINT, self._place_markers)
        else:
            self.button = button("Paint scribbles", _SCRIBBLE_HINT, self._paint_scribbles)
        self._hint = Text()
        super().__init__([Form([self.markers]), self.button, self._hint])
        self[0].visible, self.visible = method.finds_objects, method.guided
        self._choices = {"mask": inputs.mask}
        if method.guided and method.finds_objects:
            self._choices["markers"] = self.markers
        elif method.guided:
            self._choices["scribbles"] = inputs.scribbles
        inputs.image.changed.connect(self._choose_companions)
        viewer.layers.events.inserted.connect(self._on_layer_added, position="last")
        viewer.layers.events.removed.connect(self.reset_choices)
        self._choose_companions()

    @property
    def layers(self) -> list[Layer]:
        """The chosen scribbles and markers."""
        chosen = (self._inputs.scribbles.value, self.markers.value)
        return [layer for layer in chosen if layer is not None]

    def with_markers(self, source: Selection) -> Selection:
        """Return the source with those of the points that lie on it."""
        if (points := self.markers.value) is None or not len(points.data):
            return source
        world = LayerTransform.of(points).to_world(points.data)
        pixels = np.rint(source.transform.to_pixels(world)).astype(np.intp)
        inside = pixels[((pixels >= 0) & (pixels < source.layout.label_shape)).all(axis=1)]
        return replace(source, markers=inside) if len(inside) else source

    def _choose_companions(self, *, among: Sequence[Layer] | None = None) -> None:
        """Choose the layers named for the image, like "scribbles (coins)", and drop another's."""
        image = self._inputs.image.value
        for word, choice in self._choices.items():
            choice.reset_choices()
            named = [
                layer
                for layer in choice.choices
                if image and layer and layer.name == f"{word} ({image.name})"
            ]
            if named and (among is None or named[0] in among):
                choice.value = named[0]
            elif not named and among is None and _is_companion(choice.value, word):
                choice.value = None

    def _on_layer_added(self, event: Any) -> None:
        self._choose_companions(among=[event.value])

    def _paint_scribbles(self) -> None:
        self._pick_up(self._inputs.scribbles, add_scribbles, "paint", _SCRIBBLE_HINT)

    def _place_markers(self) -> None:
        self._pick_up(self.markers, add_markers, "add", _MARKER_HINT)

    def _pick_up(
        self, choice: LayerChoice, add: Callable[[Viewer, Selection], Layer], tool: str, hint: str
    ) -> None:
        with self._runner.reporting_errors():
            if choice.value is None:
                layer = add(self._viewer, self._inputs.snapshot())
                choice.reset_choices()
                choice.value = layer
            self._viewer.layers.selection.active = choice.value
            choice.value.visible, choice.value.mode = True, tool
            self._hint.say(hint)


def _is_companion(layer: Layer | None, word: str) -> bool:
    return layer is not None and layer.name.startswith(f"{word} (")


def add_scribbles(viewer: Viewer, source: Selection) -> Labels:
    """Add an empty Labels layer on the image, with a brush that suits the zoom."""
    step = math.ceil(max(source.layout.label_shape[-2:]) / _LONGEST_SCRIBBLE_SIDE)
    shape = (
        *source.layout.label_shape[:-2],
        *(math.ceil(n / step) for n in source.layout.label_shape[-2:]),
    )
    transform = source.transform.coarsened(np.divide(source.layout.label_shape, shape))
    layer = viewer.add_labels(
        transform.place(np.zeros(shape, np.uint8)),
        name=f"scribbles ({source.name})",
        opacity=1,
        colormap=class_colormap(),
        **transform.layer_kwargs(),
    )
    layer.brush_size = _brush_size(viewer, source.layout.spacing[-1] * step)
    return layer


def add_markers(viewer: Viewer, source: Selection) -> Points:
    """Add an empty Points layer on the image."""
    return viewer.add_points(
        ndim=len(source.transform.scale),
        name=f"markers ({source.name})",
        size=_brush_size(viewer, source.layout.spacing[-1]),
        face_color="white",
        border_color="black",
        **source.transform.layer_kwargs(),
    )


def _brush_size(viewer: Viewer, pixel_size: float) -> int:
    return max(1, round(_BRUSH_ON_SCREEN / viewer.scene.camera.zoom / pixel_size))
