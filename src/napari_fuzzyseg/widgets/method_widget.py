"""The dock widget of a method. What it offers follows from the method's declaration."""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from magicgui.widgets import CheckBox
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QApplication

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import load_recipe, save_recipe
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.widgets import segmentation
from napari_fuzzyseg.widgets.controls import Fold, Text
from napari_fuzzyseg.widgets.dock import PLUGIN, Dock
from napari_fuzzyseg.widgets.guides import Guides
from napari_fuzzyseg.widgets.inputs import COMFORTABLE_PIXELS, InputPicker
from napari_fuzzyseg.widgets.parameter_form import ParameterForm
from napari_fuzzyseg.widgets.preview import LivePreview
from napari_fuzzyseg.widgets.recipe_bar import RecipeBar
from napari_fuzzyseg.widgets.result_panel import ResultPanel
from napari_fuzzyseg.widgets.runner import Runner
from napari_fuzzyseg.widgets.script import script_for
from napari_fuzzyseg.widgets.segmentation import RECUT_PARAMETER, Outcome
from napari_fuzzyseg.widgets.source import Source, is_lazy_layer
from napari_fuzzyseg.widgets.viewport import PREVIEW_PIXELS, preview_window, view_corners


class MethodWidget(Dock):
    """Subclasses only name their `method_type`."""

    method_type: ClassVar[type[Method]]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._running_on: tuple[Layer, ...] = ()
        self._loaded_model: Model | None = None
        self._build(self.method_type)
        self.runner.run_button.clicked.connect(self.run)
        self.preview.due.connect(self._run_preview)
        self.form.edited.connect(self._on_parameter_edited)
        self.use_model.changed.connect(self.preview.request)
        self.inputs.picked.connect(self._on_inputs_picked)
        self.guides.markers.changed.connect(self._on_inputs_picked)
        self.results.kept.connect(self.inputs.reset_choices)
        self.viewer.layers.events.removed.connect(self._on_layer_removed, position="first")
        self.closed.connect(self._stop)
        self._on_inputs_picked()

    def _build(self, method: type[Method]) -> None:
        self.results = ResultPanel(self.viewer, method, lambda: self.guides.layers)
        self.inputs = InputPicker(
            self.viewer,
            scribbles=method.guided and not method.finds_objects,
            labels_as_image=method.finds_objects,
            # Classes survive in the coarse levels of a lazy result; small objects do not.
            most_pixels=COMFORTABLE_PIXELS if method.finds_objects else math.inf,
            offers=lambda layer: not self.results.layers.owns(layer),
        )
        self.runner = Runner("Segment the whole image.")
        self.guides: Guides = Guides(self.viewer, method, self.inputs, self.runner)
        self.form = ParameterForm(method)
        self.use_model = CheckBox(
            text="Use the loaded model",
            tooltip="Apply the recipe's classes as they are, rather than fitting this image.",
            visible=False,
        )
        self.lazy = CheckBox(
            text="Compute only what is in view",
            value=True,
            tooltip="Untick to compute the chosen level in memory, as labels that can be painted.",
        )
        self.preview = LivePreview(self.viewer)
        self.recipes = RecipeBar(self.save_recipe, self.load_recipe, self.copy_as_python)
        advanced = Fold(
            "Advanced", "The parameters that seldom need changing.", [self.form.advanced]
        )
        recipes = Fold("Recipe", "Take this method to other images.", [self.recipes])
        self.extend([Text(method.good_for), self.inputs, self.guides, self.form.basic, advanced])
        self.extend([self.results.layer_boxes, recipes, self.use_model, self.lazy, self.preview])
        self.extend([self.runner, self.results])

    @property
    def busy(self) -> bool:
        """Whether work is running, or a preview is about to."""
        return self.runner.busy or self.preview.busy

    @property
    def recipe(self) -> Method | Model:
        """What Run applies: the method as set, or a loaded model."""
        if self._loaded_model is None or not self.use_model.value:
            return self.form.value
        return self._loaded_model.model_copy(update={"method": self.form.value})

    @recipe.setter
    def recipe(self, recipe: Method | Model) -> None:
        self._loaded_model = recipe if isinstance(recipe, Model) else None
        self.form.value = recipe.method if isinstance(recipe, Model) else recipe
        self.use_model.visible = self.use_model.value = isinstance(recipe, Model)
        self.preview.request()

    def run(self) -> None:
        """Segment the whole image."""
        with self.runner.reporting_errors():
            source = self._snapshot()
            if not self._is_lazy():
                self._start(source, partial(segmentation.segment_whole, source, self.recipe))
                return
            n_levels = len(source.layer.level_shapes)
            levels = [self._snapshot(level) for level in range(source.level, n_levels)]
            view = view_corners(self.viewer), view_corners(self.viewer, whole_plane=True)
            shown = levels[self._shown_level() - source.level]
            work = partial(segmentation.segment_on_demand, levels, self.recipe, shown, *view)
            self._start(source, work)

    def save_recipe(self, path: Path) -> None:
        """Save the method as set or, if that is ticked, with the model fitted for it."""
        with self.runner.reporting_errors():
            recipe = self.recipe
            if self.recipes.with_model.value and not isinstance(recipe, Model):
                recipe = self._fitted_model(recipe)
            save_recipe(recipe, path)
            self.runner.status.say(f"Saved {path.name}.")

    def load_recipe(self, path: Path) -> None:
        """Take over a recipe. One of another method opens in that method's widget."""
        with self.runner.reporting_errors():
            recipe = load_recipe(path)
            if type(recipe.method if isinstance(recipe, Model) else recipe) is self.method_type:
                self.recipe = recipe
            else:
                open_method_widget(self.viewer, recipe, self.inputs)
            self.runner.status.say(f"Loaded {path.name}.")

    def copy_as_python(self) -> None:
        """Put a script that does what Run does on the clipboard."""
        with self.runner.reporting_errors():
            recipe, shown = self.recipe, self.results.outcome
            if self._is_lazy() and shown and shown.lazy_levels and shown.recipe == recipe:
                recipe = shown.result.model  # a new fit might sample other chunks
            script = script_for(self._snapshot(), recipe, lazy=self._is_lazy())
            QApplication.clipboard().setText(script)  # type: ignore[union-attr]
            self.runner.status.say("Copied the script.")

    def _fitted_model(self, method: Method) -> Model:
        outcome = self.results.outcome
        if outcome is None or outcome.window is not None or outcome.result.method != method:
            raise InputError("No model is fitted with these parameters. Press Run, then save.")
        return outcome.result.model

    def _snapshot(self, level: int | None = None) -> Source:
        return self.guides.with_markers(self.inputs.snapshot(level))

    def _is_lazy(self) -> bool:
        return self.lazy.value and any(map(is_lazy_layer, self.inputs.image_layers))

    def _shown_level(self) -> int:
        """Return the level on screen, unless it is finer than the chosen one."""
        return max(self.inputs.level.value, self.inputs.image.value.data_level)

    def _run_preview(self) -> None:
        if self.inputs.image.value is None:
            return
        with self.runner.reporting_errors():
            source = self._snapshot(None if self.method_type.finds_objects else self._shown_level())
            small = math.prod(source.shape) <= PREVIEW_PIXELS
            if small and source.level == self.inputs.level.value and not self._is_lazy():
                self._start(source, partial(segmentation.segment_whole, source, self.recipe))
            else:
                window = preview_window(view_corners(self.viewer), source)
                work = partial(segmentation.segment_part, source, self.recipe, window)
                self._start(source, work, in_view=True)

    def _start(self, source: Source, work: Callable[[], Outcome], *, in_view: bool = False) -> None:
        self._running_on = source.layers
        self.preview.drop_request()
        self.preview.follows_view = in_view
        # Scrolling through slices outside the mask must not raise a notification for each.
        self.runner.start(partial(_ready_to_show, work), self._on_done, quiet=in_view)

    def _on_done(self, outcome: Outcome) -> None:
        self.results.present(outcome)
        self.form.show_chosen(outcome.result.model)
        self._recut()

    def _recut(self) -> bool:
        """Follow the split-or-merge slider without recomputing, if nothing else has changed."""
        outcome = self.results.outcome
        if outcome is None or outcome.result.recut is None:
            return False
        shown, wanted = outcome.result.method, self.form.value
        if shown.replace(**{RECUT_PARAMETER: getattr(wanted, RECUT_PARAMETER)}) != wanted:
            return False
        if shown != wanted and not self.runner.busy:  # or else it is done when that work ends
            self.runner.start(partial(segmentation.recut, outcome, wanted), self._on_done)
        return True

    def _on_parameter_edited(self, name: str) -> None:
        if name != RECUT_PARAMETER:
            self.use_model.value = False
            self._loaded_model, self.use_model.visible = None, False
        if name != RECUT_PARAMETER or not self._recut():
            self.preview.request()

    def _on_inputs_picked(self) -> None:
        self.lazy.visible = any(map(is_lazy_layer, self.inputs.image_layers))
        self.preview.watch({*self.inputs.layers, *self.guides.layers})
        self.preview.request()

    def _on_layer_removed(self, event: Any) -> None:
        if event.value in self._running_on:
            self._stop()

    def _stop(self) -> None:
        self._running_on = ()
        self.preview.value = False
        self.runner.cancel()


def _ready_to_show(work: Callable[[], Outcome]) -> Outcome:
    outcome = work()
    if outcome.result.model.chart is not None:
        import_module("matplotlib.figure")  # here, or the first plot would freeze the window
    return outcome


def open_method_widget(
    viewer: Viewer, recipe: Method | Model, inputs: InputPicker | None = None
) -> MethodWidget:
    """Bring up a method's dock, set to a method or a model and to another picker's choice."""
    method = recipe.method if isinstance(recipe, Model) else recipe
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, method.title, tabify=True)
    dock.show()
    dock.raise_()
    if inputs is not None:
        widget.inputs.copy_from(inputs)
    widget.recipe = recipe
    return widget
