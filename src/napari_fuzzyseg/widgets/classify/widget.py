"""The Classify objects widget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from magicgui.widgets import SpinBox
from napari.layers import Labels
from napari.viewer import Viewer

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import save_recipe
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.classification import (
    MOST_CLASSES,
    Classification,
    Classified,
)
from napari_fuzzyseg.measurement.classes.scale import Signal
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.measurement.table import table_of
from napari_fuzzyseg.widgets.classify.colors import class_colors
from napari_fuzzyseg.widgets.classify.histogram import Histogram
from napari_fuzzyseg.widgets.classify.layers import ClassLayer, ExamplePoints
from napari_fuzzyseg.widgets.layers.features import note_object_classes
from napari_fuzzyseg.widgets.layers.lineage import LayerLink, is_result, note_classification
from napari_fuzzyseg.widgets.measuring import MeasuringDock, Subject
from napari_fuzzyseg.widgets.method.layer_chain import chain_of
from napari_fuzzyseg.widgets.method.recipe_bar import ask_recipe_path
from napari_fuzzyseg.widgets.parts.controls import Column, Form, NameChoice, Row, Text, button
from napari_fuzzyseg.widgets.parts.names import Names
from napari_fuzzyseg.widgets.parts.table import Table, as_text
from napari_fuzzyseg.widgets.warm_up.rehearsals import CLASSIFYING

_MOST_MORE_CHANNELS = 5  # more layers of one shape are likelier to be other fields
_NAME_ROOM = 32  # characters under the histogram
_COLUMN_HELP = {
    "class": "Numbered from the weakest signal or the smallest value.",
    "count": "The number of objects in the class.",
    "percent": "Their share of all the objects.",
}


@dataclass(frozen=True, eq=False)
class _Measured:
    subject: Subject
    labelled: LabelledImage
    candidates: Candidates

    @classmethod
    def of(cls, subject: Subject) -> Self:
        labelled = LabelledImage.of(*subject.read())
        return cls(subject, labelled, Candidates.of(table_of(labelled), labelled))


class ClassifyWidget(MeasuringDock):
    """Sorts the objects of a Labels layer into classes, and counts them."""

    _rehearsals = (CLASSIFYING,)

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "The objects to sort.", "Measure and sort the objects.")
        self.classified: Classified | None = None
        self._measured: _Measured | None = None
        self._dragged: tuple[float, ...] = ()
        self.class_layer = ClassLayer(self.viewer)
        self.examples = ExamplePoints(self.viewer, self._sort_afresh)
        self.measurement = NameChoice(
            self._measurements,
            label="Sort by",
            tooltip="Automatic takes DAB on a slide, or the channel that tells the objects apart.",
        )
        self.n_classes = SpinBox(
            value=2, min=2, max=MOST_CLASSES, label="Classes", tooltip="From weak to strong."
        )
        self.histogram = Histogram(self.viewer)
        self.counts = Table("The objects in each class.")
        self.mark_buttons = [
            button(str(n), f"Then click objects of class {n}.", partial(self.mark, n))
            for n in range(1, MOST_CLASSES + 1)
        ]
        self.reset_button = button("Reset", "Drop the examples and a dragged cut.", self.reset)
        self._exports = Row(
            [
                button(f"Export {name}…", tooltip, partial(self._ask_export, f"{name}.csv", export))
                for name, tooltip, export in (
                    ("objects", "Save each object's class.", self.export),
                    ("counts", "Save each class's count and per cent.", self.export_counts),
                )
            ]
        )
        teaching = [Text("To correct it, drag the cut, or pick a class and click examples:")]
        self._results = Column(
            [self.counts, self.histogram, *teaching, Row([*self.mark_buttons, self.reset_button])]
        )
        self.save_button = button(
            "Save recipe",
            "Save how the objects were found and sorted, for Batch or the command line.",
            self._ask_save,
        )
        self._results.extend([self._exports, self.save_button])
        about = Text("Positive and negative objects, by a stain, a channel or their shape.")
        form = Form([self.measurement, self.n_classes])
        self.extend([about, self.picker, form, self.runner, self.headline, self._results])
        self._results.visible = False
        self._take_all_channels()
        self.layer.changed.connect(self._take_all_channels)
        for control in (self.measurement, self.n_classes):
            control.changed.connect(self._sort_afresh)
        self.histogram.dragged.connect(self._on_dragged)

    def mark(self, number: int) -> None:
        """Make the next clicks on objects mark them as examples of a class."""
        if (measured := self._measured) is not None:
            table = measured.candidates.table
            self.examples.mark(measured.subject, table, number, self.n_classes.value)

    def reset(self) -> None:
        self.examples.remove()
        self._sort_afresh()

    def export(self, path: Path) -> None:
        self._export(path, lambda: self._sorted().measured)

    def export_counts(self, path: Path) -> None:
        self._export(path, lambda: self._sorted().summary)

    def save_recipe(self, path: Path) -> None:
        """Save the steps that made the objects, with their classification."""
        with self.runner.reporting_errors():
            self._sorted()
            if not is_result(self.layer.value):
                raise InputError(
                    "No recipe says how these labels were made. Segment the image with a "
                    "FuzzySeg widget, and classify its result."
                )
            link = LayerLink.to(self.layer.value).unfitted()
            steps = chain_of(link, self.viewer.layers, with_models=False)
            save_recipe(steps.chain.steps, path)
            self.runner.status.say(f"Saved {path.name}. {steps.remarks}".strip())

    def _ask_save(self) -> None:
        if (path := ask_recipe_path(self.native)) is not None:
            self.save_recipe(path)

    def _sorted(self) -> Classified:
        if self.classified is None:
            raise InputError(f"The objects have no classes. {self.headline.value}")
        return self.classified

    def _work(self, subject: Subject) -> Callable[[], _Measured]:
        return partial(_Measured.of, subject)

    def _show(self, outcome: _Measured) -> Sequence[Labels]:
        if outcome.subject.layer not in self.viewer.layers:
            return []
        before, self._measured = self._measured, outcome
        if before is None or before.subject.source.layers != outcome.subject.source.layers:
            self._dragged = ()
        with self.measurement.changed.blocked():
            self.measurement.reset_choices()
        self._sort()
        return [outcome.subject.layer]

    def _clear(self) -> None:
        super()._clear()
        self._measured = self.classified = None
        self._results.visible = False
        self.class_layer.let_go()
        self.examples.let_go()

    def _take_all_channels(self) -> None:
        """The marker is seldom in the layer in which the objects were found."""
        channels = self.inputs.channels
        if not channels.native.isHidden() and len(channels.choices) <= _MOST_MORE_CHANNELS:
            channels.value = list(channels.choices)

    def _measurements(self, _: object) -> list[tuple[str, str | None]]:
        names = () if self._measured is None else self._measured.candidates.scales
        return [("automatic", None), *((name, name) for name in names)]

    def _on_dragged(self, cuts: tuple[float, ...]) -> None:
        if self.classified is not None and self.measurement.value is None:
            with self.measurement.changed.blocked():  # the cut belongs to this measurement
                self.measurement.value = self.classified.scales[0].name
        self._dragged = cuts
        self._sort()

    def _sort_afresh(self) -> None:
        self._dragged = ()
        self._sort()

    def _sort(self) -> None:
        if (measured := self._measured) is None:
            return
        n_classes, name = self.n_classes.value, self.measurement.value
        examples = self.examples.read(measured.subject, measured.labelled, n_classes)
        asked = Classification(
            measurements=(name,) if name else (), n_classes=n_classes, cuts=self._dragged
        )
        try:
            classified = asked.apply(measured.candidates, examples)
        except InputError as error:
            self.classified = None
            self.headline.say(str(error))
            return
        if isinstance(classified.scales[0], Signal):
            named = classified.fixed.replace(class_names=_grades(n_classes))
            classified = named.apply(measured.candidates, examples)
        self.classified = classified
        note_object_classes(measured.subject.layer, classified.objects)
        # An automatic cut is found anew in each image of a folder.
        stored = (
            classified.fixed if self._dragged or examples else classified.fixed.replace(cuts=())
        )
        note_classification(measured.subject.layer, stored, measured.subject.source.layers)
        self._show_classes(measured, classified, len(examples))

    def _show_classes(self, measured: _Measured, classified: Classified, n_examples: int) -> None:
        (scale,), fixed = classified.scales, classified.fixed
        origin = "dragged" if self._dragged else "from examples" if n_examples else "automatic"
        cuts = ", ".join(map(as_text, fixed.cuts))
        name = Names(measured.candidates.scales, _NAME_ROOM).short(scale.name)
        self.headline.say(f"{len(scale.values):,} objects. {name} cut at {cuts} ({origin}).")
        colors = list(class_colors(fixed.n_classes))
        self.counts.show_frame(classified.summary, colors=colors, tooltips=_COLUMN_HELP)
        self.histogram.draw(scale, fixed.cuts, name)
        self._results.visible = len(scale.values) > 0
        names = dict(enumerate(fixed.class_names, 1)) if fixed.n_classes == 2 else {}
        for number, each in enumerate(self.mark_buttons, 1):
            each.text, each.visible = names.get(number, str(number)), number <= fixed.n_classes
        self.class_layer.show(measured.subject, measured.labelled, classified)


def _grades(n_classes: int) -> tuple[str, ...]:
    grades = [f"{grade}+" for grade in range(1, n_classes)]
    return ("negative", *(grades if n_classes > 2 else ["positive"]))
