"""`Chain`: the steps of a recipe, checked against each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.steps.sources import Link, Sources
from napari_fuzzyseg.steps.step import Step


@dataclass(frozen=True)
class Chain:
    """One step or several, of which each refers only to those before it."""

    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        if not self.steps:
            raise InputError("The recipe has no steps. Give at least one.")
        names = [step.name.casefold() for step in self]  # as some file systems compare them
        for index, step in enumerate(self):
            if names[index] in names[:index]:
                raise InputError(f"Two steps are named {step.name!r}. Give each its own name.")
        for step in self:
            self.sources(step)

    @classmethod
    def of(cls, given: Any) -> "Chain":
        """Take a list of steps, one step, a method or a fitted model, as users pass them."""
        if isinstance(given, Chain):
            return given
        if isinstance(given, Step):
            return cls((given,))
        if not isinstance(given, list | tuple):
            recipe = Recipe.of(given)
            return cls((Step(method=recipe.method).with_recipe(recipe),))
        if not all(isinstance(step, Step) for step in given):
            raise InputError("A list must hold steps, such as fs.Step(name='a', method=fs.FCM()).")
        return cls(tuple(given))

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def names(self) -> list[str]:
        return [step.name for step in self]

    @property
    def last(self) -> Step:
        return self.steps[-1]

    def named(self, name: str) -> Step:
        return self.steps[self.names.index(name)]

    def with_recipe(self, name: str, recipe: Recipe) -> "Chain":
        """Return it with another method or model in one step."""
        return self.with_step(self.named(name).with_recipe(recipe))

    def with_step(self, step: Step) -> "Chain":
        """Return it with this step in place of its namesake."""
        return Chain(tuple(step if each.name == step.name else each for each in self))

    def leading_to(self, *names: str) -> "Chain":
        """Return some steps with those that they depend on."""
        needed = set(names)
        for step in reversed(self.steps):
            if step.name in needed:
                needed.update(self.sources(step).steps)
        return Chain(tuple(step for step in self if step.name in needed))

    def sources(self, step: Step) -> Sources:
        """Return what one of its steps takes, with class names and defaults spelled out."""
        try:
            links = {role: self._link(step, role, text) for role, text in step.links.items()}
            self._check_roles(step, links)
        except InputError as error:
            raise InputError(f"In the step {step.name!r}: {error}") from None
        parents, mask = links.get("parents"), links.get("mask")
        if not parents and mask and _finds_objects(step) and _finds_objects(self.named(mask.step)):
            parents = mask
        asked = {each.channels for each in self}
        asked |= {each.classify.channels for each in self if each.classify}
        return Sources(
            channels=step.channels,
            may_take_in_order=len(asked - {()}) == 1,
            input=links.get("input"),
            mask=mask,
            seeds=links.get("seeds"),
            nuclei=None if "seeds" in links else self._seeds_of(mask),
            parents=parents.step if parents else "",
            classify=step.classify,
        )

    def _link(self, step: Step, role: str, text: str) -> Link:
        name, colon, wanted = (part.strip() for part in text.partition(":"))
        earlier = self.names[: self.names.index(step.name)]
        if name not in earlier:
            problem = "does not come before it" if name in self.names else "does not exist"
            remedy = f"Name one of {', '.join(earlier)}" if earlier else "Put that step first"
            raise InputError(f"{role} names the step {name!r}, which {problem}. {remedy}.")
        if not colon:
            return Link(name)
        if role == "parents":
            raise InputError(f"Its parents are all the objects of a step. Write just {name!r}.")
        used = self.named(name)
        sorted_by = replace(self.sources(used), parents="") if used.classify else None
        return Link(name, _class_number(used, wanted), sorted_by)

    def _seeds_of(self, link: Link | None) -> Link | None:
        return self.sources(self.named(link.step)).seeds if link else None

    def _check_roles(self, step: Step, links: dict[str, Link]) -> None:
        method = step.recipe.method
        if "seeds" in links and not method.needs_seeds:
            raise InputError(f"{method.name} takes no seeds. Use cells-from-nuclei, or a mask.")
        if method.needs_seeds and "seeds" not in links and step is not self.steps[0]:
            raise InputError(
                f"{method.name} needs seeds. Set seeds to the earlier step that finds the nuclei."
            )
        if "input" in links and step.channels:
            raise InputError("Its input takes the place of the image. Leave out its channels.")
        if "parents" in links and not method.finds_objects:
            raise InputError(f"{method.name} finds classes, and only objects have parents.")
        if step.classify and not method.finds_objects:
            raise InputError(f"{method.name} finds classes, and only objects can be classified.")
        for role in {"seeds", "parents"} & set(links):
            if not _finds_objects(self.named(links[role].step)):
                raise InputError(
                    f"Its {role} must be objects, but the step {links[role].step!r} finds "
                    "classes. Add a watershed-fcm step with a class of it as input."
                )


def _finds_objects(step: Step) -> bool:
    return step.recipe.method.finds_objects


def _class_number(step: Step, wanted: str) -> int:
    """Return the number of a step's class. Before a fit, it may not be known which there are."""
    recipe = step.recipe
    names = recipe.class_names
    classes = recipe.model.classes if recipe.model else range(1, (recipe.class_count or 0) + 1)
    if step.classify:
        names = dict(enumerate(step.classify.class_names, 1))
        classes = range(1, step.classify.n_classes + 1)
    elif recipe.method.finds_objects:
        raise InputError(
            f"The step {step.name!r} finds objects, and has no class {wanted}. "
            f"Write just {step.name!r}, or have that step classify them."
        )
    numbers = {name: number for number, name in names.items()}
    number = int(wanted) if wanted.isdecimal() else numbers.get(wanted, 0)
    if not number or (classes and number not in classes):
        choices = ", ".join([*map(str, classes), *numbers]) or "1, 2 and so on"
        raise InputError(f"The step {step.name!r} has no class {wanted!r}. Choose from {choices}.")
    return number
