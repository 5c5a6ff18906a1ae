"""What a layer of labels was made from, so that the steps which led to it can be saved."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from napari.layers import Layer

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_from_dict
from napari_fuzzyseg.measurement.classes.classification import Classification
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY

_INPUTS_KEY = "fuzzyseg_inputs"
_PARENTS_KEY = "fuzzyseg_parents"
_CLASSES_KEY = "fuzzyseg_classes"
_OBJECTS_KEY = "fuzzyseg_objects"


@dataclass(frozen=True, eq=False)
class LayerLink:
    """A layer, or one class of it, as it was when it was used. It may since have been removed.

    A link to a layer of objects' classes leads to those objects, and `is_to_classes`.
    """

    layer_id: Hashable
    name: str
    lineage: "Lineage | None"
    class_number: int | None = None
    is_to_classes: bool = False

    @classmethod
    def to(cls, layer: Layer, class_number: int | None = None) -> Self:
        if (objects := layer.metadata.get(_OBJECTS_KEY)) is not None:
            return cls(objects.layer_id, objects.name, objects.lineage, class_number or None, True)
        return cls(layer.unique_id, layer.name, lineage_of(layer), class_number or None)

    def unfitted(self) -> Self:
        """Return it with the method in place of its model, unless that model was taught."""
        if (lineage := self.lineage) is None or lineage.inputs.is_taught:
            return self
        recipe = Recipe(lineage.recipe.method).named(lineage.recipe.class_names)
        return replace(self, lineage=replace(lineage, recipe=recipe))


@dataclass(frozen=True, eq=False)
class Inputs:
    """The layers that a method ran on.

    `images` are those of the image, of which the first has the `axes`. `links` holds the others
    by their role in a `Step`. `is_taught` says that only the fitted model repeats the result.
    """

    images: tuple[LayerLink, ...] = ()
    axes: str = ""
    links: Mapping[str, LayerLink] = field(default_factory=dict)
    is_taught: bool = False

    @property
    def layers(self) -> Hashable:
        """What is equal for two runs on the same layers."""
        links = ((role, link.layer_id, link.class_number) for role, link in self.links.items())
        return tuple(image.layer_id for image in self.images), frozenset(links)


@dataclass(frozen=True, eq=False)
class Lineage:
    """A result's recipe with its fitted model, its inputs, and what was done with its objects.

    `classified_in` are the image layers whose measurements the classification has used.
    """

    recipe: Recipe
    inputs: Inputs
    parents: LayerLink | None = None
    classification: Classification | None = None
    classified_in: tuple[LayerLink, ...] = ()


def is_result(layer: Layer) -> bool:
    """Tell whether a layer holds a method's labels."""
    has_recipe = "recipe" in layer.metadata.get(METADATA_KEY, {})
    return has_recipe and layer.metadata.get(_INPUTS_KEY, Inputs()) is not None


def lineage_of(layer: Layer) -> Lineage | None:
    """Return how a layer was made, if it holds a method's labels."""
    if not is_result(layer):
        return None
    metadata = layer.metadata
    return Lineage(
        recipe_from_dict(metadata[METADATA_KEY]["recipe"]),
        metadata.get(_INPUTS_KEY, Inputs()),
        metadata.get(_PARENTS_KEY),
        *metadata.get(_CLASSES_KEY, ()),
    )


def note_inputs(layer: Layer, inputs: Inputs | None) -> None:
    """Say what a result's labels were made from. None marks its other layers."""
    layer.metadata[_INPUTS_KEY] = inputs


def holds_classes(layer: Layer) -> bool:
    """Tell whether a layer is known to hold classes, of pixels or of objects."""
    lineage = lineage_of(layer)
    return _OBJECTS_KEY in layer.metadata or not (
        lineage is None or lineage.recipe.method.finds_objects
    )


def note_objects(layer: Layer, objects: Layer) -> None:
    """Say whose classes a layer shows."""
    layer.metadata[_OBJECTS_KEY] = LayerLink.to(objects)


def note_parents(layer: Layer, parents: Layer | None) -> None:
    """Say which objects a layer's were measured as children of."""
    layer.metadata[_PARENTS_KEY] = None if parents is None else LayerLink.to(parents)


def note_classification(
    layer: Layer, classification: Classification | None, images: Sequence[Layer] = ()
) -> None:
    """Say how a layer's objects were sorted, by the measurements of which image layers."""
    layer.metadata[_CLASSES_KEY] = classification, tuple(map(LayerLink.to, images))
