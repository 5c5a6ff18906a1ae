"""The Measure widget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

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
from napari_fuzzyseg.widgets.inputs.labels_picker import LabelsPicker
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.viewport import look_at
from napari_fuzzyseg.widgets.layers.edits import EditWatch
from napari_fuzzyseg.widgets.layers.features import class_names_of, store_measurements
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.parts.controls import Text, button
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.parts.table import Table

_DIAMETERS_IN_VIEW = 6
_PAUSE_MS = 600  # after the last edit, before the labels are measured again


class MeasureWidget(Dock):
    """Tabulates a Labels layer, and keeps the values in its features."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        picker = LabelsPicker(self.viewer, "The objects or classes to measure.", self._is_in_use)
        self.layer, self.inputs = picker.layer, picker.inputs
        self.runner = Runner("Measure every label.")
        self.headline = Text()
        self.table = Table("Click a row to go to that label.", most_rows=14)
        self.export_button = button("Export CSV…", "Save the table.", self._ask_export)
        self.export_button.enabled = False
        about = Text("Size, position, shape and intensity of each object or class.")
        self.extend([about, picker, self.runner, self.headline, self.table, self.export_button])
        self._measured: tuple[Labels, Selection] | None = None
        self._edits: EditWatch | None = None
        self._pause = QTimer(self.native)
        self._pause.setSingleShot(True)
        self._pause.setInterval(_PAUSE_MS)
        self._pause.timeout.connect(self._follow_edits)
        for signal in (self.layer.changed, self.closed):
            signal.connect(self._clear)
        self.runner.run_button.clicked.connect(lambda: self._run())
        self.table.row_clicked.connect(self.find)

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

    def _is_in_use(self) -> bool:
        return self._measured is not None or self.runner.busy

    def _clear(self) -> None:
        self._pause.stop()
        self._show_table(None)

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
        self._edits = EditWatch(layer, self._on_labels_edited)
        then(table)

    def _on_labels_edited(self) -> None:
        self.headline.say("The labels have changed, and are being measured again.")
        self._pause.start()

    def _follow_edits(self) -> None:
        if self.runner.busy:  # perhaps with an export, which must not be superseded
            self._pause.start()
        else:
            self._run()

    def _show_table(self, table: pd.DataFrame | None) -> None:
        if self._edits is not None:
            self._edits.close()
        self._measured = self._edits = None
        self.headline.say("")
        self.table.show_frame(table)
        self.export_button.enabled = table is not None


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
