"""The recipe by which Annotate segments the images that nobody has touched."""

from dataclasses import dataclass
from pathlib import Path

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation.plan import Plan, change_plan
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.recipe_files import (
    LATEST,
    is_earlier,
    keep_recipe,
    publish_recipe,
    recipe_id,
    stored_recipes,
    text_of,
)
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.io.recipes import read_recipe, recipe_text

LEARNED = "recipe_learned.json"


@dataclass(frozen=True)
class FolderRecipe:
    """A recipe of a results folder. If it `redoes`, it replaces untouched results of others."""

    recipe: Recipe
    text: str
    redoes: bool

    @property
    def id(self) -> str:
        return recipe_id(self.text)

    def note_use(self, out: Path) -> None:
        """Store it among the recipes that the summary names, once a result has it."""
        with locks.writing_tables(out):
            keep_recipe(Manifest(out), self.text)


def folder_recipes(out: Path) -> list[FolderRecipe]:
    """Return what was learned, if anything, and then the latest recipe that was chosen or run."""
    chosen = Plan.read(out).recipe
    stored = stored_recipes(Manifest(out)).items()
    own = [file for file, text in stored if recipe_id(text) == chosen and not is_earlier(file)]
    files = {LEARNED: True, next(iter(own), LATEST): bool(own)}
    found = [_read(out / file, redoes) for file, redoes in files.items() if (out / file).exists()]
    if not found:
        raise InputError(f"{out} holds no recipe. Choose the images and a method.")
    return found


def recipe_with_id(out: Path, wanted: str) -> Recipe | None:
    stored = stored_recipes(Manifest(out)).items()
    return next(
        (read_recipe(out / file) for file, text in stored if recipe_id(text) == wanted), None
    )


def choose_recipe(out: Path, recipe: Recipe, given: Path | None) -> list[str]:
    """Make a recipe the folder's latest. Another than before ends the use of what was learned."""
    manifest = Manifest(out)
    text = text_of(recipe, manifest)
    with locks.writing_tables(out):
        is_known = any(each.recipe == recipe for each in _usable_recipes(out))
        notes = publish_recipe(manifest, text, given)
    if not is_known and (out / LEARNED).exists():
        notes.append(f"What was learned before is now in {manifest.keep(LEARNED)}.")
    change_plan(out, recipe=recipe_id(text))
    return notes


def keep_learned(out: Path, recipe: Recipe) -> None:
    write_text(out / LEARNED, recipe_text(recipe))


def _usable_recipes(out: Path) -> list[FolderRecipe]:
    try:
        return folder_recipes(out)
    except InputError:
        return []


def _read(path: Path, redoes: bool) -> FolderRecipe:
    recipe = read_recipe(path)
    return FolderRecipe(recipe, text_of(recipe, Manifest(path.parent)), redoes)
