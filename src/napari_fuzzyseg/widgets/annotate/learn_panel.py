"""Learn from my corrections."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.edit.learning.lesson import Learned
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import save_recipe
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.annotate.undo_watch import UndoWatch
from napari_fuzzyseg.widgets.parts.controls import button
from napari_fuzzyseg.widgets.parts.runner import Runner

_KEY = "U"
_TAKEN_BACK = "That learning is taken back, also for the next images."


class LearnPanel(Runner):
    """Learns on a worker while the corrections go on, and takes the outcome as one undo step."""

    def __init__(self, controller: Controller) -> None:
        super().__init__("Use what you have accepted and corrected as examples, and redo the rest.")
        self._controller = controller
        self.run_button.text = f"Learn from my corrections ({_KEY})"
        self._undo = UndoWatch(controller)
        self.save_button = button(
            "Save what was learned…", "As a recipe, for a method's widget or Batch.", self._ask_save
        )
        self.append(self.save_button)
        self.save_button.visible = False
        for each in (self.run_button, self.cancel_button, self.save_button):
            each.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            each.native.setStyleSheet("")
        self.run_button.clicked.connect(lambda: self._learn())
        controller.keys.bind(_KEY, lambda _: self._learn())
        controller.opened.connect(self._on_opened)
        controller.learned.connect(self._offer_saving)

    def _on_opened(self) -> None:
        self.cancel()
        self.status.say("")
        target = self._controller.target
        self.visible = target is not None and target.has_objects and target.has_image
        self._offer_saving()

    def _offer_saving(self) -> None:
        self.save_button.visible = self._controller.learned_recipe is not None

    def _learn(self) -> None:
        self._controller.flush()
        if (target := self._controller.target) is None or self.busy or self.native.isHidden():
            return
        with self._controller.saying_refusals():
            self.status.say("")
            lesson = target.editor.lesson(self._controller.learned_recipe or target.recipe)
            self.start(lesson.learn, partial(self._adopt, target), quiet=True)
            self._controller.say("")

    def _adopt(self, target: Target, learned: Learned) -> None:
        controller = self._controller
        controller.flush()
        if target is not controller.target:
            return
        change, earlier = target.editor.adopt(learned), controller.learned_recipe
        recipe = earlier if learned.model is None else Recipe.of(learned.model)
        summary = learned.summary + " Ctrl+Z takes it back." * bool(len(change.positions))
        made = partial(self._announce, recipe, summary)
        self._undo.watch(change, partial(self._announce, earlier, _TAKEN_BACK), made)
        made()

    def _announce(self, recipe: Recipe | None, text: str) -> None:
        if recipe is not self._controller.learned_recipe:
            self._controller.learned.emit(recipe)
        self.status.say(text)

    def save(self, path: Path) -> None:
        """Write what is learned as a recipe."""
        with self.reporting_errors():
            if (recipe := self._controller.learned_recipe) is not None:
                save_recipe(recipe.model or recipe.method, path)

    def _ask_save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self.native, "Save recipe", "learned.json", "*.json")
        if name:
            self.save(Path(name))
