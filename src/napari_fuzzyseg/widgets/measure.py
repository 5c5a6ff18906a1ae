"""The Measure widget."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from napari.layers import Labels
from napari.viewer import Viewer

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.measurement.parents import PARENT, with_children
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.widgets.column_help import help_for
from napari_fuzzyseg.widgets.inputs.viewport import look_at
from napari_fuzzyseg.widgets.layers.features import class_names_of, store_measurements
from napari_fuzzyseg.widgets.layers.lineage import note_parents
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.measuring import MeasuringDock, Subject
from napari_fuzzyseg.widgets.parts.controls import Column, Form, LayerChoice, Text, button
from napari_fuzzyseg.widgets.parts.table import Table

Tables = list[tuple[Subject, pd.DataFrame]]
"""That of the labels, and then that of any parents."""

_DIAMETERS_IN_VIEW = 6


class MeasureWidget(MeasuringDock):
    """Tabulates a Labels layer and its parents, and keeps the values in their features."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(
            napari_viewer, "The objects or classes to measure.", "Measure every label."
        )
        self.parents = LayerChoice(
            self.viewer,
            lambda layer: isinstance(layer, Labels),
            optional=True,
            label="Parents",
            tooltip="The objects that these lie in, such as nuclei for foci.",
        )
        self.table = Table("Click a row to go to that label.", most_rows=8)
        self.export_button = button(
            "Export CSV…",
            "Save the table.",
            partial(self._ask_export, "measurements.csv", self.export),
        )
        self.parents_headline = Text()
        self.parents_table = Table("Click a row to go to that parent.", most_rows=8)
        self.export_parents_button = button(
            "Export parents…",
            "Save the parents' table.",
            partial(self._ask_export, "parents.csv", self.export_parents),
        )
        self._of_parents = Column(
            [self.parents_headline, self.parents_table, self.export_parents_button]
        )
        about = Text("Size, position, shape and intensity of each object or class.")
        self.extend([about, self.picker, Form([self.parents]), self.runner, self.headline])
        self.extend([self.table, self.export_button, self._of_parents])
        self._tables: Tables = []
        self._clear()
        self.parents.changed.connect(self._clear)
        self.table.row_clicked.connect(self.find)
        self.parents_table.row_clicked.connect(self.find_parent)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.parents.reset_choices)

    def find(self, row: int) -> None:
        """Centre the view on the label in a row of the table, and select it."""
        if self._tables:
            _go_to(self.viewer, *self._tables[0], row)

    def find_parent(self, row: int) -> None:
        _go_to(self.viewer, *self._tables[1], row)

    def export(self, path: Path) -> None:
        self._export(path, lambda: self._tables[0][1])

    def export_parents(self, path: Path) -> None:
        self._export(path, lambda: self._tables[1][1])

    def _work(self, subject: Subject) -> Callable[[], Tables]:
        layer, parents = subject.layer, self.parents.value
        if parents is layer:
            raise InputError("Labels cannot be their own parents. Choose other parents, or none.")
        outer = None if parents is None else Subject.of(parents, subject.source, "layer of parents")
        uncertainty = origins[layer].result.uncertainty if layer in origins else None
        names = class_names_of(layer), class_names_of(parents)
        return partial(_measure, subject, outer, uncertainty, *names)

    def _show(self, outcome: Tables) -> Sequence[Labels]:
        self._tables = outcome
        (subject, table), *others = outcome
        unit = subject.source.layout.unit or "pixels"
        self.headline.say(f"{table.label.nunique():,} labels. Lengths are in {unit}.")
        self.table.show_frame(table, tooltips=help_for(table.columns))
        self.export_button.enabled, self._of_parents.visible = True, bool(others)
        for _, parents in others:
            self.parents_table.show_frame(parents, tooltips=help_for(parents.columns))
            self.parents_headline.say(_family_summary(table, parents))
        for each, rows in outcome:
            store_measurements(each.layer, rows)
        note_parents(subject.layer, others[0][0].layer if others else None)
        return [each.layer for each, _ in outcome]

    def _clear(self) -> None:
        super()._clear()
        self._tables = []
        self.table.show_frame(None)
        self.export_button.enabled = self._of_parents.visible = False


def _measure(
    subject: Subject,
    parents: Subject | None,
    uncertainty: Array | None,
    names: dict[int, str],
    parents_names: dict[int, str],
) -> Tables:
    if uncertainty is not None and uncertainty.shape != subject.source.layout.label_shape:
        uncertainty = None
    own = partial(measure, *subject.read(), uncertainty=uncertainty, class_names=names)
    if parents is None:
        return [(subject, own())]
    outer, image = parents.read()
    with progress.stage(0, 0.5):
        table = own(parents=outer)
    with progress.stage(0.5, 1):
        of_parents = measure(outer, image, class_names=parents_names)
    return [(subject, table), (parents, with_children(of_parents, table))]


def _family_summary(children: pd.DataFrame, parents: pd.DataFrame) -> str:
    counts = parents["n_children"]
    each = f" Children in each: {counts.mean():.3g} on average." if len(counts) else ""
    orphans = (children[PARENT] == 0).sum()
    return f"{len(counts):,} parents.{each} Labels without a parent: {orphans:,}."


def _go_to(viewer: Viewer, subject: Subject, table: pd.DataFrame, row: int) -> None:
    source, values = subject.source, table.iloc[row]
    centre = [*(values.filter(regex="^centroid_").to_numpy(float) / source.layout.spacing)]
    if source.layout.frame_axis is not None:
        centre.insert(source.layout.label_frame_axis or 0, values["frame"])
    shown = source.first.layout  # whose pixel size may not be the table's
    diameter = values["equivalent_diameter"] * shown.spacing[-1] / source.layout.spacing[-1]
    whole = max(np.multiply(shown.label_shape[-2:], shown.spacing[-2:]))
    look_at(viewer, source.transform, centre, min(_DIAMETERS_IN_VIEW * diameter, whole))
    subject.layer.selected_label = int(values["label"])
