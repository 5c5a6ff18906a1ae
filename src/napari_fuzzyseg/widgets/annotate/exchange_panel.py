"""Export and Import in the Annotate dock."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dask.base import tokenize
from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.batch.export.formats import EXPORT_FORMATS, ExportFormat
from napari_fuzzyseg.batch.export.run import ExportReport, export_labels, export_results
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.files import image_stem
from napari_fuzzyseg.io.formats import is_large
from napari_fuzzyseg.io.labelled import LabelKind, Labelled, object_classes
from napari_fuzzyseg.io.outlines.files import SUFFIXES, read_outlines
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.folder.panel import FolderPanel
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.inputs.layer_image import levels_of
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.features import (
    class_names_of,
    classified_objects,
    naming_options,
)
from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY
from napari_fuzzyseg.widgets.layers.palette import class_colormap
from napari_fuzzyseg.widgets.parts.controls import Choice, Column, Fold, Row, button
from napari_fuzzyseg.widgets.parts.runner import Runner

_FILTER = f"GeoJSON and ROIs ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
_KINDS = [
    ("as the file suggests", "auto"),
    ("as objects", "objects"),
    ("as classes", "classes"),
    ("the nuclei of cells", "nuclei"),
]
_BUTTON_WIDTH = 130


class ExchangePanel(Column):
    """Exports the open folder, or else the present labels, and imports outlines as a layer."""

    def __init__(self, controller: Controller, folder: FolderPanel) -> None:
        self._controller, self._folder = controller, folder
        self.format = Choice(
            choices=[(export_format.title, name) for name, export_format in EXPORT_FORMATS.items()],
            tooltip="The program that is to read the labels.",
        )
        self.export_button = button("", "Write the labels into a folder.", self._ask_export)
        self.unfinished = CheckBox(
            text="Also images that are not done",
            tooltip="Their labels may be the machine's, and are then no ground truth.",
        )
        self.kind = Choice(choices=_KINDS, tooltip="What the imported outlines become.")
        self.import_button = button(
            "Import…", "Add GeoJSON or ImageJ ROIs as labels on the image.", self._ask_import
        )
        self.runner = Runner()
        self.runner.run_button.visible = False
        rows = [Row([self.export_button, self.format]), Row([self.import_button, self.kind])]
        self.fold = Fold(
            "Export and import",
            "Training data, and outlines for QuPath and ImageJ.",
            [rows[0], self.unfinished, rows[1], self.runner],
        )
        super().__init__([self.fold])
        for each in (self.export_button, self.import_button):
            each.native.setFixedWidth(_BUTTON_WIDTH)
        for control in (*rows[0], *rows[1], self.unfinished):  # it would take the tools' keys
            control.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        controller.opened.connect(self._refresh)
        folder.began.connect(self._refresh)
        folder.began.connect(lambda: self.runner.status.say(""))
        self.runner.finished.connect(self._refresh)
        self._refresh()

    def export_to(self, out: Path) -> None:
        export_format = EXPORT_FORMATS[self.format.value]()
        self._controller.flush()
        with self.runner.reporting_errors():
            if (results := self._folder.results) is not None:
                work = self._folder_export(results, export_format, out)
            elif self._controller.target is not None:
                work = _layer_export(self._controller.target, export_format, out)
            else:
                raise InputError(self._controller.obstacle)
            self._start(work, self._on_exported)

    def import_from(self, path: Path) -> None:
        with self.runner.reporting_errors():
            source, kind = self._image_to_import_on(), self.kind.value

            def read() -> Image:
                try:
                    return read_outlines(path, source.layout, kind, _coarseness(source))
                except InputError as error:
                    raise InputError(f"Cannot import {path.name}. {error}") from error

            self._start(read, partial(self._on_imported, path, source, kind))

    def _ask_export(self) -> None:
        if name := QFileDialog.getExistingDirectory(self.native, "Export into a folder"):
            self.export_to(Path(name))

    def _ask_import(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.native, "Import outlines", "", _FILTER)
        if name:
            self.import_from(Path(name))

    def _folder_export(
        self, results: Path, export_format: ExportFormat, out: Path
    ) -> Callable[[], Any]:
        finish_saving, unfinished = self._folder.save_now(), self.unfinished.value

        def export() -> ExportReport:
            finish_saving()
            return export_results(results, export_format, out, unfinished=unfinished)

        return export

    def _image_to_import_on(self) -> Selection:
        """Of a slide, take the finest level whose labels can be held whole."""
        inputs = self._controller.picker.inputs
        layer = inputs.image.value
        shapes = [each.shape[: layer.ndim][-2:] for each in levels_of(layer)] if layer else []
        return inputs.snapshot(sum(is_large(shape, "YX") for shape in shapes[:-1]))

    def _start(self, work: Callable[[], Any], on_done: Callable[[Any], None]) -> None:
        self.runner.status.say("")
        self.runner.start(work, on_done)
        self._refresh()

    def _refresh(self) -> None:
        has_folder, busy = self._folder.results is not None, self.runner.busy
        self.export_button.text = "Export folder…" if has_folder else "Export layer…"
        self.unfinished.visible = has_folder
        self.export_button.enabled = self.import_button.enabled = not busy
        self.runner.cancel_button.visible = busy

    def _on_exported(self, report: ExportReport) -> None:
        failed = [f"{len(report.failures):,} failed:", *report.failures[:3]] * bool(report.failures)
        self.runner.status.say("\n".join([report.summary, *report.notes, *failed]))

    def _on_imported(self, path: Path, source: Selection, kind: str, labels: Image) -> None:
        controller, given = self._controller, source.layer.metadata
        metadata = {FILE_KEY: given[FILE_KEY]} if FILE_KEY in given else {}
        layer = controller.viewer.add_labels(
            source.transform.place(labels.data),
            name=path.name,
            colormap=class_colormap(),
            **{"metadata": metadata} | naming_options(labels.class_names, metadata),
            **source.transform.layer_kwargs(),
        )
        # In a folder, the browser offers it in place of the labels that are saved.
        if self._folder.results is None and source.layer in controller.viewer.layers:
            controller.open(source.layer, layer)
            if kind != "auto":
                controller.treat_as(objects=kind != "classes")
        self.runner.status.say("\n".join([f"Imported {path.name}.", *labels.notes]))


def _layer_export(
    target: Target, export_format: ExportFormat, out: Path
) -> Callable[[], ExportReport]:
    """Note a layer's labels as they are now, and return the work of exporting them."""
    source, image = target.source, target.editor.image
    labels = image.with_data(target.editor.labels.copy())
    labels = labels.replace(class_names=class_names_of(target.layer))
    stem = image_stem(Path(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", source.name).strip(". ")))
    name, has_image, objects = target.layer.name, target.has_image, target.has_objects
    classes = object_classes(classified_objects(target.layer)) if objects else {}

    def export() -> ExportReport:
        kind: LabelKind = "objects" if objects else "classes"
        if export_format.image_folder is None:  # outlines are in the pixels of the image's file
            labelled = Labelled.of(align(labels, source.layout, "labels"), kind, source.layout)
            labelled = replace(labelled, coarseness=_coarseness(source))
        else:
            labelled = Labelled.of(labels, kind, image if has_image else None)
        # Images of one name, such as the a.tif of two plates, must not replace each other.
        identity = f"{name} {stem} {tokenize(source.first.array)}"
        labelled, masked = replace(labelled, classes=classes), image.mask is not None
        return export_labels(
            stem or "image", labelled, export_format, out, source=identity, masked=masked
        )

    return export


def _coarseness(source: Selection) -> tuple[float, float]:
    """Return how many pixels of the finest level one of the chosen level spans, in x and y."""
    finest, own = source.finest.layout.spatial_shape, source.layout.spatial_shape
    return finest[-1] / own[-1], finest[-2] / own[-2]
