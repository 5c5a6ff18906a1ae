"""The Colour spaces widget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from magicgui.widgets import SpinBox
from napari.viewer import Viewer

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.comparison.components import Component, components_of
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.tiles.fitting import frames_to_fit
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.color_spaces import HUE
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.suggestions import DEFAULT_METHOD, method_for_component
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.methods import open_method_widget
from napari_fuzzyseg.widgets.parts.controls import Choice, Form, Row, Text, button
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.plot import ThemedFigure
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.parts.table import Table

_THUMBNAIL = 160  # pixels along the longer side
_MOST_SHOWN = 4
_BINS = 48
_COLUMN_HELP = {
    "space": "The colour space.",
    "component": "One of its axes, such as L for lightness or H for hue.",
    "separation": "The share of the component's variance that lies between the classes, 0 to 1.",
}


@dataclass(frozen=True, eq=False)
class _Analysis:
    source: Selection
    components: list[Component]
    thumbnail: Frame

    @classmethod
    def of(cls, source: Selection, n_classes: int) -> Self:
        frames = frames_to_fit([source.image()], DEFAULT_METHOD())
        fullest = max(frames, key=lambda frame: frame.n_valid)
        return cls(source, components_of(frames, n_classes), _thumbnail(fullest))

    def of_space(self, space: str) -> list[Component]:
        return [component for component in self.components if component.space == space]


class ColorSpacesWidget(Dock):
    """Shows a colour space's components side by side, and ranks those of all spaces."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._analysis: _Analysis | None = None
        self._ranked: list[Component] = []
        self.inputs = InputPicker(self.viewer)
        self.n_classes = SpinBox(
            value=2,
            min=2,
            max=10,
            label="Classes",
            tooltip="How many classes, if none is scribbled.",
        )
        self.space = Choice(choices=self._spaces, label="Show", tooltip="The colour space on show.")
        self.runner = Runner("Find the components of every colour space.")
        self.headline = Text()
        self.figure = ThemedFigure(self.viewer, "Each component above its histogram.", height=190)
        self.table = Table("Click a row to see its colour space.", most_rows=6)
        self._actions = Row(
            [
                button("Add as layers", "Add this space's components as layers.", self.add_layers),
                button(
                    f"Use in {DEFAULT_METHOD.title}",
                    "Cluster the selected component, or else the best.",
                    self.use,
                ),
            ],
            enabled=False,
        )
        about = Text("Which colour component tells your classes apart? Scribble them, or just Run.")
        self.extend([about, self.inputs, Form([self.n_classes]), self.runner, self.headline])
        self.extend([Form([self.space]), self.figure, self.table, self._actions])
        self.runner.run_button.clicked.connect(self._run)
        self.space.changed.connect(self._draw)
        self.table.row_clicked.connect(self._show_row)

    def add_layers(self) -> None:
        """Add the components on show as image layers, at full size."""
        if self._analysis is not None:
            source, components = self._analysis.source, self._analysis.of_space(self.space.value)
            work = partial(_full_images, source, components)
            self.runner.start(work, partial(self._add_images, source))

    def use(self) -> None:
        """Open the default method on the selected component."""
        component = self._ranked[self.table.selected_row or 0]
        method = method_for_component(component.space, component.name)
        open_method_widget(self.viewer, Recipe(method), self.inputs)

    def _spaces(self, _: Any) -> list[str]:
        components = self._analysis.components if self._analysis else []
        return list(dict.fromkeys(component.space for component in components))

    def _run(self) -> None:
        with self.runner.reporting_errors():
            work = partial(_Analysis.of, self.inputs.snapshot(), self.n_classes.value)
            self.runner.start(work, self._show)

    def _show(self, analysis: _Analysis) -> None:
        self._analysis = analysis
        self._ranked = sorted(analysis.components, key=lambda component: -component.separation)
        rows = [(each.space, each.name, each.separation) for each in self._ranked]
        table = pd.DataFrame(rows, columns=["space", "component", "separation"])
        self.table.show_frame(table, tooltips=_COLUMN_HELP)
        best = self._ranked[0]
        self.headline.say(
            f"Component “{best.name}” of the space “{best.space}” separates the classes best."
            if len(rows) > 1
            else "A grey image has only one component. Choose a colour image, or more channels."
        )
        self._actions.enabled = True
        with self.space.changed.blocked():
            self.space.reset_choices()
            self.space.value = best.space
        self._draw()

    def _show_row(self, row: int) -> None:
        self.space.value = self._ranked[row].space

    def _draw(self) -> None:
        if self._analysis is not None:
            components = self._analysis.of_space(self.space.value)
            best = [each for each in self._ranked if each in components][:_MOST_SHOWN]
            shown = [each for each in components if each in best]
            self.figure.paint(partial(_draw_components, shown, self._analysis.thumbnail))

    def _add_images(self, source: Selection, images: dict[Component, Floats]) -> None:
        for component, image in reversed(images.items()):
            self.viewer.add_image(
                source.transform.place(image),
                name=f"{source.title} {component.space} {component.name}",
                rgb=False,
                colormap="twilight_shifted" if component.name == HUE else "gray",
                metadata={METADATA_KEY: {"source": source.name}},
                **source.transform.layer_kwargs(),
            )


def _thumbnail(frame: Frame) -> Frame:
    """Return a small version of the frame, or of its middle slice."""
    step = max(1, max(frame.shape[-2:]) // _THUMBNAIL)
    key: Any = (
        *(n // 2 for n in frame.shape[:-2]),
        slice(None, None, step),
        slice(None, None, step),
    )
    valid = None if frame.valid is None else frame.valid[key].copy()
    return replace(frame, pixels=frame.pixels[key].copy(), valid=valid, scribbles=None)


def _full_images(source: Selection, components: Sequence[Component]) -> dict[Component, Floats]:
    image = source.image()
    if np.prod(image.label_shape, dtype=float) > 1 << 28:
        raise InputError("Components are added for up to 268 million pixels. Crop the image.")
    frames, axis = image.frames(), image.label_frame_axis or 0
    return {
        component: np.stack([component.image(frame) for frame in frames], axis).reshape(
            image.label_shape
        )
        for component in components
    }


def _draw_components(
    components: Sequence[Component], thumbnail: Frame, figure: Any, ink: str
) -> None:
    pictures, histograms = figure.subplots(2, len(components), squeeze=False, height_ratios=(2, 1))
    aspect = thumbnail.spacing[-2] / thumbnail.spacing[-1]
    for component, picture, histogram in zip(components, pictures, histograms, strict=True):
        is_hue = component.name == HUE
        low, high = (-180, 180) if is_hue else np.percentile(component.values, (0.1, 99.9))
        colormap = "twilight_shifted" if is_hue else "gray"
        picture.imshow(component.image(thumbnail), colormap, vmin=low, vmax=high, aspect=aspect)
        picture.set_title(f"{component.name}: {component.separation:.2f}", color=ink, fontsize=9)
        counts, edges = np.histogram(component.values.astype(float), _BINS, (low, high))
        histogram.stairs(np.sqrt(counts), edges, fill=True, color=ink, alpha=0.7)
        picture.set_axis_off()
        histogram.set_axis_off()
