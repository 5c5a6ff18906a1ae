"""The recipes by which Annotate segments the images that nobody has touched.

In the folder of one of several steps, a recipe holds the steps that lead to that one.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation.plan import PLAN, Plan, change_plan
from napari_fuzzyseg.batch.file_job import FileJob
from napari_fuzzyseg.batch.folder import publish_recipes
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.manifest import RECORDS, Manifest
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.recipe_files import (
    LATEST,
    is_earlier,
    keep_recipe,
    recipe_id,
    stored_recipes,
    text_of,
)
from napari_fuzzyseg.batch.step_folders import folders_for, top_folder
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.io.recipes import read_chain, recipe_text
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.sources import Sources

LEARNED = "recipe_learned.json"


@dataclass(frozen=True)
class FolderRecipe:
    """A recipe of the results folder `out`. If it `redoes`, it replaces untouched results."""

    out: Path
    chain: Chain
    text: str
    redoes: bool
    is_learned: bool

    @property
    def id(self) -> str:
        return recipe_id(self.text)

    @property
    def sources(self) -> Sources:
        return self.chain.sources(self.chain.last)

    def job(self, reading: Reading) -> FileJob:
        recipe = self.chain.last.recipe
        return FileJob(recipe, self.id, reading, self.out, Extras(), sources=self.sources)

    def note_use(self) -> None:
        """Store it among the recipes that the summary names, once a result has it."""
        with locks.writing_tables(top_folder(self.out)):
            keep_recipe(Manifest(self.out), self.text)


def folder_recipes(out: Path) -> list[FolderRecipe]:
    """Return what was learned, if anything, and then the latest recipe that was chosen or run."""
    manifest, chosen = Manifest(out), Plan.read(out).recipe
    found = []
    with locks.using_recipes(out):
        stored = stored_recipes(manifest).items()
        own = [file for file, text in stored if recipe_id(text) == chosen and not is_earlier(file)]
        for file, redoes in {LEARNED: True, next(iter(own), LATEST): bool(own)}.items():
            if (out / file).exists():
                chain = read_chain(out / file)
                text = text_of(chain, manifest)
                found.append(FolderRecipe(out, chain, text, redoes, file == LEARNED))
    if not found:
        raise InputError(f"{out} holds no recipe. Choose the images and a method.")
    return found


def has_recipe(out: Path) -> bool:
    """Tell a results folder from one in which a user has only saved a recipe."""
    with suppress(OSError):
        return (out / LATEST).exists() and any((out / name).exists() for name in (RECORDS, PLAN))
    return False


def chain_with_id(out: Path, wanted: str) -> Chain | None:
    with locks.using_recipes(out):
        stored = stored_recipes(Manifest(out)).items()
        files = (file for file, text in stored if recipe_id(text) == wanted)
        return next((read_chain(out / file) for file in files), None)


def choose_recipe(top: Path, chain: Chain, given: Path | None) -> list[str]:
    """Make a recipe the folder's latest. A step that it changes loses what was learned for it."""
    parts = {out: chain.leading_to(name) for name, out in folders_for(chain, top).items()}
    for out in (top, *parts):
        (out / RECORDS).mkdir(parents=True, exist_ok=True)
    notes = []
    with locks.writing_tables(top):
        for out, part in parts.items():
            if (out / LEARNED).exists() and not _is_in_use(out, part):
                notes.append(f"What was learned before is now in {Manifest(out).keep(LEARNED)}.")
        notes += publish_recipes(chain, top, given)
    for out, part in parts.items():
        change_plan(out, recipe=recipe_id(text_of(part, Manifest(out))))
    return notes


def keep_learned(out: Path, recipe: Recipe) -> None:
    """Store the folder's recipe with a learned one as its last step, which looks at the image."""
    chain = folder_recipes(out)[-1].chain
    seeds = chain.last.seeds if recipe.method.needs_seeds else None
    step = chain.last.with_recipe(recipe).replace(input=None, seeds=seeds)
    write_text(out / LEARNED, recipe_text(Chain((*chain.steps[:-1], step))))


def learned_text(out: Path) -> str:
    """Return the stored recipe with what was learned, or nothing."""
    return (out / LEARNED).read_text("utf-8") if (out / LEARNED).exists() else ""


def restore_learned(out: Path, text: str) -> None:
    """Go back to an earlier `learned_text`, also for the images that were segmented ahead."""
    if text:
        write_text(out / LEARNED, text)
    else:
        (out / LEARNED).unlink(missing_ok=True)
        change_plan(out, recipe=folder_recipes(out)[-1].id)


def _is_in_use(out: Path, chain: Chain) -> bool:
    with suppress(InputError):
        return text_of(chain, Manifest(out)) in [each.text for each in folder_recipes(out)]
    return False
