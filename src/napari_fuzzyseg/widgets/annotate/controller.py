"""`Controller`: what the panels of the Annotate dock share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Labels, Layer
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer

from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import recipe_from_dict
from napari_fuzzyseg.widgets.annotate.keys import Keys
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.inputs.labels_picker import LabelsPicker
from napari_fuzzyseg.widgets.inputs.layer_image import levels_of
from napari_fuzzyseg.widgets.inputs.selection import is_lazy_layer
from napari_fuzzyseg.widgets.layers.edits import EditWatch
from napari_fuzzyseg.widgets.layers.origins import origins, reviews
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import button

_RESHAPING = ("data", "scale", "translate", "rotate", "shear", "affine")


class Controller:
    """Keeps a `target` on the chosen layers, or says in `obstacle` why there is none.

    `opened` fires for each new target or obstacle, and `edited` after any change of the labels
    or the review. Both wait for the event loop, or for `flush`. `learned` gives the recipe
    that is learned from the labels, or None once that is taken back.
    """

    opened = Signal()
    edited = Signal()
    learned = Signal(object)
    said = Signal(str, bool)
    closed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.keys = viewer, Keys(viewer)
        self.target: Target | None = None
        self.obstacle = ""
        self.picker = LabelsPicker(viewer, "The objects or classes to correct.", self._is_in_use)
        self._recipes: WeakKeyDictionary[Layer, Recipe] = WeakKeyDictionary()
        self._learned: WeakKeyDictionary[Layer, Recipe | None] = WeakKeyDictionary()
        self._kinds: WeakKeyDictionary[Layer, bool] = WeakKeyDictionary()
        self._edits: EditWatch | None = None
        self._watched: list[Any] = []
        self._is_edited = self._is_closed = False
        self._must_reopen = True
        self._soon = QTimer(self.picker.native)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.flush)
        self.picker.layer.changed.connect(self._reopen_soon)
        self.picker.inputs.picked.connect(self._reopen_soon)
        self.learned.connect(self._on_learned)

    def open(
        self,
        image: Layer,
        labels: Labels,
        review: Review | None = None,
        recipe: Recipe | None = None,
    ) -> None:
        """Take two layers of the viewer in hand, with their review so far and what made them."""
        self._deliver_edit()
        if review is not None:
            reviews[labels] = review
        if recipe is not None:
            self._recipes[labels] = recipe
        self.picker.pick(labels)
        self.picker.inputs.image.value = image
        self._must_reopen = True
        self.flush()

    @property
    def learned_recipe(self) -> Recipe | None:
        """What is learned from the target's labels, if anything."""
        return self._learned.get(self.target.layer) if self.target else None

    def treat_as(self, *, objects: bool) -> None:
        """Overrule what the labels were taken for."""
        if self.target is not None and self.target.has_objects != objects:
            self._kinds[self.target.layer] = objects
            self._must_reopen = True
            self.flush()

    def button(
        self, text: str, key: str, tooltip: str, on_click: Callable[[], object]
    ) -> PushButton:
        """Return a button that shows a key, which presses it until the dock is closed."""
        widget = key_button(text, key, tooltip, on_click)
        self.keys.bind(key, lambda _: widget.native.click())
        return widget

    def say(self, text: str, *, is_refusal: bool = False) -> None:
        self.said.emit(text, is_refusal)

    @contextmanager
    def saying_refusals(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.say(str(error), is_refusal=True)

    def note_edit(self) -> None:
        """Announce a change of the review. Those of the labels are noticed anyway."""
        self._is_edited = True
        self._soon.start()

    def flush(self) -> None:
        """Deliver now what waits for the event loop."""
        self._deliver_edit()
        if self._must_reopen and not self._is_closed:
            self._reopen()

    def close(self) -> None:
        self._deliver_edit()
        self.closed.emit()
        self._is_closed = True
        self._let_go()
        self.keys.release()

    def _is_in_use(self) -> bool:
        """Stay on another tool's labels once they are corrected. Results have their own rule."""
        target = self.target
        return target is not None and target.is_corrected and target.layer not in origins

    def _on_learned(self, recipe: Recipe | None) -> None:
        if self.target is not None:
            self._learned[self.target.layer] = recipe

    def _deliver_edit(self) -> None:
        if self._edits is not None:
            self._edits.check()
        is_edited, self._is_edited = self._is_edited, False
        if is_edited and (target := self.target) is not None:
            if target.is_stale:
                self._must_reopen = True
            else:
                reviews[target.layer] = target.editor.review
                self.edited.emit()

    def _reopen_soon(self) -> None:
        self._must_reopen = True
        self._soon.start()

    def _reopen(self) -> None:
        self._let_go()
        self._must_reopen, self.obstacle = False, ""
        layer = self.picker.layer.value
        for each in [layer, *self.picker.inputs.image_layers] if layer is not None else []:
            names = _RESHAPING[1:] if each is layer else _RESHAPING
            self._watched += [getattr(each.events, name) for name in names]
        for event in self._watched:
            event.connect(self._reopen_soon)
        try:
            self.target = self._target_on(layer)
        except InputError as error:
            self.obstacle = str(error)
        else:
            self._edits = EditWatch(layer, self.note_edit)
            self._kinds[layer] = self.target.has_objects
        self.opened.emit()

    def _target_on(self, layer: Labels | None) -> Target:
        if layer is None:
            raise InputError("There is no Labels layer. Segment an image, or add an empty one.")
        about = layer.metadata.get(METADATA_KEY, {})
        if about.get("preview"):
            raise InputError("These labels are a preview. Press Run for a result to correct.")
        if is_read_only(layer):
            raise InputError("These labels are read-only, or are read a piece at a time.")
        recipe = self._recipes.get(layer)
        if recipe is None and "recipe" in about:
            recipe = recipe_from_dict(about["recipe"])
        inputs = self.picker.inputs
        source = inputs.snapshot(_level_like(inputs.image.value, layer))
        return Target(layer, source, recipe, self._kinds.get(layer))

    def _let_go(self) -> None:
        if self._edits is not None:
            self._edits.close()
        while self._watched:
            self._watched.pop().disconnect(self._reopen_soon)
        self.target = self._edits = None


def key_button(text: str, key: str, tooltip: str, on_click: Callable[[], object]) -> PushButton:
    """Return a button that shows a key, and leaves the keyboard to the viewer."""
    widget = button(f"{text} ({key})", tooltip, on_click)
    widget.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def is_read_only(layer: Labels) -> bool:
    return is_lazy_layer(layer) or not (layer.editable and layer.data.flags.writeable)


def _level_like(image: Layer, labels: Labels) -> int:
    """Return the level of an image that is nearest in size to the labels."""
    widths = [level.shape[image.ndim - 1] for level in levels_of(image)]
    return int(np.abs(np.log(np.divide(widths, labels.data.shape[-1]))).argmin())
