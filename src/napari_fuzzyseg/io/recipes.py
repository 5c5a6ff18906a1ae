"""Recipes: a method, its parameters and perhaps its fitted model, as readable JSON."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.registry import method_named

VERSION = 2
_MOST_BYTES = 50_000_000
# JSON strings hold no raw line break, so this cannot match inside one.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,\de\s]+)\]")


class RecipeFile(Declared):
    """The top level of a recipe file."""

    version: Literal[1, 2]
    method: str
    parameters: dict[str, Any] | None = None
    model: dict[str, Any] | None = None


def save_recipe(method: Method | Model, path: str | PathLike[str]) -> None:
    """Save a method or a fitted model as readable JSON, for `run`, the command or a widget.

    Parameters
    ----------
    method
        A method such as `FCM(n_classes=3)`, or a model that `fit` returned.
    path
        The file to write or replace.

    Examples
    --------
    >>> import tempfile
    >>> import napari_fuzzyseg as fs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fs.save_recipe(fs.Otsu(n_classes=3), f"{folder}/recipe.json")
    ...     fs.load_recipe(f"{folder}/recipe.json").n_classes
    3
    """
    write_text(Path(path), recipe_text(Recipe.of(method)))


def load_recipe(path: str | PathLike[str]) -> Method | Model:
    """Load a recipe that `save_recipe`, a widget or the command wrote.

    Parameters
    ----------
    path
        The JSON file.

    Returns
    -------
    Method or Model
        The fitted model if the file holds one, and otherwise the method.

    Raises
    ------
    InputError
        If the file cannot be read, is no recipe, or comes from a newer version.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import napari_fuzzyseg as fs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "recipe.json")
    ...     _ = path.write_text('{"version": 2, "method": "fcm"}')
    ...     fs.load_recipe(path) == fs.FCM()
    True
    """
    recipe = read_recipe(Path(path))
    return recipe.model or recipe.method


def read_recipe(path: Path) -> Recipe:
    try:
        return recipe_from_dict(_read_json(path))
    except InputError as error:
        raise InputError(f"Cannot load the recipe {path}. {error}") from None


def recipe_text(recipe: Recipe) -> str:
    """Return the text of a recipe file, with each row of numbers on one line."""
    text = json.dumps(recipe_to_dict(recipe), indent=2)
    return _LIST_OF_NUMBERS.sub(lambda row: f"[{' '.join(row[1].split())}]", text) + "\n"


def recipe_to_dict(recipe: Recipe) -> dict[str, Any]:
    """Return a recipe as plain data, such as a layer's metadata can carry."""
    method = recipe.method
    data = {"version": VERSION, "method": method.name, "parameters": method.model_dump(mode="json")}
    if recipe.model is None:
        return data
    left_out = {"method"} if recipe.model.class_names else {"method", "class_names"}
    return data | {"model": recipe.model.model_dump(mode="json", exclude=left_out)}


def recipe_from_dict(data: Any) -> Recipe:
    """Return the recipe that `recipe_to_dict` described."""
    if not isinstance(data, Mapping):
        raise InputError('A recipe is a JSON object such as {"version": 2, "method": "fcm"}.')
    if isinstance(version := data.get("version"), int | float) and version > VERSION:
        raise InputError(
            f"It has format version {version}, and this napari-fuzzyseg reads version {VERSION}. "
            "Update napari-fuzzyseg."
        )
    stored = RecipeFile(**data)
    method = method_named(stored.method.strip().lower())(**stored.parameters or {})
    if stored.model is None:
        return Recipe(method)
    model_type = method.model_type()
    fields: dict[str, Any] = model_type.migrated(stored.model, stored.version) | {"method": method}
    return Recipe(method, model_type(**fields))


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError("The file is far too large for one. Choose the recipe's .json file.")
        # Given bytes, json takes UTF-8 and UTF-16, with or without a byte-order mark.
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"It is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except (ValueError, RecursionError):
        raise InputError("It is not JSON text. Choose a .json file saved as UTF-8.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"The key {key!r} is given {count} times. Keep one.")
    return dict(pairs)
