"""Recipes as readable JSON: a method with its parameters and perhaps its model, or steps."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.registry import method_named
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.step import Step

VERSION = 3
_PLAIN_VERSION = 2  # is still written for a method or a model alone
_RECIPE_KEYS = ("method", "parameters", "model")
_MOST_BYTES = 50_000_000
# JSON strings hold no raw line break, so this cannot match inside one.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,\de\s]+)\]")


class RecipeFile(Declared):
    """The top level of a file with one method, and the same keys of a step."""

    version: Literal[1, 2, 3]
    method: str
    parameters: dict[str, Any] | None = None
    model: dict[str, Any] | None = None


class StepsFile(Declared):
    """The top level of a file with steps."""

    version: Literal[3]
    steps: list[dict[str, Any]]


def save_recipe(method: Method | Model | Step | Sequence[Step], path: str | PathLike[str]) -> None:
    """Save a method, a fitted model or steps as readable JSON, for `run`, the command or a widget.

    Parameters
    ----------
    method
        A method such as `FCM(n_classes=3)`, a model that `fit` returned, or a list of `Step`s.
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
    write_text(Path(path), recipe_text(Chain.of(method)))


def load_recipe(path: str | PathLike[str]) -> Method | Model | Step | list[Step]:
    """Load a recipe that `save_recipe`, a widget or the command wrote.

    Parameters
    ----------
    path
        The JSON file.

    Returns
    -------
    Method, Model, Step or list of Step
        The fitted model if the file holds one, and otherwise the method. Several steps give a
        list, and one that has more than a method, such as channels, gives a `Step`.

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
    chain = read_chain(Path(path))
    if len(chain) > 1:
        return list(chain)
    return chain.last.method if chain.last.is_plain else chain.last


def read_chain(path: Path) -> Chain:
    """Read any recipe. One of version 1 or 2 is one step."""
    try:
        return chain_from_dict(_read_json(path))
    except InputError as error:
        raise InputError(f"Cannot load the recipe {path}. {error}") from None


def read_recipe(path: Path) -> Recipe:
    """Read the method or model of a recipe that has only one."""
    chain = read_chain(path)
    if len(chain) > 1:
        raise InputError(
            f"The recipe {path} has the steps {', '.join(chain.names)}, and only one method can "
            "be used here. Save that step as a recipe of its own."
        )
    return chain.last.recipe


def recipe_text(recipe: Recipe | Chain) -> str:
    """Return the text of a recipe file, with each row of numbers on one line."""
    text = json.dumps(chain_to_dict(Chain.of(recipe)), indent=2)
    return _LIST_OF_NUMBERS.sub(lambda row: f"[{' '.join(row[1].split())}]", text) + "\n"


def chain_to_dict(chain: Chain) -> dict[str, Any]:
    """Return the contents of a recipe file."""
    if len(chain) == 1 and chain.last.is_plain:
        return recipe_to_dict(chain.last.recipe)
    return {"version": VERSION, "steps": [_step_to_dict(step) for step in chain]}


def chain_from_dict(data: Any) -> Chain:
    """Return the steps that `chain_to_dict` described."""
    _check_version(data)
    if "steps" not in data:
        return Chain.of(recipe_from_dict(data))
    steps = []
    for number, fields in enumerate(StepsFile(**data).steps, 1):
        try:
            steps.append(_step_from_dict(fields))
        except InputError as error:
            raise InputError(f"In step {number}: {error}") from None
    return Chain.of(steps)


def _step_to_dict(step: Step) -> dict[str, Any]:
    """The name and the links come first, where a long model cannot bury them."""
    own = step.model_dump(mode="json", exclude={"method"})
    recipe = recipe_to_dict(Recipe.of(step.method))
    del recipe["version"]
    return {key: value for key, value in own.items() if value} | recipe


def _step_from_dict(fields: dict[str, Any]) -> Step:
    """Each key goes to the class that has one like it, so that a misspelt one gets its hint."""
    stored = {key: value for key, value in fields.items() if _is_like_a_recipe_key(key)}
    own = {key: value for key, value in fields.items() if key not in stored}
    recipe = recipe_from_dict({**stored, "version": VERSION})
    return Step(**own, method=recipe.model or recipe.method)


def _is_like_a_recipe_key(key: str) -> bool:
    keys = {*_RECIPE_KEYS, *Step.model_fields}
    return any(close in _RECIPE_KEYS for close in get_close_matches(key, keys, n=1))


def recipe_to_dict(recipe: Recipe) -> dict[str, Any]:
    """Return a recipe as plain data, such as a layer's metadata can carry."""
    method = recipe.method
    parameters = method.model_dump(mode="json")
    data = {"version": _PLAIN_VERSION, "method": method.name, "parameters": parameters}
    if recipe.model is None:
        return data
    unused = (key for key in ("class_names", "channel_names") if not getattr(recipe.model, key))
    left_out = {"method", *unused}
    return data | {"model": recipe.model.model_dump(mode="json", exclude=left_out)}


def recipe_from_dict(data: Any) -> Recipe:
    """Return the recipe that `recipe_to_dict` described."""
    _check_version(data)
    stored = RecipeFile(**data)
    method = method_named(stored.method.strip().lower())(**stored.parameters or {})
    if stored.model is None:
        return Recipe(method)
    model_type = method.model_type()
    fields: dict[str, Any] = model_type.migrated(stored.model, stored.version) | {"method": method}
    return Recipe(method, model_type(**fields))


def _check_version(data: Any) -> None:
    if not isinstance(data, Mapping):
        raise InputError('A recipe is a JSON object such as {"version": 2, "method": "fcm"}.')
    if isinstance(version := data.get("version"), int | float) and version > VERSION:
        raise InputError(
            f"It has format version {version}, and this napari-fuzzyseg reads version {VERSION}. "
            "Update napari-fuzzyseg."
        )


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
