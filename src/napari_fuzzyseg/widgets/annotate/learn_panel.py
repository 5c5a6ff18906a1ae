"""Learn from my corrections."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.edit.learning.lesson import Learned
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import save_recipe
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.widgets.annotate.bench import Bench
from napari_fuzzyseg.widgets.annotate.session import Session
from napari_fuzzyseg.widgets.parts.controls import button
from napari_fuzzyseg.widgets.parts.runner import Runner

_KEY = "U"


class LearnPanel(Runner):
    """Learns on a worker while the corrections go on, and takes the outcome as one undo step."""

    def __init__(self, bench: Bench) -> None:
        super().__init__("Use what you have accepted and corrected as examples, and redo the rest.")
        self._bench = bench
        self.run_button.text = f"Learn from my corrections ({_KEY})"
        self._model: Model | None = None
        self.save_button = button(
            "Save what was learned…", "As a recipe, for a method's widget or Batch.", self._ask_save
        )
        self.append(self.save_button)
        self.save_button.visible = False
        for each in (self.run_button, self.cancel_button, self.save_button):
            each.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            each.native.setStyleSheet("")
        self.run_button.clicked.connect(lambda: self._learn())
        bench.keys.bind(_KEY, lambda _: self._learn())
        bench.opened.connect(self._on_opened)

    def _on_opened(self) -> None:
        self.cancel()
        self.status.say("")
        session = self._bench.session
        self.visible = session is not None and session.has_objects and session.has_image

    def _learn(self) -> None:
        self._bench.flush()
        if (session := self._bench.session) is None or self.busy or self.native.isHidden():
            return
        with self._bench.saying_refusals():
            self.status.say("")
            lesson = session.editor.lesson(session.recipe)
            self.start(lesson.learn, partial(self._adopt, session), quiet=True)
            self._bench.say("")

    def _adopt(self, session: Session, learned: Learned) -> None:
        bench = self._bench
        bench.flush()
        if session is not bench.session:
            return
        is_changed = len(session.editor.adopt(learned).positions) > 0
        if learned.model is not None:
            self._model, self.save_button.visible = learned.model, True
            bench.learned.emit(Recipe.of(learned.model))
        self.status.say(learned.summary + " Ctrl+Z takes it back." * is_changed)

    def save(self, path: Path) -> None:
        """Write the last model that was learned as a recipe."""
        with self.reporting_errors():
            if self._model is not None:
                save_recipe(self._model, path)

    def _ask_save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self.native, "Save recipe", "learned.json", "*.json")
        if name:
            self.save(Path(name))
