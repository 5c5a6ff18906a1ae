"""The recipes of a results folder: the latest, and earlier ones while results of them remain."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.manifest import Manifest, key_of, text_writer
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.recipes import read_chain, recipe_text
from napari_fuzzyseg.steps.chain import Chain

LATEST = "recipe.json"
_BESIDE_THE_USERS = "recipe_used.json"


def stored_recipes(manifest: Manifest) -> dict[str, str]:
    """Return the text of each recipe that a run has written and nobody has edited, by file name."""
    with locks.using_recipes(manifest.folder):
        return {
            file: (manifest.folder / file).read_bytes().decode()
            for name in manifest.names()
            if name.startswith(".recipe")
            for file, known in manifest.outputs(name).items()
            if manifest.checksum(file) == known
        }


def text_of(recipe: Recipe | Chain, manifest: Manifest) -> str:
    """Return a recipe as the folder has it, perhaps in an earlier format, or else as new text."""
    new = recipe_text(recipe)
    with locks.using_recipes(manifest.folder):
        for file, text in stored_recipes(manifest).items():
            with suppress(InputError):
                if recipe_text(read_chain(manifest.folder / file)) == new:
                    return text
    return new


def recipe_id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def publish_recipe(manifest: Manifest, text: str, given: Path | None) -> list[str]:
    """Make this the folder's latest recipe. `given` is the file that the user chose, if any."""
    with locks.using_recipes(manifest.folder):
        stored, file = stored_recipes(manifest), LATEST
        if given == manifest.folder / LATEST:  # it is an input, and stays as it is
            file = LATEST if stored.get(LATEST) == text else _BESIDE_THE_USERS
        if stored.get(file) == text:
            return []
        if earlier := stored.get(file):
            _write(manifest, _earlier_name(earlier), earlier)
        return _write(manifest, file, text)


def keep_recipe(manifest: Manifest, text: str) -> None:
    """Store a recipe that a result has, without making it the latest."""
    with locks.using_recipes(manifest.folder):
        if text not in stored_recipes(manifest).values():
            _write(manifest, _earlier_name(text), text)


def is_earlier(file: str) -> bool:
    return file not in (LATEST, _BESIDE_THE_USERS)


def prune_recipes(manifest: Manifest, used: Collection[str]) -> dict[str, str]:
    """Remove the earlier recipes that no result has. Return the others' files by their ids."""
    files: dict[str, str] = {}
    with locks.using_recipes(manifest.folder):
        for file, text in stored_recipes(manifest).items():  # the latest comes first
            is_needed = recipe_id(text) not in files and (recipe_id(text) in used or "" in used)
            if file == _earlier_name(text) and not is_needed:
                manifest.remove(f".{file}")
            else:
                files.setdefault(recipe_id(text), file)
    return files


def _earlier_name(text: str) -> str:
    return f"recipe_{recipe_id(text)[:8]}.json"


def _write(manifest: Manifest, file: str, text: str) -> list[str]:
    return manifest.publish(f".{file}", key_of(text), {file: text_writer(text)})
