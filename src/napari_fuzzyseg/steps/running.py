"""Runs steps on one image, in memory or as dask arrays."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.measurement.parents import with_children
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.step import Step


@dataclass(frozen=True, eq=False)
class StepResult(Result):
    """A step's result. Its model is None if the earlier steps left it nothing to work on."""

    model: Model | None  # type: ignore[assignment]
    tabulate: Callable[[], pd.DataFrame] = field(kw_only=True, repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Its measurements, as a folder run writes them. They are computed when first asked for."""
        return self.tabulate()


def segment_steps(image: Image, chain: Chain) -> dict[str, StepResult]:
    """Return each step's result by name. Lazy labels that a later step uses are computed now."""
    results: dict[str, StepResult] = {}
    labels: dict[str, Any] = {}
    used = {name for step in chain for name in chain.sources(step).steps}

    @cache
    def measured(name: str) -> pd.DataFrame:
        result, step = results[name], chain.named(name)
        return chain.sources(step).measure(
            result.labels, image, labels, result.uncertainty, step.recipe.class_names
        )

    def with_totals(name: str) -> pd.DataFrame:
        table = measured(name)
        for child in (step.name for step in chain if chain.sources(step).parents == name):
            table = with_children(table, measured(child), child)
        return table

    def segment(step: Step) -> None:
        sources, recipe = chain.sources(step), step.recipe
        seen = sources.image_for(recipe.method, image, labels)
        made: dict[str, Any]
        if seen is None:
            made = {"model": None, "labels": sources.nothing(labels), "notes": (sources.why_empty,)}
        else:
            made = vars(result := run.segment(seen, recipe))
            made = made | {"notes": (*seen.notes_since(image), *result.notes)}
        labels[step.name] = _kept(made["labels"]) if step.name in used else made["labels"]
        made |= {"labels": labels[step.name]}
        results[step.name] = StepResult(**made, tabulate=partial(with_totals, step.name))

    progress.staged_map(segment, chain.steps)
    return results


def notes_by_step(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Say once what all the steps say, and put the step's name before any other note."""
    named = (
        note if all(note in others for others in notes.values()) else f"{name}: {note}"
        for name, own in notes.items()
        for note in own
    )
    return list(dict.fromkeys(named))


def _kept(labels: Any) -> Any:
    """Hold lazy labels compressed, or each pass of a later step would segment them again."""
    if not is_lazy(labels):
        return labels
    one_each = (1,) * labels.ndim
    packed = labels.map_blocks(_packed, chunks=one_each, meta=np.empty(one_each, object)).persist()
    meta = np.empty((0,) * labels.ndim, labels.dtype)
    return packed.map_blocks(_unpacked, labels.dtype.str, chunks=labels.chunks, meta=meta)


def _packed(block: Any) -> Any:
    cell = np.empty((1,) * block.ndim, object)
    cell.flat[0] = (zlib.compress(block.tobytes(), 1), block.shape)
    return cell


def _unpacked(cell: Any, dtype: str) -> Any:
    data, shape = cell.item()
    return np.frombuffer(zlib.decompress(data), dtype).reshape(shape).copy()
