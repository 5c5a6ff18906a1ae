"""The Measure widget."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels
from napari.viewer import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.widgets.controls import Form, LayerChoice, Text, button
from napari_fuzzyseg.widgets.dock import Dock
from napari_fuzzyseg.widgets.inputs import METADATA_KEY, InputPicker
from napari_fuzzyseg.widgets.kept import origins
from napari_fuzzyseg.widgets.overlay import Overlay
from napari_fuzzyseg.widgets.runner import Runner
from napari_fuzzyseg.widgets.selection import Selection
from napari_fuzzyseg.widgets.table import Table

_DIAMETERS_IN_VIEW = 6
_MEASURED = "fuzzyseg_measured"  # in a layer's metadata: the features that came from here


class MeasureWidget(Dock):
    """Tabulates a Labels layer, and keeps the values in its features."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.layer = LayerChoice(
            self.viewer,
            lambda layer: isinstance(layer, Labels),
            label="Labels",
            tooltip="The objects or classes to measure.",
        )
        self.inputs = InputPicker(self.viewer, scribbles=False, labels_as_image=True)
        self.inputs.image.tooltip = "Gives the intensities, the axes and the pixel size."
        self.inputs.mask.visible = False
        self.runner = Runner("Measure every label.")
        self.headline = Text()
        self.table = Table("Click a row to go to that label.", most_rows=14)
        self.export_button = button("Export CSV…", "Save the table.", self._ask_export)
        self.export_button.enabled = False
        about = Text("Size, position, shape and intensity of each object or class.")
        controls = [about, Form([self.layer]), self.inputs, self.runner]
        self.extend([*controls, self.headline, self.table, self.export_button])
        self._measured: tuple[Labels, Selection] | None = None
        self._choose_top_labels()
        self._choose_its_image()
        self.layer.changed.connect(self._choose_its_image)
        self.runner.run_button.clicked.connect(self._run)
        self.table.row_clicked.connect(self.find)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._on_layers_changed)

    def find(self, row: int) -> None:
        """Centre the view on the label in a row of the table, and select it."""
        if self._measured is None:
            return
        layer, source = self._measured
        values = self.table.frame.iloc[row]
        centre = [*(values.filter(like="centroid_").to_numpy() / source.layout.spacing)]
        if source.layout.frame_axis is not None:
            centre.insert(source.layout.label_frame_axis or 0, values["frame"])
        pixel = np.zeros((1, len(source.transform.scale)))
        pixel[0, source.transform.label_axes] = centre
        dims, camera = self.viewer.dims, self.viewer.scene.camera
        world = np.array(dims.point, float)
        world[-pixel.shape[1] :] = source.transform.to_world(pixel)[0]
        dims.point = tuple(world)
        camera.center = tuple(world[list(dims.displayed)])
        whole = max(np.multiply(source.layout.label_shape[-2:], source.layout.spacing[-2:]))
        extent = min(_DIAMETERS_IN_VIEW * values["equivalent_diameter"], whole)
        camera.zoom = min(self.viewer.canvas.size) / extent
        layer.selected_label = int(values["label"])

    def export(self, path: Path) -> None:
        """Write the table as CSV."""
        with self.runner.reporting_errors():
            write_text(path, to_csv(self.table.frame))

    def _ask_export(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self.native, "Export", "measurements.csv", "*.csv")
        if name:
            self.export(Path(name))

    def _choose_top_labels(self) -> None:
        shown = [layer for layer in self.layer.choices if layer is not None and layer.visible]
        if computed := [layer for layer in shown if layer in origins] or shown:
            self.layer.value = computed[-1]

    def _choose_its_image(self) -> None:
        if (layer := self.layer.value) is not None:
            name = layer.metadata.get(METADATA_KEY, {}).get("source")
            for image in self.inputs.image.choices:
                if image is not None and image.name == name:
                    self.inputs.image.value = image

    def _on_layers_changed(self, _: Any) -> None:
        self.layer.reset_choices()
        if self._measured is not None and self._measured[0] not in self.viewer.layers:
            self._show_table(None)

    def _run(self) -> None:
        with self.runner.reporting_errors():
            layer = self.layer.value
            source = None if layer is None else self.inputs.snapshot()
            if (
                source is None
                or (overlay := self.inputs.overlay(layer, source.layout.label_shape)) is None
            ):
                raise InputError("There is no Labels layer. Segment an image first.")
            uncertainty = origins[layer].result.uncertainty if layer in origins else None
            work = partial(_measure, source, overlay, uncertainty)
            self.runner.start(work, partial(self._show, layer, source))

    def _show(self, layer: Labels, source: Selection, table: pd.DataFrame) -> None:
        self._show_table(table)
        self._measured = layer, source
        unit = source.layout.unit or "pixel"
        self.headline.say(f"{table.label.nunique():,} labels. The unit of length is {unit}.")
        _store_features(layer, table)

    def _show_table(self, table: pd.DataFrame | None) -> None:
        self._measured = None
        self.headline.say("")
        self.table.show_frame(table)
        self.export_button.enabled = table is not None


def _measure(source: Selection, labels: Overlay, uncertainty: Array | None) -> pd.DataFrame:
    if uncertainty is not None and uncertainty.shape != source.layout.label_shape:
        uncertainty = None
    placed = source.layout.with_data(labels.array())
    return measure(
        placed, source.image() if source.only_label is None else None, uncertainty=uncertainty
    )


def _store_features(layer: Labels, table: pd.DataFrame) -> None:
    """Add the table to the features. A label that is in several frames gets its means."""
    measured = table.rename(columns={"label": "index"})
    if measured["index"].duplicated().any():
        measured = measured.drop(columns="frame").groupby("index", as_index=False).mean()
    own = _own_features(layer).drop(columns=measured.columns.drop("index"), errors="ignore")
    layer.features = measured if own.shape[1] == 1 else own.merge(measured, "outer", on="index")
    layer.metadata[_MEASURED] = list(measured.columns.drop("index"))
    layer.events.data.connect(_drop_measured_features)


def _own_features(layer: Labels) -> pd.DataFrame:
    own = layer.features.drop(columns=layer.metadata.pop(_MEASURED, []), errors="ignore")
    return own if "index" in own else own.reset_index()  # without it, napari counts the rows


def _drop_measured_features(event: Any) -> None:
    """New data has other labels, which the old values would misdescribe."""
    if _MEASURED in event.source.metadata:
        own = _own_features(event.source)
        event.source.features = own if own.shape[1] > 1 else pd.DataFrame()
