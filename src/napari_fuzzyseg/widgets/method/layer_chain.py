"""Turns the lineage of layers into the steps of a recipe."""

import itertools
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from napari.layers import Labels, Layer

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import CHANNEL_AXES
from napari_fuzzyseg.methods.parameters import AUTO, parameters_of
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.step import LONGEST_NAME, Step, is_step_name
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.lineage import LayerLink, Lineage
from napari_fuzzyseg.widgets.layers.origins import is_corrected
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY, is_original
from napari_fuzzyseg.widgets.parts.names import telling_end

_GIVEN_NAME = re.compile(r".*\(.*\)( \[\d+\])?")  # such as "objects (Touching objects, dna)"
_SPLIT_OFF = re.compile(r".* layer (\d+)")  # by napari's Split Stack
_REMEDIES = {
    "input": "The recipe segments the image files themselves.",
    "mask": "Give a folder run its masks as files.",
    "seeds": "Give a folder run its seeds as files.",
    "parents": "The recipe's table goes without them.",
}


@dataclass(frozen=True)
class LayerChain:
    """The steps, the name of the one asked for, and what they leave out.

    `images` holds the image layers by the steps' names for them, and `axes` are the first one's.
    """

    chain: Chain
    own: str
    notes: Sequence[str]
    images: Mapping[str, Layer | None]
    axes: str

    @property
    def remarks(self) -> str:
        names = f"Its steps are {', '.join(self.chain.names)}."
        return " ".join([*[names] * (len(self.chain) > 1), *self.notes])

    def selection(self, level: int) -> Selection:
        """Return the image layers of all the steps as one image."""
        layers = [layer for layer in self.images.values() if layer is not None]
        if not layers or len(layers) < len(self.images):
            raise InputError(
                "An image layer that the steps were made on is gone. "
                "Save the recipe instead, and load it with fs.load_recipe."
            )
        source = Selection.of(layers, self.axes, level)
        if len(layers) == 1:
            return source
        return replace(source, layout=source.layout.replace(channel_names=list(self.images)))


def chain_of(last: LayerLink, layers: Iterable[Layer], *, with_models: bool) -> LayerChain:
    """Return the steps that led to a result, and the others that hang on those.

    `last` is stored as it is. The others keep their models if they were taught, or `with_models`.
    """
    return _Builder(last, list(layers), with_models).build()


@dataclass(frozen=True, eq=False)
class _Node:
    """A step to be, with those of its links that can be stored."""

    name: str
    lineage: Lineage
    links: dict[str, LayerLink]


class _Builder:
    def __init__(self, last: LayerLink, layers: list[Layer], with_models: bool) -> None:
        self._last, self._with_models = last, with_models
        self._layers = {layer.unique_id: layer for layer in layers}
        results = (LayerLink.to(layer) for layer in layers if _is_whole_result(layer))
        self._present = {link.layer_id: link for link in (*results, last)}
        self._nodes: dict[Hashable, _Node] = {}
        self._notes: list[str] = []

    def build(self) -> LayerChain:
        self._add(self._last, ())
        while len(self._nodes) > 1 and (branch := self._next_branch()):
            self._add(branch, ())
        self._nodes = {key: self._nodes[key] for key in self._in_order()}
        for key, layer in self._layers.items():
            if key in self._nodes and is_corrected(layer):
                self._notes.append(f"Your corrections to “{layer.name}” are not part of a recipe.")
        names, by_channel = self._step_names(), self._has_channel_layers()
        steps = [self._step(key, names, by_channel) for key in self._nodes]
        notes, own = list(dict.fromkeys(self._notes)), names[self._last.layer_id]
        inputs = (node.lineage.inputs for node in self._nodes.values())
        axes = next((each.axes for each in inputs if each.images), "")
        return LayerChain(Chain.of(steps), own, notes, self._images(), axes)

    def _in_order(self) -> list[Hashable]:
        """Return the steps from the bottom of the layer list up, but each after those it uses."""

        def with_earlier(key: Hashable) -> Iterator[Hashable]:
            for link in self._nodes[key].links.values():
                yield from with_earlier(link.layer_id)
            yield key

        listed = [key for key in (*self._layers, *self._nodes) if key in self._nodes]
        return list(dict.fromkeys(each for key in listed for each in with_earlier(key)))

    def _now(self, link: LayerLink) -> LayerLink:
        return self._present.get(link.layer_id, link)

    def _add(self, link: LayerLink, waiting: tuple[Hashable, ...]) -> None:
        """Add a step after those that it uses. `waiting` are the steps that use it."""
        own, waiting = self._now(link), (*waiting, link.layer_id)
        if not (self._with_models or own is self._last):
            own = own.unfitted()
        if link.layer_id in self._nodes or own.lineage is None:
            return
        stored = {}
        for role, used in _links(own.lineage).items():
            if problem := self._problem(role, used, waiting):
                name = self._now(used).name
                self._notes.append(
                    f"“{name}” is not stored as the {role}, because {problem}. {_REMEDIES[role]}"
                )
                continue
            if role != "parents" and _recipe_of(used) != _recipe_of(self._now(used)):
                self._notes.append(
                    f"“{self._now(used).name}” has changed since “{own.name}” was made from it. "
                    "Run that again to see what the recipe gives."
                )
            self._add(used, waiting)
            stored[role] = used
        self._nodes[link.layer_id] = _Node(own.name, own.lineage, stored)

    def _problem(self, role: str, link: LayerLink, waiting: Sequence[Hashable]) -> str:
        if (recipe := _recipe_of(self._now(link))) is None:
            return "it is not a method's labels"
        followed = self._ancestors(link) if role == "parents" else ()
        if {link.layer_id, *followed} & set(waiting):
            return "it was made from this very result"
        if recipe.method.finds_objects and link.class_number and not link.is_to_classes:
            return f"object {link.class_number} is another one in each image"
        if not recipe.method.finds_objects and role in ("seeds", "parents"):
            return "it holds classes, not objects"
        return ""

    def _ancestors(self, link: LayerLink) -> Iterator[Hashable]:
        for used in link.lineage.inputs.links.values() if link.lineage else ():
            yield used.layer_id
            yield from self._ancestors(used)

    def _next_branch(self) -> LayerLink | None:
        """Return a result that uses a step. Of unnamed tries at one job, the topmost counts."""
        jobs = {_job(node.lineage) for node in self._nodes.values()}
        for link in reversed(self._present.values()):
            if link.layer_id in self._nodes or link.lineage is None:
                continue
            hangs_on = {used.layer_id for used in _links(link.lineage).values()} & set(self._nodes)
            if hangs_on and not (_GIVEN_NAME.fullmatch(link.name) and _job(link.lineage) in jobs):
                return link
        return None

    def _names_of(self, images: Sequence[LayerLink]) -> list[str]:
        return [self._layers.get(image.layer_id, image).name for image in images]

    def _classified_in(self, lineage: Lineage) -> list[str]:
        """Several layers keep the names that they had, which are in those of the measurements."""
        images = lineage.classified_in
        return self._names_of(images) if len(images) == 1 else [image.name for image in images]

    def _images(self) -> dict[str, Layer | None]:
        found: dict[str, Layer | None] = {}
        for lineage in (node.lineage for node in self._nodes.values()):
            images = (*lineage.inputs.images, *lineage.classified_in)
            names = [*self._names_of(lineage.inputs.images), *self._classified_in(lineage)]
            found |= {n: self._layers.get(x.layer_id) for n, x in zip(names, images, strict=True)}
        return found

    def _with_present_names(self, lineage: Lineage) -> Recipe:
        """Return its recipe, with any parameter that names a renamed layer following it."""
        images, method = lineage.inputs.images, lineage.recipe.method
        renamed = dict(zip((image.name for image in images), self._names_of(images), strict=True))
        texts = (each.name for each in parameters_of(type(method)) if each.kind == "text")
        changes = {key: renamed[old] for key in texts if (old := getattr(method, key)) in renamed}
        return lineage.recipe.with_method(method.replace(**changes)) if changes else lineage.recipe

    def _has_channel_layers(self) -> bool:
        """Tell whether the image is several layers, so that it matters which a step has used."""
        if any(set(node.lineage.inputs.axes) & set(CHANNEL_AXES) for node in self._nodes.values()):
            return False
        used = self._images().values()
        shapes = {layer.data.shape for layer in used if layer is not None}
        alike = [x for x in self._layers.values() if is_original(x) and x.data.shape in shapes]
        return len(used) > 1 or len(alike) > 1

    def _step_names(self) -> dict[Hashable, str]:
        seeds = {n.links["seeds"].layer_id for n in self._nodes.values() if "seeds" in n.links}
        names: dict[Hashable, str] = {}
        for key, node in self._nodes.items():
            wanted = _as_step_name(node.name) if not _GIVEN_NAME.fullmatch(node.name) else ""
            wanted = wanted or ("nuclei" if key in seeds else self._usual_name(node.lineage))
            numbered = (f"{wanted}_{number}" for number in itertools.count(2))
            taken = {name.casefold() for name in names.values()}
            offers = itertools.chain([wanted], numbered)
            names[key] = next(name for name in offers if name.casefold() not in taken)
        return names

    def _usual_name(self, lineage: Lineage) -> str:
        method = lineage.recipe.method
        if method.needs_seeds:
            return "cells"
        kind = "objects" if method.finds_objects else "classes"
        chosen = [value for value in _choices(lineage, "text") if value != AUTO]
        layers = self._names_of(lineage.inputs.images) if self._has_channel_layers() else ()
        name = str([*chosen, *layers, ""][0])
        images = [layer.name for layer in self._layers.values() if is_original(layer)]
        words = re.findall(r"[^\W_]+", name + telling_end(name, images))
        return _as_step_name("_".join([*words[-1:], kind]))

    def _step(self, key: Hashable, names: dict[Hashable, str], by_channel: bool) -> Step:
        node = self._nodes[key]
        lineage, recipe = node.lineage, self._with_present_names(node.lineage)
        fields: dict[str, Any] = {
            role: names[link.layer_id] + f":{link.class_number}" * bool(link.class_number)
            for role, link in node.links.items()
        }
        if by_channel:
            fields["channels"] = _channels(self._names_of(lineage.inputs.images))
        if lineage.classification:
            channels = _channels(self._classified_in(lineage)) if by_channel else ()
            fields["classify"] = dict(lineage.classification) | {"channels": channels}
        return Step(name=names[key], method=recipe.method, **fields).with_recipe(recipe)


def _is_whole_result(layer: Layer) -> bool:
    return isinstance(layer, Labels) and not layer.metadata.get(METADATA_KEY, {}).get("preview")


def _links(lineage: Lineage) -> dict[str, LayerLink]:
    has_parents = lineage.parents and lineage.recipe.method.finds_objects
    parents = {"parents": lineage.parents} if lineage.parents and has_parents else {}
    return {**lineage.inputs.links, **parents}


def _recipe_of(link: LayerLink) -> Recipe | None:
    """Leave out the class names, which change no label."""
    if link.lineage is None:
        return None
    model = link.lineage.recipe.model
    return Recipe(
        link.lineage.recipe.method, model and model.model_copy(update={"class_names": {}})
    )


def _choices(lineage: Lineage, *kinds: str) -> list[Any]:
    method = lineage.recipe.method
    return [
        getattr(method, each.name) for each in parameters_of(type(method)) if each.kind in kinds
    ]


def _job(lineage: Lineage) -> Hashable:
    """What two tries at the same thing share: all but their numbers."""
    return type(lineage.recipe.method), lineage.inputs.layers, *_choices(lineage, "text", "choice")


def _channels(layers: Sequence[str]) -> list[str | int]:
    return [int(split[1]) if (split := _SPLIT_OFF.fullmatch(name)) else name for name in layers]


def _as_step_name(text: str) -> str:
    name = "_".join(re.findall(r"[^\W_][\w-]*", text))[: LONGEST_NAME - 3]  # room for a number
    return name if is_step_name(name) else ""
