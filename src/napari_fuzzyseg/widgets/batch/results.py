"""The list of a folder run's results, each of which opens on a click."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from napari.layers import Layer
from napari.viewer import Viewer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.batch.file_job import FileReport
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.io import files
from napari_fuzzyseg.io.zarr_folders import whole_if_small
from napari_fuzzyseg.measurement.background import background_class
from napari_fuzzyseg.widgets.layers.file_layers import LayerData, image_layer, labels_layer
from napari_fuzzyseg.widgets.layers.palette import LABEL_OPACITY, class_colormap
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Column, Text
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.parts.table import Table


@dataclass(frozen=True, eq=False)
class _Opened:
    """A layer to be. Labels have their file, and a copy by which to notice edits."""

    spec: LayerData
    file: Path | None = None
    as_read: Any = None
    is_outlined: bool = False


class Results(Column):
    """Opening a result closes the last one, unless the user has edited or renamed its layers."""

    def __init__(self, viewer: Viewer) -> None:
        self.table = Table(
            "Click a row to open the image with its labels.", most_rows=10, lists_names=True
        )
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
        steps = max((list(report.steps) for report in self._reports), key=len, default=[])
        counted = [step.lower() for step in steps] or ["Found"]  # so that none is "Image"
        rows = [(o.input.name, *_counts(o, len(counted)), _status(o)) for o in self._reports]
        frame = pd.DataFrame(rows, columns=["Image", *counted, "Status"])
        tooltips = dict.fromkeys(counted, "The number of classes or objects.")
        tooltips["Status"] = "Click a row to read its note, or why it failed."
        self.table.show_frame(frame.astype(dict.fromkeys(counted, "Int64")), tooltips=tooltips)

    def open(self, row: int) -> None:
        report = self._reports[row]
        self.detail.say(" ".join([report.error, *report.notes]).strip())
        if not report.error:
            self.opener.start(partial(_read, report, self._reading), self._show)

    def _show(self, opened: Sequence[_Opened]) -> None:
        present = [layer for layer in self._viewer.layers if layer in self._opened]
        if all(_is_untouched(layer, *self._opened[layer]) for layer in present):
            for layer in present:
                self._viewer.layers.remove(layer)
        self._opened.clear()
        for each in opened:
            layer = Layer.create(*each.spec)
            if each.file:
                source = next(iter(self._opened)).name
                layer.metadata[METADATA_KEY] = {"source": source, "file": str(each.file)}
                layer.contour = each.is_outlined
            self._viewer.add_layer(layer)  # which may change its name
            self._opened[layer] = layer.name, each.as_read
        self._viewer.reset_view()


def _counts(report: FileReport, n_steps: int) -> list[int | None]:
    counts = [own.count for own in report.each_step if not own.error]
    return [*counts, *[None] * (n_steps - len(counts))]


def _status(report: FileReport) -> str:
    if report.error:
        return "failed"
    done = "corrected" if report.corrected else "done before" if report.was_done else "done"
    return done + ", see note" * bool(report.notes)


def _read(report: FileReport, reading: Reading) -> list[_Opened]:
    """Return the image and each step's labels. Of several, those under the last are outlined."""
    image = report.input.open(reading)
    opened = [_Opened(image_layer(image, report.input.name))]
    for step, own in (report.steps or {"": report}).items():
        assert own.labels is not None
        labels = whole_if_small(read_stored_labels(own.labels, image))  # which can be painted
        stem = files.image_stem(own.labels)
        data, options, kind = labels_layer(labels, f"{step} ({stem})" if step else stem)
        as_read = labels.data.copy() if isinstance(labels.data, np.ndarray) else None
        is_outlined = own.labels != report.labels
        spec = data, options if is_outlined else options | see_through(as_read), kind
        opened.append(_Opened(spec, own.labels, as_read, is_outlined))
    return opened


def see_through(labels: Array | None) -> dict[str, Any]:
    """Show labels as a method's dock does. Those that leave no pixel out are classes."""
    clear = background_class(labels) if labels is not None and labels.all() else None
    return {"opacity": LABEL_OPACITY, "colormap": class_colormap(clear)}


def _is_untouched(layer: Any, name: str, labels: Any) -> bool:
    return layer.name == name and (labels is None or np.array_equal(layer.data, labels))
