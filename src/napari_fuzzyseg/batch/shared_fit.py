"""Fits a recipe anew for a run: on each image, or one model for all."""

from collections.abc import Sequence
from typing import Any, Literal

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.running import segment_steps
from napari_fuzzyseg.steps.step import Step

Fit = Literal["each", "once"]


def fitted(chain: Chain, fit: Fit | None, inputs: Sequence[Input], reading: Reading) -> Chain:
    """Return the steps without their models, or with ones for all. Examples' lessons stay."""
    if fit is None:
        return chain
    steps = [step for step in chain if not (step.recipe.model and step.recipe.model.from_examples)]
    if not steps:
        raise InputError(
            "This recipe has learned from examples, and a new fit would forget them. "
            "Leave the fit as in the recipe."
        )
    for index, step in enumerate(steps):
        method, names = step.recipe.method, step.recipe.class_names
        with progress.stage(index / len(steps), (index + 1) / len(steps)):
            model = _fit_all(_Opened(inputs, reading, chain, step)) if fit == "once" else None
        chain = chain.with_recipe(step.name, Recipe(method, model).named(names))
    return chain


def _fit_all(images: "_Opened") -> Model | None:
    """Fit on the images that can be read, holding few at a time. The run reports the others."""
    try:
        return run.fit(images, images.step.recipe.method, bounded=True)
    except InputError:
        if len(images.failures) == len(images):
            raise InputError(f"No image can be read. {images.failures[0]}") from None
        if len({*images.failures, *images.empty}) == len(images):
            return None
        raise


class _Opened(Sequence[Image | None]):
    """Reads what a step sees of an image whenever it is asked for. Refuses a mixture of kinds.

    Earlier steps are segmented anew, so that a correction to one image changes no shared model.
    """

    def __init__(self, inputs: Sequence[Input], reading: Reading, chain: Chain, step: Step) -> None:
        self._inputs, self._reading, self.step = inputs, reading, step
        self._sources = chain.sources(step)
        needed = [link.step for link in self._sources.links]
        self._earlier = chain.leading_to(*needed) if needed else None
        self._first: tuple[str, str] | None = None
        self.failures: dict[int, str] = {}
        self.empty: set[int] = set()

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, index: Any) -> Any:
        item = self._inputs[index]
        try:
            image = self._seen(item.open(self._reading))
        except InputError as error:
            self.failures[index] = f"{item.name}: {error}"
            return None
        if image is None:
            self.empty.add(index)
            return None
        kind = _kind_of(image)
        first_name, first_kind = self._first = self._first or (item.name, kind)
        if kind != first_kind:
            raise InputError(
                f"One model cannot serve both {first_name} ({first_kind}) and {item.name} "
                f"({kind}). Fit each image by itself, or run each kind separately."
            )
        return image

    def _seen(self, image: Image) -> Image | None:
        with progress.stage(0, 0):
            results = segment_steps(image, self._earlier) if self._earlier else {}
        labels = {name: result.labels for name, result in results.items()}
        return self._sources.image_for(self.step.recipe.method, image, labels)


def _kind_of(image: Image) -> str:
    """Describe what must agree. Of the types, only 8 bits implies a scale of its own."""
    depth = "8-bit" if image.data.dtype.itemsize == 1 else "over 8 bits"
    channels = "RGB" if image.rgb else f"{image.n_channels} channel(s)"
    return f"{len(image.spatial_shape)}D, {channels}, {depth}"
