"""Fits a recipe anew for a run: on each image, or one model and one cut for all."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.seeds import with_numbered_seeds
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.measurement.channel_columns import suffixes_in
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.signals import Background
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.running import segment_steps
from napari_fuzzyseg.steps.step import Step

Fit = Literal["each", "once"]


def fitted(chain: Chain, fit: Fit | None, inputs: Sequence[Input], reading: Reading) -> Chain:
    """Return the steps without their models, or with ones for all. Examples' lessons stay."""
    if fit is None:
        return chain
    steps = [s for s in chain if not _is_taught(s) or (fit == "once" and _seeks_cuts(s))]
    if not steps:
        raise InputError(
            "This recipe has learned from examples, and a new fit would forget them. "
            "Leave the fit as in the recipe."
        )
    for index, step in enumerate(steps):
        method, names = step.recipe.method, step.recipe.class_names
        start, middle, end = ((index + share) / len(steps) for share in (0, 0.5, 1))
        if not _is_taught(step):
            with progress.stage(start, middle):
                model = _fit_all(_Opened(inputs, reading, chain, step)) if fit == "once" else None
            chain = chain.with_recipe(step.name, Recipe(method, model).named(names))
        if fit == "once" and _seeks_cuts(step):
            with progress.stage(middle, end):
                chain = chain.with_step(_with_cuts(chain.leading_to(step.name), inputs, reading))
    return chain


def _is_taught(step: Step) -> bool:
    return bool(step.recipe.model and step.recipe.model.from_examples)


def _seeks_cuts(step: Step) -> bool:
    return bool(step.classify and not (step.classify.cuts or step.classify.centres))


def _with_cuts(chain: Chain, inputs: Sequence[Input], reading: Reading) -> Step:
    """Return the last step with the classes that the objects of all images together fall into."""
    step = chain.last

    def measured(item: Input) -> tuple[pd.DataFrame, Background, Sequence[str]] | None:
        try:
            image = item.open(reading)
            result = segment_steps(image, chain)[step.name]
            seen = chain.sources(step).classified_in(image)
        except InputError:  # the run reports it
            return None
        table = measure(result.labels, seen, uncertainty=result.uncertainty)
        background = Background.around(table, LabelledImage.of(result.labels, seen))
        return (table, background, seen.channel_names) if len(table) else None

    found = list(filter(None, progress.staged_map(measured, inputs)))
    if step.classify is None or not found:
        return step
    tables, backgrounds, names = zip(*found, strict=True)
    if len({tuple(suffixes_in(table.columns)) for table in tables}) > 1:
        raise InputError(
            "One cut cannot serve images whose channels have different names or orders. "
            "List the channels under the step's classify, or fit each image by itself."
        )
    pooled = pd.concat(tables, ignore_index=True)
    candidates = Candidates.against(pooled, Background.typical(backgrounds), names[0])
    return step.replace(classify=step.classify.apply(candidates).fixed)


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
        seen = self._sources.image_for(method := self.step.recipe.method, image, labels)
        return None if seen is None else with_numbered_seeds(seen, method)


def _kind_of(image: Image) -> str:
    """Describe what must agree. Of the types, only 8 bits implies a scale of its own."""
    depth = "8-bit" if image.data.dtype.itemsize == 1 else "over 8 bits"
    channels = "RGB" if image.rgb else f"{image.n_channels} channel(s)"
    return f"{len(image.spatial_shape)}D, {channels}, {depth}"
