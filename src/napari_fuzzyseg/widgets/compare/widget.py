"""The Compare methods dock."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from magicgui.widgets import SpinBox
from napari.layers import Labels
from napari.viewer import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QScrollArea

from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.plan import ComparisonPlan
from napari_fuzzyseg.comparison.search import SearchBudget
from napari_fuzzyseg.comparison.strokes import takes_strokes
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.parameters import MAX_CLASSES
from napari_fuzzyseg.widgets.compare.lineup import LayerTicks, MethodTicks, Sweep
from napari_fuzzyseg.widgets.compare.request import ComparisonRequest
from napari_fuzzyseg.widgets.compare.results import ComparisonResults
from napari_fuzzyseg.widgets.inputs.guide_layers import add_scribbles
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.method.widget import open_method_widget
from napari_fuzzyseg.widgets.parts.controls import Choice, Form, LayerChoice, Row, button
from napari_fuzzyseg.widgets.parts.dock import Dock
from napari_fuzzyseg.widgets.parts.parameter_form import AutoNumber
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.warm_up import rehearsals

_MOST_PIXELS = 1 << 22  # of the level that a multiscale image starts on
_PAINT_HINT = "Paint a few strokes on one class, press = for the next number, and paint the next."
_BUDGETS = (3, SearchBudget.seconds, 30, 120, 600)
_READINGS = [
    ("auto", ("auto", "auto")),
    ("unpainted (strokes)", ("unpainted", "classes")),
    ("background of classes", ("background", "classes")),
    ("background of objects", ("background", "objects")),
]


class CompareWidget(Dock):
    """Runs several methods on an image, and shows them side by side with their scores."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.inputs = InputPicker(self.viewer, most_pixels=_MOST_PIXELS)
        self.ticks, self.sweep, self.layers = MethodTicks(), Sweep(), LayerTicks(self.viewer)
        self.runner = Runner("Run the methods and show them side by side.")
        self.results = ComparisonResults(self.viewer, self.runner)
        settings = Form([*self._truth_controls(), *self._shared_controls()])
        choice = [settings, self.ticks, self.sweep, self.layers]
        self.extend([self.inputs, *choice, self.runner, self._search_controls(), self.results])
        self._started: ComparisonRequest | None = None
        self._shown: ComparisonRequest | None = None
        self._scrolling = QTimer(self.native)
        self._scrolling.setSingleShot(True)
        self._connect()
        self._refresh()

    def run(self) -> None:
        """Compare the ticked methods or the sweep, and the selected layers."""
        self._refresh()
        with self.runner.reporting_errors():
            sweeps = self.what.value is self.sweep
            sweeps_classes = sweeps and self.sweep.parameter.value.is_class_count
            request = self._request(n_classes=None if sweeps_classes else self.n_classes.value)
            request = replace(
                request,
                methods=self.what.value.methods,
                layers=[
                    (overlay, origins.get(layer))
                    for layer in self.layers.list.value
                    if (overlay := request.source.overlay(layer, f"layer “{layer.name}”"))
                ],
            )
            self._start(request)

    def find_best(self) -> None:
        """Search methods and parameters on the truth, and compare the best few."""
        with self.runner.reporting_errors():
            request = self._request(search=SearchBudget(self.seconds.value))
            if request.truth is None:
                raise InputError("Find best needs truth. Press Paint, and mark each class.")
            self._start(request)

    def _truth_controls(self) -> list[Any]:
        self.truth = LayerChoice(
            self.viewer,
            lambda layer: isinstance(layer, Labels),
            optional=True,
            tooltip="Complete labels, or a few strokes in each class, to score the methods on.",
        )
        self.paint_button = button(
            "Paint", "Paint strokes as truth, with one label number per class.", self._paint
        )
        self.zero = Choice(
            choices=_READINGS,
            label="Its 0 means",
            tooltip="Unpainted pixels are not scored, and background is. "
            "The line under the table says what auto chose.",
        )
        return [Row([self.truth, self.paint_button], label="Truth"), self.zero]

    def _shared_controls(self) -> list[Any]:
        self.n_classes = AutoNumber(
            SpinBox(min=2, max=MAX_CLASSES),
            "auto",
            label="Classes",
            tooltip="One number for all methods. Auto takes it from the truth or the image.",
        )
        self.what = Choice(
            choices=[("these methods", self.ticks), ("values of a parameter", self.sweep)],
            label="Compare",
            tooltip="Several methods, or one method with several values of one parameter.",
        )
        return [self.n_classes, self.what]

    def _search_controls(self) -> Row:
        self.find_button = button(
            "Find best",
            "Search methods, colour spaces and parameters on the truth, and show the best few.",
            self.find_best,
        )
        self.seconds = Choice(
            choices=[(f"within {seconds} s", seconds) for seconds in _BUDGETS],
            value=SearchBudget.seconds,
            tooltip="The search stops after this time, having tried the likeliest settings first.",
        )
        return Row([self.find_button, self.seconds])

    def _connect(self) -> None:
        self.runner.run_button.clicked.connect(self.run)
        self._scrolling.timeout.connect(self._scroll_to_results)
        self.results.chosen.connect(self._open)
        self.closed.connect(self.results.forget)
        for signal in (self.inputs.picked, self.truth.changed, self.what.changed):
            signal.connect(self._refresh)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._on_layers_changed)

    def _on_layers_changed(self) -> None:
        if self._lost_its_image(self._shown):
            self._shown = None
            self.results.forget()
        if self._lost_its_image(self._started):
            self._started = None
            self.runner.cancel()
        self.truth.reset_choices()
        self._refresh()

    def _lost_its_image(self, request: ComparisonRequest | None) -> bool:
        return request is not None and any(
            x not in self.viewer.layers for x in request.source.layers
        )

    def _refresh(self) -> None:
        self.zero.visible = self.truth.value is not None
        self.ticks.visible = self.what.value is self.ticks
        self.sweep.visible = self.what.value is self.sweep
        self.layers.offer(self.inputs.image.value, [*self.inputs.layers, self.truth.value])
        is_painted = self.truth.value is not None and self.zero.value[0] == "unpainted"
        strokes = is_painted or self.inputs.scribbles.value is not None
        with suppress(InputError):  # Run will say what is wrong with the image
            self.ticks.suggest(self.inputs.snapshot().layout, strokes=strokes)
        self.inputs.warm_up(rehearsals.comparing(self.ticks.methods))

    def _request(self, **options: Any) -> ComparisonRequest:
        source = self.inputs.snapshot()
        zero, kind = self.zero.value
        return ComparisonRequest(
            source,
            source.overlay(self.truth.value, "truth"),
            ComparisonPlan(truth_zero=zero, truth_kind=kind, **options),
        )

    def _start(self, request: ComparisonRequest) -> None:
        self._started = request
        self.runner.start(request.run, lambda _: None, on_yield=partial(self._show, request))

    def _show(self, request: ComparisonRequest, comparison: Comparison) -> None:
        self._shown = request
        self.results.show_comparison(request.source, comparison)
        if comparison.entries and not comparison.pending:
            self._scrolling.start()  # once the layout has made room
        if request.plan.search and comparison.entries:
            self.results.note.say(" ".join([self.results.note.value, *comparison.entries[0].notes]))
        if request.plan.n_classes == "auto" or request.plan.search:
            for entry in comparison.entries[: 1 if request.plan.search else len(request.methods)]:
                if (
                    count := entry.method and entry.method.class_count
                ) and self.n_classes.auto.value:
                    self.n_classes.show_chosen(count)

    def _scroll_to_results(self) -> None:
        self.native.findChild(QScrollArea).ensureWidgetVisible(self.results.native, 0, 0)

    def _paint(self) -> None:
        with self.runner.reporting_errors():
            source = self.inputs.snapshot()
            self.results.grid.leave()
            if self.truth.value is None:
                layer = add_scribbles(self.viewer, source)
                layer.name = f"truth strokes ({source.title})"
                self.truth.value, self.zero.value = layer, ("unpainted", "classes")
            self.viewer.layers.selection.active = self.truth.value
            self.truth.value.visible, self.truth.value.mode = True, "paint"
            self.runner.status.say(_PAINT_HINT)

    def _open(self, method: Method) -> None:
        self.results.grid.leave()
        widget = open_method_widget(self.viewer, Recipe(method), self.inputs)
        found_by_search = self._shown is not None and self._shown.plan.search
        lacks_strokes = method.needs_scribbles and self.inputs.scribbles.value is None
        guided_by_truth = found_by_search or lacks_strokes
        truth = self.results.comparison.truth if self.results.comparison else None
        if guided_by_truth and takes_strokes(method) and truth and truth.strokes:
            widget.inputs.scribbles.value = self.truth.value
