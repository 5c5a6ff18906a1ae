"""`Step`: a method, and what it takes from the image and from earlier steps."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.engine.checks import check_method
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.measurement.classes.classification import ONE_OR_MORE, Classification
from napari_fuzzyseg.methods.base import Method, Model

LINKS = ("input", "mask", "seeds", "parents")
"""The fields that name an earlier step."""
LONGEST_NAME = 40

_NAME = re.compile(rf"[^\W_][\w-]{{0,{LONGEST_NAME - 1}}}")
# A results folder has a "kept" of its own, and Windows has no folders named after its devices.
_RESERVED = re.compile(r"kept|con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def is_step_name(name: str) -> bool:
    """Tell whether a name can be that of a folder, and begin that of a column."""
    return bool(_NAME.fullmatch(name)) and not _RESERVED.fullmatch(name)


def _checked_name(name: str) -> str:
    if _RESERVED.fullmatch(name):
        raise ValueError(f"{name!r} is reserved, and cannot name a folder. Choose another")
    if not is_step_name(name):
        raise ValueError(
            f"{name!r} cannot name a folder. Use up to {LONGEST_NAME} letters, digits, _ and -, "
            "beginning with a letter or a digit"
        )
    return name


def _checked_method(method: Any) -> Any:
    check_method(method, Method, Model)
    return method


Channels = Annotated[tuple[str | int, ...], ONE_OR_MORE]


class StepClassification(Classification):
    """A classification that sees only some channels, as one made on their layers did."""

    channels: Channels = ()


class Step(Declared):
    """One step of a recipe. `segment`, `run` and `save_recipe` take a list of them, or one.

    Parameters
    ----------
    name : str, default "labels"
        What later steps call it. It also names its folder and its columns in the results.
    method : Method or Model
        As for `segment`.
    channels : list of str or int, default ()
        The channels that it looks at, in this order, by name or index. By default all.
    input : str or None, default None
        An earlier step whose labels it segments in place of the image. "tissue:2" is class 2 of
        the step "tissue", and a class may also go by its name.
    mask : str or None, default None
        An earlier step, or a class of one, within which it segments.
    seeds : str or None, default None
        An earlier step whose objects it grows, or one class of them.
    parents : str or None, default None
        An earlier step to whose objects its own belong. By default, those that are its mask.
    classify : dict or None, default None
        Sorts its objects into classes, with the keywords `n_classes`, `measurements`, `cuts` and
        `class_names` of `classify`, and perhaps `channels`. {} takes the defaults.
    class_names : dict of int to str, default {}
        Names for its classes of pixels, by their numbers.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> steps = [
    ...     fs.Step(name="tissue", method=fs.Otsu()),
    ...     fs.Step(name="grades", method=fs.Otsu(), mask="tissue:2"),
    ... ]
    >>> results = fs.segment(np.array([[0, 0], [80, 99]]), steps)
    >>> results["grades"].labels.tolist(), results["grades"].table["mean_intensity"].tolist()
    ([[0, 0], [1, 2]], [80.0, 99.0])
    """

    name: Annotated[str, AfterValidator(_checked_name)] = "labels"
    method: Annotated[Method | Model, BeforeValidator(_checked_method)]
    channels: Channels = ()
    input: str | None = None
    mask: str | None = None
    seeds: str | None = None
    parents: str | None = None
    classify: StepClassification | None = None
    class_names: Annotated[dict[int, str], AfterValidator(checks.class_names)] = Field(default={})

    @property
    def recipe(self) -> Recipe:
        return Recipe.of(self.method).named(self.class_names)

    @property
    def links(self) -> dict[str, str]:
        """What it takes from earlier steps, by role."""
        return {role: link for role in LINKS if (link := getattr(self, role)) is not None}

    @property
    def is_plain(self) -> bool:
        """Whether its method or model says all about it."""
        return not any(value for name, value in self if name not in ("name", "method"))

    def with_recipe(self, recipe: Recipe) -> "Step":
        """Return it with another method or model."""
        if recipe.model:
            return self.replace(method=recipe.model, class_names={})
        return self.replace(method=recipe.method, class_names=recipe.class_names)
