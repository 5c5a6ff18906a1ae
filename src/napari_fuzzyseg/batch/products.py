"""What is made of one image: its table, and a writer for each of its outputs."""

import math
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.batch.manifest import Writer
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.atomic import scratch_folder
from napari_fuzzyseg.io.files import image_suffix, read_image, write_image
from napari_fuzzyseg.steps.sources import Labels, Sources

_OVERLAY_SIZE = 2048
# One image of this many pixels keeps all threads busy, and several could fill the memory.
_BIG = 1 << 24
_one_big_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Extras:
    """The outputs that are written only on request."""

    memberships: bool = False
    overlays: bool = False

    @classmethod
    def of(cls, kinds: Collection[str]) -> "Extras":
        return cls("memberships" in kinds, "overlay" in kinds)

    @property
    def kinds(self) -> list[str]:
        return ["memberships"] * self.memberships + ["overlay"] * self.overlays


@dataclass(frozen=True, eq=False)
class Products:
    table: pd.DataFrame
    writers: dict[str, Writer]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Subject:
    """An image, with what a step takes from it and from the `earlier` steps' labels."""

    image: Image
    sources: Sources
    earlier: Labels

    def measure(
        self, labels: Any, names: Mapping[int, str], uncertainty: Any = None
    ) -> pd.DataFrame:
        return self.sources.measure(labels, self.image, self.earlier, uncertainty, names)


@contextmanager
def make(subject: Subject, recipe: Recipe, extras: Extras, out: Path) -> Iterator[Products]:
    """Segment and measure an image. The writers work until the context is left."""
    seen = subject.sources.image_for(recipe.method, subject.image, subject.earlier)
    if seen is None:
        yield _of_nothing(subject, recipe, extras)
        return
    making = partial(_in_chunks, out=out) if is_lazy(seen.data) else _in_memory
    with making(subject, seen, recipe, extras) as made:
        yield replace(made, notes=(*seen.notes_since(subject.image), *made.notes))


def of_labels(subject: Subject, labels: Any, names: Mapping[int, str], extras: Extras) -> Products:
    """Measure and picture labels that exist."""
    image, writers = subject.image, dict[str, Writer]()
    if extras.overlays:
        shown = _thinned(image, labels) if is_lazy(image.data) else (image, labels)
        writers["overlay"] = partial(_write_overlay, *shown)
    return Products(subject.measure(labels, names), writers, ())


def _of_nothing(subject: Subject, recipe: Recipe, extras: Extras) -> Products:
    labels = subject.sources.nothing(subject.earlier)
    n_classes = recipe.class_count or 2
    memberships = np.stack([labels] * n_classes).astype(np.float32) if extras.memberships else None
    writers = _writers(subject.image, labels, recipe.class_names, memberships, extras)
    made = of_labels(subject, labels, recipe.class_names, extras)
    return Products(made.table, writers | made.writers, (subject.sources.why_empty,))


def _writers(
    image: Image, labels: Any, names: Mapping[int, str], memberships: Any, extras: Extras
) -> dict[str, Writer]:
    images = {"labels": image.with_data(labels).replace(is_labels=True, class_names=names)}
    if extras.memberships and memberships is not None:
        images["memberships"] = image.with_memberships(memberships)
    return {kind: partial(write_image, image=each) for kind, each in images.items()}


@contextmanager
def _in_memory(subject: Subject, seen: Image, recipe: Recipe, extras: Extras) -> Iterator[Products]:
    image = subject.image
    with _one_big_at_a_time if math.prod(image.label_shape) > _BIG else nullcontext():
        result = run.segment(seen, recipe)
        names = result.model.class_names
        table = subject.measure(result.labels, names, result.uncertainty)
        writers = _writers(image, result.labels, names, result.memberships, extras)
        if extras.overlays:
            writers["overlay"] = partial(_write_overlay, image, result.labels)
        yield Products(table, writers, result.notes)


@contextmanager
def _in_chunks(
    subject: Subject, seen: Image, recipe: Recipe, extras: Extras, out: Path
) -> Iterator[Products]:
    # dask takes a second to import, which runs on ordinary files are spared.
    from napari_fuzzyseg.io.ome_zarr.writing import segment_to_zarr

    image = subject.image
    with progress.stage(0, 0.2):
        tiled = run.by_tiles(seen, recipe)
    with scratch_folder(out) as scratch:
        stores = {"labels": scratch / "labels.zarr"}
        if extras.memberships and recipe.method.fuzzy:
            stores["memberships"] = scratch / "memberships.zarr"
        with progress.stage(0.2, 0.9):
            table, notes = segment_to_zarr(tiled, stores["labels"], stores.get("memberships"))
        writers: dict[str, Writer] = {
            kind: partial(_deliver, store, image) for kind, store in stores.items()
        }
        labels = read_image(stores["labels"]).in_order(image.axes).data.reshape(image.label_shape)
        if subject.sources != Sources():  # the tiles saw neither all channels nor the parents
            only_theirs = table.filter(["mean_uncertainty"])
            table = subject.measure(labels, tiled.model.class_names).join(only_theirs)
        if extras.overlays:
            writers["overlay"] = partial(_write_overlay, *_thinned(image, labels))
        yield Products(table, writers, notes)


def _deliver(store: Path, source: Image, path: Path) -> None:
    """Move an OME-Zarr to its place, or copy it there in another format."""
    if image_suffix(path).endswith(".zarr"):
        store.rename(path)
    else:
        stored = read_image(store).in_order(source.label_axes.replace("Y", "CY"))
        placed = source.with_data(stored.data, stored.axes)
        write_image(path, placed.replace(class_names=stored.class_names))


def _thinned(image: Image, labels: Any) -> tuple[Image, Any]:
    """Read the middle plane of a large image and of its labels, at the size of an overlay."""
    step = math.ceil(max(image.spatial_shape[-2:]) / _OVERLAY_SIZE)
    depth: list[Any] = [length // 2 for length in image.spatial_shape[:-2]]
    key = list(image.label_key(image.n_frames // 2, (*depth, *[slice(None, None, step)] * 2)))
    plane = np.asarray(labels[tuple(key)])
    if (axis := image.channel_axis) is not None:
        key.insert(axis, slice(None))
        axis = sum(isinstance(part, slice) for part in key[:axis])
    pixels = np.asarray(image.data[tuple(key)])
    return Image.of(pixels, channel_axis=axis, rgb=image.rgb, spacing=image.spacing[-2:]), plane


def _write_overlay(image: Image, labels: Any, path: Path) -> None:
    from napari_fuzzyseg.comparison.pictures import DisplayPlane, encoded  # brings matplotlib

    spacing = image.spacing[-2:]
    side = np.multiply(image.spatial_shape[-2:], spacing).max() / min(spacing)
    plane = DisplayPlane.of(image, _OVERLAY_SIZE if side > _OVERLAY_SIZE else None)
    path.write_bytes(encoded(plane.with_labels(labels)))
