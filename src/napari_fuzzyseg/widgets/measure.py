"""The Measure widget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels
from napari.viewer import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError, warn
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.widgets.axes import guess_axes
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.viewport import look_at
from napari_fuzzyseg.widgets.layers.features import class_names_of, store_measurements
from napari_fuzzyseg.widgets.layers.origins import is_corrected, origins
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Form, LayerChoice, Text, button
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.parts.table import Table

_DIAMETERS_IN_VIEW = 6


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
        self._is_picked = False
        self._settling = QTimer(self.native)
        self._settling.setSingleShot(True)
        self._settling.timeout.connect(self._on_settled)
        self._choose_likeliest_labels()
        self._on_labels_chosen()
        self.layer.changed.connect(self._on_labels_chosen)
        self.layer.native.activated.connect(self._on_picked_by_hand)
        self.runner.run_button.clicked.connect(lambda: self._run())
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
        centre = [*(values.filter(like="centroid_").to_numpy(float) / source.layout.spacing)]
        if source.layout.frame_axis is not None:
            centre.insert(source.layout.label_frame_axis or 0, values["frame"])
        shown = source.first.layout  # whose pixel size may not be the table's
        diameter = values["equivalent_diameter"] * shown.spacing[-1] / source.layout.spacing[-1]
        whole = max(np.multiply(shown.label_shape[-2:], shown.spacing[-2:]))
        extent = min(_DIAMETERS_IN_VIEW * diameter, whole)
        look_at(self.viewer, source.transform, centre, extent)
        layer.selected_label = int(values["label"])

    def export(self, path: Path) -> None:
        """Measure the labels as they are now, and write that table as CSV."""
        self._run(lambda table: write_text(path, to_csv(table)))

    def _ask_export(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self.native, "Export", "measurements.csv", "*.csv")
        if name:
            self.export(Path(name))

    def _choose_likeliest_labels(self) -> None:
        """Choose the newest result, or a version of it that was corrected by hand."""
        listed = [layer for layer in self.layer.choices if layer is not None]
        whole = [layer for layer in listed if not _about(layer).get("preview")]
        shown = [layer for layer in whole if layer.visible] or whole
        if likely := [layer for layer in shown if _is_result(layer)] or shown:
            source = _about(likely[-1]).get("source")
            versions = [layer for layer in whole if _about(layer).get("source") == source]
            self.layer.value = [likely[-1], *filter(is_corrected, versions)][-1]

    def _on_labels_chosen(self) -> None:
        self._show_table(None)
        if (layer := self.layer.value) is None:
            return
        inputs, about = self.inputs, _about(layer)
        inputs.reset_choices()
        named = {each.name: each for each in inputs.image.choices if each is not None}
        if "source" in about:  # without its image, another one's intensities would mislead
            inputs.image.value = named.get(about["source"], layer)
        axes, image = about.get("axes", ""), inputs.image.value
        if image is layer or not axes:
            own = axes.replace("C", "").replace("S", "")
            time = own.index("T") if "T" in own and len(own) == layer.ndim else guess_axes(layer)[1]
            if time is not None and inputs.frame_axis.value is None and image.ndim == layer.ndim:
                inputs.frame_axis.value = time
            return
        has_channels = "C" in axes and not about["channels"]
        inputs.channel_axis.value = axes.index("C") if has_channels else None
        inputs.frame_axis.value = axes.index("T") if "T" in axes else None
        inputs.channels.value = [
            named[name] for name in about["channels"] if named.get(name) in inputs.channels.choices
        ]

    def _on_picked_by_hand(self) -> None:
        self._is_picked = True

    def _on_layers_changed(self, _: Any) -> None:
        before = self.layer.value
        self.layer.reset_choices()
        self._is_picked &= self.layer.value is before
        self._settling.start()  # a new layer is described only after it is inserted

    def _on_settled(self) -> None:
        if not self._is_picked and self._measured is None and not self.runner.busy:
            self._choose_likeliest_labels()

    def _run(self, then: Callable[[pd.DataFrame], object] = lambda table: None) -> None:
        with self.runner.reporting_errors():
            layer = self.layer.value
            source = None if layer is None else self.inputs.snapshot()
            if source is None or (overlay := source.overlay(layer, "label image")) is None:
                raise InputError("There is no Labels layer. Segment an image first.")
            uncertainty = origins[layer].result.uncertainty if layer in origins else None
            source, overlay = _sized_by_labels(source, overlay)
            work = partial(_measure, source, overlay, uncertainty, class_names_of(layer))
            self.runner.start(work, partial(self._show, layer, source, then))

    def _show(
        self,
        layer: Labels,
        source: Selection,
        then: Callable[[pd.DataFrame], object],
        table: pd.DataFrame,
    ) -> None:
        self._show_table(table)
        self._measured = layer, source
        unit = source.layout.unit or "pixel"
        self.headline.say(f"{table.label.nunique():,} labels. The unit of length is {unit}.")
        store_measurements(layer, table)
        for event in (layer.events.paint, layer.events.data):
            event.connect(self._on_labels_edited)
        then(table)

    def _on_labels_edited(self, event: Any) -> None:
        if self._measured is not None and event.source is self._measured[0]:
            self.headline.say("The labels have changed. Run and Export measure them again.")

    def _show_table(self, table: pd.DataFrame | None) -> None:
        self._measured = None
        self.headline.say("")
        self.table.show_frame(table)
        self.export_button.enabled = table is not None


def _about(layer: Labels) -> dict[str, Any]:
    return layer.metadata.get(METADATA_KEY, {})


def _is_result(layer: Labels) -> bool:
    return layer in origins or "file" in _about(layer)


def _sized_by_labels(source: Selection, labels: Overlay) -> tuple[Selection, Overlay]:
    """Give an image the pixel size that only its labels have, if they match pixel for pixel."""
    own, layout = labels.layer.layout, source.layout
    is_matched = own.spatial_shape == layout.spatial_shape and np.allclose(
        labels.layout.affine, layout.affine
    )
    if layout.is_calibrated or not (own.is_calibrated and is_matched):
        return source, labels
    layout = layout.replace(spacing=own.spacing, unit=own.unit)
    placed = labels.layout.replace(affine=layout.affine, unit=own.unit)
    return replace(source, layout=layout), replace(labels, layout=placed, onto=layout)


def _measure(
    source: Selection, labels: Overlay, uncertainty: Array | None, names: dict[int, str]
) -> pd.DataFrame:
    if uncertainty is not None and uncertainty.shape != source.layout.label_shape:
        uncertainty = None
    warn(labels.layout.notes)
    placed = labels.image() if source.only_label is None else labels.aligned()
    image = source.image() if source.only_label is None else None
    return measure(placed, image, uncertainty=uncertainty, class_names=names)
