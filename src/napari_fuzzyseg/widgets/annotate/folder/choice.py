"""Chooses the images, the results folder and the recipe, or a results folder to go on with."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox
from napari.layers import Image
from napari.viewer import Viewer

from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.annotation.recipes import has_recipe
from napari_fuzzyseg.batch.listing import is_collection
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.widgets.batch.folder_pair import RESULTS, FolderPair
from napari_fuzzyseg.widgets.batch.recipe_choice import FROM_LAYER, RecipeChoice, typed_path
from napari_fuzzyseg.widgets.batch.widget import ReadingForm
from napari_fuzzyseg.widgets.parts.controls import Column, Fold
from napari_fuzzyseg.widgets.parts.runner import Runner


class FolderChoice(Column):
    """A results folder that has a recipe needs neither the images nor another."""

    def __init__(self, viewer: Viewer) -> None:
        self.folders = FolderPair()
        self.other_recipe = CheckBox(
            text="Use another recipe",
            tooltip="It redoes the images that nobody has touched, each as you come to it.",
        )
        self.recipe, self.reading = RecipeChoice(viewer), ReadingForm()
        advanced = Fold(
            "Advanced",
            "Masks, axes, spacing and more parameters.",
            [self.reading, self.recipe.advanced],
        )
        self.runner = Runner("Open the first image, or the one at which you stopped.")
        super().__init__([self.folders, self.other_recipe, self.recipe, advanced, self.runner])
        has_result = self.recipe.layer.value is not None
        self.recipe.source.value = (
            FROM_LAYER if has_result else all_methods()["watershed-fcm"].title
        )
        for control in (self.folders.images, self.folders.out, self.other_recipe):
            control.changed.connect(self.show_what_is_needed)
        if (folder := _folder_in_view(viewer)) is not None:
            self.folders.images.value = folder
        self.show_what_is_needed()

    def chosen(self) -> tuple[Callable[[], AnnotationFolder], str]:
        """Return what opens the chosen folder, for a worker to call, and remarks on its recipe."""
        images, out = self._paths()
        if out is None:
            raise InputError("Choose the folder of images, or a results folder to go on with.")
        opening = partial(AnnotationFolder, out, [images] if images else [])
        channels = self.folders.channels.value.strip() or None
        reading = replace(self.reading.chosen(), channels=channels)
        if self._keeps_recipe():
            return partial(opening, reading=reading), ""
        reading = replace(reading, axes=reading.axes or self.recipe.axes or None)
        recipe, remarks = self.recipe.recipe()
        return partial(opening, recipe, fit=self.recipe.chosen_fit, reading=reading), remarks

    def show_what_is_needed(self) -> None:
        self.other_recipe.visible = goes_on = self._goes_on()
        self.recipe.visible = self.recipe.advanced.visible = not self._keeps_recipe()
        self.folders.channels.visible = not self._keeps_recipe()
        self.runner.run_button.text = "Resume" if goes_on else "Start"

    def _paths(self) -> tuple[Path | None, Path | None]:
        """A results folder that is given as the images is still the results folder."""
        images, out = typed_path(self.folders.images), typed_path(self.folders.out)
        if images and out == images / RESULTS and has_recipe(images) and not has_recipe(out):
            return None, images
        return images, out

    def _goes_on(self) -> bool:
        return (out := self._paths()[1]) is not None and has_recipe(out)

    def _keeps_recipe(self) -> bool:
        return self._goes_on() and not self.other_recipe.value


def _folder_in_view(viewer: Viewer) -> Path | None:
    """Return the folder of the topmost image that was opened from a file."""
    sources = (layer.source.path for layer in viewer.layers[::-1] if isinstance(layer, Image))
    for path in map(Path, filter(None, sources)):
        if path.exists():
            return path if is_collection(path) else path.parent
    return None
