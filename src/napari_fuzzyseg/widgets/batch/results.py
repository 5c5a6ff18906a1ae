"""The list of a folder run's results, each of which opens on a click."""

from collections.abc import Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from napari.layers import Layer
from napari.viewer import Viewer

from napari_fuzzyseg.batch.file_job import FileReport
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.io import files
from napari_fuzzyseg.widgets.layers.file_layers import LayerData, image_layer, labels_layer
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Column, Text
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.parts.table import Table


class Results(Column):
    """Opening a result closes the last one, unless the user has edited or renamed its layers."""

    def __init__(self, viewer: Viewer) -> None:
        self.table = Table("Click a row to open the image with its labels.", most_rows=10)
        self.detail = Text()
        self.opener = Runner()
        self.opener.run_button.text = "Open"
        self.opener.visible = False
        super().__init__([self.table, self.detail, self.opener])
        self._viewer, self._reading = viewer, Reading()
        self._reports: list[FileReport] = []
        self._opened: WeakKeyDictionary[Layer, tuple[str, Any]] = WeakKeyDictionary()
        self.table.row_clicked.connect(self.open)

    def begin(self, reading: Reading) -> None:
        """Empty the list for a run that reads its images this way."""
        self._reading = reading
        self.detail.say("")
        self.replace_all([])

    def add(self, reports: Iterable[FileReport]) -> None:
        self.replace_all([*self._reports, *reports])

    def replace_all(self, reports: Iterable[FileReport]) -> None:
        self._reports = list(reports)
        rows = [(o.input.name, None if o.error else o.count, _status(o)) for o in self._reports]
        frame = pd.DataFrame(rows, columns=["Image", "Found", "Status"]).astype({"Found": "Int64"})
        self.table.show_frame(frame, tooltips={"Found": "The number of classes or objects."})

    def open(self, row: int) -> None:
        report = self._reports[row]
        self.detail.say(" ".join([report.error, *report.notes]).strip())
        if not report.error:
            self.opener.start(partial(_read, report, self._reading), partial(self._show, report))

    def _show(self, report: FileReport, layers: tuple[list[LayerData], Any]) -> None:
        specs, as_read = layers
        present = [layer for layer in self._viewer.layers if layer in self._opened]
        if all(_is_untouched(layer, *self._opened[layer]) for layer in present):
            for layer in present:
                self._viewer.layers.remove(layer)
        self._opened.clear()
        image, labels = (Layer.create(*spec) for spec in specs)
        self._viewer.add_layer(image)  # which may change its name
        labels.metadata[METADATA_KEY] = {"source": image.name, "file": str(report.labels)}
        self._viewer.add_layer(labels)
        self._opened.update({image: (image.name, None), labels: (labels.name, as_read)})
        self._viewer.reset_view()


def _status(report: FileReport) -> str:
    if report.error:
        return "failed"
    done = "corrected" if report.corrected else "done before" if report.was_done else "done"
    return done + ", see note" * bool(report.notes)


def _read(report: FileReport, reading: Reading) -> tuple[list[LayerData], Any]:
    """Return the two layers, and a copy of the labels by which to notice edits."""
    assert report.labels is not None
    image = report.input.open(reading)
    labels = read_stored_labels(report.labels, image)
    specs = [
        image_layer(image, report.input.name),
        labels_layer(labels, files.image_stem(report.labels)),
    ]
    return specs, labels.data.copy() if isinstance(labels.data, np.ndarray) else None


def _is_untouched(layer: Any, name: str, labels: Any) -> bool:
    return layer.name == name and (labels is None or np.array_equal(layer.data, labels))
