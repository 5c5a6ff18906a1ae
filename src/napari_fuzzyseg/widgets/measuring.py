"""What the docks that measure labels share: their inputs, and keeping up with edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from napari.layers import Labels
from napari.viewer import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.errors import InputError, warn
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.widgets.inputs.labels_picker import LabelsPicker
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.edits import EditWatch
from napari_fuzzyseg.widgets.parts.controls import Text
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.warm_up.rehearsals import MEASURING, Rehearsal

_PAUSE_MS = 600  # after the last edit, before the labels are measured again


@dataclass(frozen=True, eq=False)
class Subject:
    """A Labels layer on the image that it is measured in. Making one reads no pixel."""

    layer: Labels
    source: Selection
    labels: Overlay

    @classmethod
    def of(cls, layer: Labels, source: Selection, role: str = "label image") -> Self:
        """The image gets the pixel size that only its labels have, if they match exactly."""
        labels = Overlay.of(layer, source.finest, source.layout, role)
        own, layout = labels.layer.layout, source.layout
        is_matched = own.spatial_shape == layout.spatial_shape and np.allclose(
            labels.layout.affine, layout.affine
        )
        if layout.is_calibrated or not (own.is_calibrated and is_matched):
            return cls(layer, source, labels)
        layout = layout.replace(spacing=own.spacing, unit=own.unit)
        placed = labels.layout.replace(affine=layout.affine, unit=own.unit)
        sized = replace(labels, layout=placed, onto=layout)
        return cls(layer, replace(source, layout=layout), sized)

    def read(self) -> tuple[Image, Image | None]:
        """Return the labels and the image, as `measure` takes them. Call it in the worker."""
        warn(self.labels.layout.notes)
        if self.source.only_label is None:
            return self.labels.image(), self.source.image()
        return self.labels.aligned(), None


class MeasuringDock(Dock):
    """Measures on Run, and again after each edit. Subclasses lay out the controls."""

    _rehearsals: ClassVar[Sequence[Rehearsal]] = (MEASURING,)

    def __init__(self, napari_viewer: Viewer, labels_tooltip: str, run_tooltip: str) -> None:
        super().__init__(napari_viewer)
        self.picker = LabelsPicker(self.viewer, labels_tooltip, self._is_in_use)
        self.layer, self.inputs = self.picker.layer, self.picker.inputs
        self.runner, self.headline = Runner(run_tooltip), Text()
        self._edits: list[EditWatch] = []
        self._pause = QTimer(self.native)
        self._pause.setSingleShot(True)
        self._pause.setInterval(_PAUSE_MS)
        self._pause.timeout.connect(self._run_when_idle)
        for signal in (self.layer.changed, self.closed):
            signal.connect(self._clear)
        self.runner.run_button.clicked.connect(lambda: self._run())
        self.inputs.keep_warm(self._rehearsals)

    def _work(self, subject: Subject) -> Callable[[], Any]:
        """Return what the worker is to do."""
        raise NotImplementedError

    def _show(self, outcome: Any) -> Sequence[Labels]:
        """Show what the work gave, and return the layers whose edits would change it."""
        raise NotImplementedError

    def _clear(self) -> None:
        self.runner.cancel()
        self._pause.stop()
        self._watch(())
        self.headline.say("")

    def _run(self, then: Callable[[], object] = lambda: None) -> None:
        def on_done(outcome: Any) -> None:
            self._watch(self._show(outcome))
            then()

        with self.runner.reporting_errors():
            if self.layer.value is None:
                raise InputError("There is no Labels layer. Segment an image first.")
            subject = Subject.of(self.layer.value, self.inputs.snapshot())
            self.runner.start(self._work(subject), on_done)

    def _export(self, path: Path, table: Callable[[], pd.DataFrame]) -> None:
        """Measure the labels as they are now, and then write a table as CSV."""
        self._run(lambda: write_text(path, to_csv(table())))

    def _ask_export(self, name: str, export: Callable[[Path], object]) -> None:
        name, _ = QFileDialog.getSaveFileName(self.native, "Export", name, "*.csv")
        if name:
            export(Path(name))

    def _is_in_use(self) -> bool:
        return bool(self._edits) or self.runner.busy

    def _watch(self, layers: Sequence[Labels]) -> None:
        for watch in self._edits:
            watch.close()
        self._edits = [EditWatch(layer, self._on_labels_edited) for layer in layers]

    def _on_labels_edited(self) -> None:
        self.headline.say("The labels have changed, and are being measured again.")
        self._pause.start()

    def _run_when_idle(self) -> None:
        if self.runner.busy:  # perhaps with an export, which must not be superseded
            self._pause.start()
        else:
            self._run()
