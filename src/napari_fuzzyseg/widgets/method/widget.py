"""The dock widget of a method. What it offers follows from the method's declaration."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from magicgui.widgets import CheckBox
from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtWidgets import QApplication

from napari_fuzzyseg.arrays import Window
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import read_chain, save_recipe
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.step import Step
from napari_fuzzyseg.widgets.inputs.guides import Guides
from napari_fuzzyseg.widgets.inputs.picker import COMFORTABLE_PIXELS, InputPicker
from napari_fuzzyseg.widgets.inputs.selection import Selection, is_lazy_layer
from napari_fuzzyseg.widgets.inputs.viewport import (
    PREVIEW_PIXELS,
    frame_in_view,
    preview_window,
    view_corners,
)
from napari_fuzzyseg.widgets.layers.lineage import Inputs, LayerLink, Lineage, lineage_of
from napari_fuzzyseg.widgets.method.doubt import tour
from napari_fuzzyseg.widgets.method.layer_chain import LayerChain, chain_of
from napari_fuzzyseg.widgets.method.loaded_steps import StepChoice, choose_inputs, results_used_by
from napari_fuzzyseg.widgets.method.preview import LivePreview
from napari_fuzzyseg.widgets.method.recipe_bar import RecipeBar
from napari_fuzzyseg.widgets.method.result_panel import ResultPanel
from napari_fuzzyseg.widgets.method.script import script_for, script_for_steps
from napari_fuzzyseg.widgets.method.segmentation import (
    Segmentation,
    recut,
    segment_on_demand,
    segment_part,
    segment_whole,
)
from napari_fuzzyseg.widgets.parts.controls import Fold, Text, button
from napari_fuzzyseg.widgets.parts.dock import PLUGIN, Dock
from napari_fuzzyseg.widgets.parts.parameter_form import ParameterForm
from napari_fuzzyseg.widgets.parts.runner import Runner
from napari_fuzzyseg.widgets.warm_up import rehearsals


class MethodWidget(Dock):
    """Subclasses only name their `method_type`."""

    method_type: ClassVar[type[Method]]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._running_on: tuple[Layer, ...] = ()
        self._loaded_model: Model | None = None
        self._loaded_names: Mapping[int, str] = {}
        self._result_id: Hashable = None  # of the last labels, also once they are kept
        self._workspace = Workspace()
        self._tour: Iterator[str] | None = None
        self._n_edits = 0
        self._latest_model: Model | None = None  # as long as its inputs are unchanged
        self._build(self.method_type)
        self.runner.run_button.clicked.connect(self.run)
        self.preview.due.connect(self._run_preview)
        self.preview.changed.connect(self._on_preview_toggled)
        self.form.edited.connect(self._on_parameter_edited)
        self.use_model.changed.connect(lambda: self.preview.request())
        self.inputs.picked.connect(self._on_inputs_picked)
        self.preview.edited.connect(self._on_input_edited)
        self.guides.picked.connect(self._on_inputs_picked)
        self.guides.wants_result.connect(self._start_previewing)
        self.guides.classes.renamed.connect(self._on_classes_renamed)
        self.inputs.image.changed.connect(self._drop_work)
        self.inputs.image.changed.connect(self.inputs.mask.reset_choices)
        self.results.kept.connect(self.guides.reset_choices)
        self.results.kept.connect(self.inputs.reset_choices)
        self.viewer.layers.events.removed.connect(self._on_layer_removed, position="first")
        self.closed.connect(self._on_closed)
        self._on_inputs_picked()
        self.inputs.keep_warm(rehearsals.of_method(self.method_type()))

    def _build(self, method: type[Method]) -> None:
        self.results = ResultPanel(self.viewer, method, lambda: self.guides.layers)
        self.inputs = InputPicker(
            self.viewer,
            scribbles=method.guided and not method.finds_objects,
            seeds=method.needs_seeds,
            labels_as_image=method.finds_objects and not method.needs_seeds,
            # Classes survive in the coarse levels of a lazy result; small objects do not.
            most_pixels=COMFORTABLE_PIXELS if method.finds_objects else math.inf,
            offers=self._is_safe_input,
        )
        self.runner = Runner("Segment the whole image.")
        self.guides: Guides = Guides(
            self.viewer, method, self.inputs, self.runner, self.results.labels_layer
        )
        self.steps = StepChoice(self.open_step)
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
        self.doubt_button = button(
            "Show where to paint",
            "Go to the largest region that it is unsure of. Press again for the next.",
            self.show_where_to_paint,
        )
        self.doubt_button.visible = method.guided and method.fuzzy and not method.finds_objects
        self.results.insert(1, self.doubt_button)
        advanced = Fold(
            "Advanced", "The parameters that seldom need changing.", [self.form.advanced]
        )
        recipes = Fold("Recipe", "Take this method to other images.", [self.recipes])
        self.extend([Text(method.good_for), self.steps])
        self.extend([self.inputs, self.guides, self.form.basic, advanced])
        self.extend([self.results.layer_boxes, recipes, self.use_model, self.lazy, self.preview])
        self.extend([self.runner, self.results])

    @property
    def busy(self) -> bool:
        """Whether work is running, or a preview is about to."""
        return self.runner.busy or self.preview.busy

    @property
    def recipe(self) -> Recipe:
        """What Run applies: the method as set, or a loaded model."""
        model = self._loaded_model if self.use_model.value else None
        return Recipe(self.form.value, model, self._loaded_names).with_method(self.form.value)

    @recipe.setter
    def recipe(self, given: Recipe | Method | Model) -> None:
        recipe = Recipe.of(given)
        self._loaded_model, self.form.value = recipe.model, recipe.method
        self._loaded_names = {} if recipe.model else recipe.class_names
        self.use_model.visible = self.use_model.value = recipe.model is not None
        self._offer_choices()
        self.preview.request()

    def run(self) -> None:
        """Segment the whole image."""
        with self.runner.reporting_errors():
            source = self._snapshot()
            if not self._is_lazy():
                self._start(source, partial(segment_whole, source, self.recipe, self._workspace))
                return
            n_levels = len(source.layer.level_shapes)
            levels = [self._snapshot(level) for level in range(source.level, n_levels)]
            view = view_corners(self.viewer), view_corners(self.viewer, whole_plane=True)
            shown = levels[self._shown_level() - source.level]
            work = partial(segment_on_demand, levels, self.recipe, shown, *view)
            self._start(source, work)

    def show_where_to_paint(self) -> None:
        """Go to the largest doubtful region of the result, or to the next one."""
        shown = self.results.segmentation
        if shown is None or shown.lazy_levels:
            self.runner.status.say("Tick Live preview, so that there is a result to look through.")
            return
        self._tour = self._tour or tour(self.viewer, shown)
        self.guides.resume_painting(next(self._tour, "It is sure of everything."))

    def save_recipe(self, path: Path) -> None:
        """Save the method as set, with the steps that its inputs came from.

        Models are saved too if that is ticked, or where the user has taught them.
        """
        with self.runner.reporting_errors():
            recipe, with_models = self.recipe, self.recipes.with_model.value
            if recipe.model is None and self.guides.teach:
                recipe = Recipe.of(self._taught_model(recipe.method))
            elif recipe.model is None and with_models:
                recipe = Recipe.of(self._fitted_model(recipe.method))
            steps = self._steps_to(recipe, with_models=with_models)
            save_recipe(steps.chain.steps, path)
            saved = f"Saved {path.name}{' with its fitted model' * bool(recipe.model)}."
            self.runner.status.say(f"{saved} {steps.remarks}".strip())

    def load_recipe(self, path: Path) -> None:
        """Take over a recipe's first step. One of another method opens in that method's widget."""
        with self.runner.reporting_errors():
            chain = read_chain(path)
            left = self.open_step(chain, chain.steps[0])
            self.runner.status.say(f"Loaded {path.name}. {left}".strip())

    def open_step(self, chain: Chain, step: Step) -> str:
        """Set the dock of a step's method to it, and return what is left for the user to do."""
        dock, layers = self, self.viewer.layers
        if type(step.recipe.method) is not self.method_type:
            dock = open_method_widget(self.viewer, step.recipe, self.inputs)
        if any(map(dock.results.owns, filter(None, results_used_by(chain, step, layers).values()))):
            dock.results.keep()
        left = choose_inputs(dock.inputs, chain, step, layers)
        dock.recipe = step.recipe
        hints = f"{dock.steps.offer(chain, step)} {left}".strip()
        dock.runner.status.say(hints)
        return hints

    def copy_as_python(self) -> None:
        """Put a script that does what Run does, and what led to it, on the clipboard."""
        with self.runner.reporting_errors():
            recipe, shown, lazy = self.recipe, self.results.segmentation, self._is_lazy()
            if lazy and shown and shown.lazy_levels and shown.recipe == recipe:
                recipe = Recipe.of(shown.result.model)  # a new fit might sample other chunks
            source, steps = self._snapshot(), self._steps_to(recipe, with_models=False)
            if len(steps.chain) == 1 and not steps.chain.last.classify:
                script = script_for(source, steps.chain.last.replace(channels=()), lazy=lazy)
                remarks = ""
            else:
                if recipe.model is None and self.guides.teach:
                    taught = Recipe.of(self._taught_model(recipe.method))
                    steps = self._steps_to(taught, with_models=False)
                image = steps.selection(source.level)
                script, remarks = script_for_steps(image, steps, lazy=lazy), steps.remarks
            QApplication.clipboard().setText(script)  # type: ignore[union-attr]
            self.runner.status.say(f"Copied the script. {remarks}".strip())

    def _steps_to(self, recipe: Recipe, *, with_models: bool) -> LayerChain:
        """Return the steps that end in this recipe on the chosen inputs.

        If the last result had those inputs, its name, parents and classification count too.
        """
        inputs = Inputs() if self.inputs.image.value is None else self._snapshot().inputs
        lineage = Lineage(recipe.named(self.guides.classes.names), inputs)
        last = LayerLink(None, "", lineage)
        for layer in self.viewer.layers:
            own = lineage_of(layer) if layer.unique_id == self._result_id else None
            if own and own.inputs.layers == inputs.layers:
                lineage = replace(own, recipe=lineage.recipe, inputs=inputs)
                last = LayerLink(layer.unique_id, layer.name, lineage)
        return chain_of(last, self.viewer.layers, with_models=with_models)

    def _fitted_model(self, method: Method) -> Model:
        whole = self.results.whole
        if whole is None or whole.result.method != method:
            raise InputError("No model is fitted with these parameters. Press Run, then save.")
        return whole.result.model

    def _taught_model(self, method: Method) -> Model:
        if self._latest_model is None or not method.fits_like(self._latest_model.method):
            raise InputError("It has not learned from all that you drew. Press Run, then save.")
        return self._latest_model.with_method(method)

    def _preview_recipe(self) -> Recipe:
        """What examples teach does not depend on the view, so it need not be learned again."""
        recipe, model = self.recipe, self._latest_model
        if recipe.model or not (model and model.from_examples):
            return recipe
        is_valid = recipe.method.fits_like(model.method)
        return Recipe.of(model).with_method(recipe.method) if is_valid else recipe

    def _snapshot(self, level: int | None = None) -> Selection:
        source = self.guides.added_to(self.inputs.snapshot(level))
        is_taught = self.guides.teach or self.use_model.value
        return replace(source, inputs=replace(source.inputs, is_taught=is_taught))

    def _is_safe_input(self, layer: Layer) -> bool:
        """A run overwrites its own layers, but not the labels that it made of another image."""
        if not self.results.owns(layer):
            return True
        whole = self.results.whole
        is_of_another = whole is not None and whole.source.layer is not self.inputs.image.value
        return is_of_another and layer.unique_id == self._result_id

    def _is_lazy(self) -> bool:
        return self.lazy.value and self._can_be_lazy()

    def _can_be_lazy(self) -> bool:
        is_local = not self.method_type.grows_from_scribbles
        return is_local and any(map(is_lazy_layer, self.inputs.image_layers))

    def _shown_level(self) -> int:
        """Return the level on screen, unless it is finer than the chosen one."""
        return max(self.inputs.level.value, self.inputs.image.value.data_level)

    def _run_preview(self) -> None:
        method = self.method_type
        if self.inputs.image.value is None:
            return
        if method.needs_scribbles and not (self.use_model.value or self.guides.teach):
            self.runner.cancel()
            self.runner.status.say("Paint a few strokes to start.")
            return
        if method.needs_seeds and self.inputs.seeds.value is None:
            self.runner.cancel()
            self.runner.status.say("Choose the seeds to start.")
            return
        with self.runner.reporting_errors():
            keeps_level = method.finds_objects or method.grows_from_scribbles
            source = self._snapshot(None if keeps_level else self._shown_level())
            recipe, window = self._preview_recipe(), self._preview_window(source)
            if window is None:
                self._start(source, partial(segment_whole, source, recipe, self._workspace))
            else:
                work = partial(segment_part, source, recipe, window, self._workspace)
                self._start(source, work, in_view=True)

    def _preview_window(self, source: Selection) -> Window | None:
        """Return the part to preview, or None for all. What grows needs its whole frame."""
        if self.method_type.grows_from_scribbles:
            return frame_in_view(self.viewer, source) if source.layout.n_frames > 1 else None
        is_small = math.prod(source.layout.label_shape) <= PREVIEW_PIXELS
        if is_small and source.level == self.inputs.level.value and not self._is_lazy():
            return None
        return preview_window(view_corners(self.viewer), source)

    def _start(
        self, source: Selection, work: Callable[[], Segmentation], *, in_view: bool = False
    ) -> None:
        self._running_on = source.layers
        self.inputs.keep_seeds()
        self.preview.drop_request()
        self.preview.follows_view = in_view
        on_done = partial(self._on_segmented, None if self.recipe.model else self._n_edits)
        # Scrolling through slices outside the mask must not raise a notification for each.
        self.runner.start(partial(_ready_to_show, work), on_done, quiet=in_view)

    def _on_segmented(self, fitted_after: int | None, segmentation: Segmentation) -> None:
        model, is_whole = segmentation.result.model, segmentation.window is None
        is_general = is_whole or model.from_examples or model.method.grows_from_scribbles
        if is_general and fitted_after == self._n_edits:
            self._latest_model = model
        if is_whole:  # a preview of a part follows the view, and so follows the tour
            self._tour = None
        self._on_done(segmentation.named(self.guides.classes.names))

    def _on_classes_renamed(self) -> None:
        self.results.rename_classes(self.guides.classes.names)

    def _on_done(self, segmentation: Segmentation) -> None:
        self.results.present(segmentation)
        if segmentation.window is None and (labels := self.results.labels_layer()) is not None:
            self._result_id = labels.unique_id
        self.form.show_chosen(segmentation.result.model)
        self._recut()

    def _recut(self) -> bool:
        """Follow the split-or-merge slider without recomputing, if nothing else has changed."""
        segmentation = self.results.segmentation
        if segmentation is None or segmentation.result.recut is None:
            return False
        shown, wanted = segmentation.result.method, self.form.value
        if {name for name, _ in set(shown) ^ set(wanted)} - {wanted.recut_parameter}:
            return False
        if shown != wanted and not self.runner.busy:  # or else it is done when that work ends
            self.runner.start(partial(recut, segmentation, wanted), self._on_done)
        return True

    def _on_parameter_edited(self, name: str) -> None:
        self._tour = None
        if name not in self.method_type.after_fit:
            self.use_model.value = False
            self._loaded_model, self.use_model.visible = None, False
            self._loaded_names = {}
        if name != self.method_type.recut_parameter or not self._recut():
            self.preview.request()

    def _on_preview_toggled(self, ticked: bool) -> None:
        if not ticked:
            if self.preview.follows_view:
                self.runner.cancel()
            self.results.end_preview()

    def _on_inputs_picked(self) -> None:
        self.lazy.visible = self._can_be_lazy()
        self._offer_choices()
        self.preview.watch({*self.inputs.layers, *self.guides.layers})

    def _offer_choices(self) -> None:
        with suppress(InputError):  # Run will say what is wrong with the image
            self.form.offer(self.method_type.choices_for(self.inputs.snapshot().layout))

    def _on_input_edited(self) -> None:
        self._n_edits, self._latest_model, self._tour = self._n_edits + 1, None, None
        is_interactive = self.method_type.takes_examples or self.method_type.needs_scribbles
        is_unseen = self.native.window().isVisible() and self.native.visibleRegion().isEmpty()
        if is_interactive and self.preview.is_undecided and not is_unseen and self.guides.teach:
            self._start_previewing()

    def _start_previewing(self) -> None:
        self.preview.value = True

    def _on_layer_removed(self, event: Any) -> None:
        if event.value in self._running_on:
            is_welcome = self.preview.value or self.preview.is_undecided
            self._stop()
            self.preview.is_undecided = is_welcome  # the next image's strokes start it again

    def _on_closed(self) -> None:
        self._stop()
        self.preview.is_undecided = False

    def _stop(self) -> None:
        self._running_on = ()
        self.preview.value = False
        self.runner.cancel()
        self._drop_work()

    def _drop_work(self) -> None:
        """Free the memory of what was computed for an image."""
        self._workspace, self._tour = Workspace(), None


def _ready_to_show(work: Callable[[], Segmentation]) -> Segmentation:
    segmentation = work()
    if segmentation.result.model.chart is not None:
        import_module("matplotlib.figure")  # here, or the first plot would freeze the window
    return segmentation


def open_method_widget(
    viewer: Viewer, recipe: Recipe, inputs: InputPicker | None = None
) -> MethodWidget:
    """Bring up a method's dock, set to a recipe and to another picker's choice."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, recipe.method.title, tabify=True)
    dock.show()
    dock.raise_()
    if inputs is not None:
        widget.inputs.copy_from(inputs)
    widget.recipe = recipe
    return widget
