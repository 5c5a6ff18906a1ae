"""Save, Load and Copy as Python, and the loaded model that Run may use."""

from collections.abc import Callable
from pathlib import Path

from magicgui.widgets import CheckBox
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_fuzzyseg.widgets.parts.controls import Column, Row, button

_FILTER = "Recipe (*.json)"


def ask_recipe_path(parent: QWidget) -> Path | None:
    """Ask where to save a recipe."""
    name, _ = QFileDialog.getSaveFileName(parent, "Save recipe", "recipe.json", _FILTER)
    return Path(name) if name else None


class RecipeBar(Column):
    """Asks for the files, and leaves the work to its callbacks."""

    def __init__(
        self,
        save: Callable[[Path], object],
        load: Callable[[Path], object],
        copy: Callable[[], object],
    ) -> None:
        self._on_save, self._on_load = save, load
        self.save_button = button(
            "Save recipe",
            "Save the method, with the steps that led to it, for Batch or the command line.",
            self._ask_save,
        )
        self.load_button = button("Load recipe", "Load a saved method, or steps.", self._ask_load)
        self.copy_button = button(
            "Copy as Python", "Copy a script that gives the same result as Run.", copy
        )
        self.with_model = CheckBox(
            text="Save the fitted model too",
            tooltip="The recipe then gives the last run's classes on every image, "
            "rather than fitting each anew. What strokes or examples have taught is always saved.",
        )
        buttons = Row([self.save_button, self.load_button, self.copy_button])
        super().__init__([buttons, self.with_model])

    def _ask_save(self) -> None:
        if (path := ask_recipe_path(self.native)) is not None:
            self._on_save(path)

    def _ask_load(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self.native, "Load recipe", "", _FILTER)
        if name:
            self._on_load(Path(name))
