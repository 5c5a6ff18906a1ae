"""What can take part in a comparison, and what each is called."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.naming import name_among, title_among
from napari_fuzzyseg.methods.result import Result


@dataclass(frozen=True, eq=False)
class Candidate:
    """A recipe to run, or finished `labels`.

    Finished labels bring the recipe, the result and the scribbles with which they were made,
    as far as those are known. `name` is the key of its rows in tables and CSV files. People are
    shown its `title`, if it has one.
    """

    name: str
    recipe: Recipe | None = None
    labels: Any = None
    result: Result | None = None
    scribbles: Any = None
    keeps_class_count: bool = False
    notes: tuple[str, ...] = ()
    title: str = ""

    @classmethod
    def among(cls, method: Method, others: Sequence[Method] = ()) -> Self:
        """Take a method, and name it by what sets it apart from the others."""
        return cls(name_among(method, others), Recipe(method), title=title_among(method, others))

    @classmethod
    def of(cls, given: Any, name: str = "") -> "Candidate":
        """Take a method, a fitted model, a result or a label image, as users pass them."""
        if isinstance(given, Candidate):
            return given
        if isinstance(given, Result):
            return cls(name, Recipe(given.method), given.labels, given)
        if isinstance(given, Image) or hasattr(given, "shape"):
            return cls(name, labels=given)
        return cls(name, Recipe.of(given))

    @property
    def method(self) -> Method | None:
        return self.recipe.method if self.recipe else None

    @property
    def recipe_to_run(self) -> Recipe | None:
        return self.recipe if self.labels is None else None

    def with_class_count(self, count: int) -> Self:
        """Return it with this number of classes, unless its own is settled."""
        recipe = self.recipe_to_run
        if recipe is None or recipe.model or self.keeps_class_count:
            return self
        return replace(self, recipe=recipe.with_method(recipe.method.with_class_count(count)))


def candidates_of(given: Iterable[Any] | Mapping[str, Any]) -> list[Candidate]:
    """Name the entries of a list by what sets them apart. A mapping brings its own names."""
    if isinstance(given, Declared | Result | Image | str | type | np.ndarray):
        raise InputError("Pass a list of methods, such as [KMeans(), FCM()].")
    if isinstance(given, Mapping):
        candidates = [Candidate.of(each, str(name)) for name, each in given.items()]
    else:
        candidates = [Candidate.of(each) for each in given]
    if not candidates:
        raise InputError("There is nothing to compare. Choose at least one method.")
    unnamed = [each.method for each in candidates if each.method and not each.name]
    names = [
        x.name or (name_among(x.method, unnamed) if x.method else "Labels") for x in candidates
    ]
    titles = [
        title_among(each.method, unnamed) if each.method and not each.name else each.title or name
        for each, name in zip(candidates, names, strict=True)
    ]
    return [
        replace(each, name=name, title=title)
        for each, name, title in zip(candidates, _numbered(names), _numbered(titles), strict=True)
    ]


def _numbered(names: Iterable[str]) -> Iterator[str]:
    """Tell equal names apart by a number."""
    seen: Counter[str] = Counter()
    for wanted in names:
        name = wanted
        while seen[name]:
            seen[wanted] += 1
            name = f"{wanted} ({seen[wanted]})"
        seen[name] += 1
        yield name
