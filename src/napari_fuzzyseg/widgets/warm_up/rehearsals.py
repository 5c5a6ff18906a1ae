"""What the docks do, done on a stand-in so that its kernels are compiled. Nothing here uses Qt."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.measurement.class_means import class_means
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.registry import comparable_methods
from napari_fuzzyseg.widgets.warm_up.stand_in import StandIn


@dataclass(frozen=True)
class Rehearsal:
    """`act` gets the stand-in's image and labels, and then the method if there is one."""

    act: Callable[..., object]
    method: Method | None = None

    def __repr__(self) -> str:
        return f"{self.act.__name__}({self.method!r})"


def perform(rehearsal: Rehearsal, stand_in: StandIn) -> None:
    with warnings.catch_warnings(action="ignore"):
        rehearsal.act(*stand_in.draw(), *filter(None, [rehearsal.method]))


def of_method(method: Method) -> list[Rehearsal]:
    """Return what a method's dock needs, the first Run first."""
    layers = [SHOWING_OBJECTS] * (method.finds_objects or method.oversegments)
    is_guidable = method.takes_examples or (method.guided and not method.needs_scribbles)
    guided = [Rehearsal(_segment_guided, method)] * is_guidable
    return [segmenting(method), *layers, MEASURING, *guided, Rehearsal(_segment_padded, method)]


def segmenting(method: Method) -> Rehearsal:
    return Rehearsal(_segment, method)


def comparing(methods: Sequence[Method]) -> list[Rehearsal]:
    scoring = [Rehearsal(_compare, method) for method in methods[:1]]
    return [*map(segmenting, methods), *scoring, SHOWING_OBJECTS]


def annotating() -> list[Rehearsal]:
    learners = [each() for each in comparable_methods().values() if each.takes_examples]
    return [SHOWING_OBJECTS, Rehearsal(_edit), *chain.from_iterable(map(of_method, learners))]


def _segment(image: Image, labels: Array, method: Method, *, guided: bool = False) -> None:
    given: dict[str, Any] = {"seeds": labels} if method.needs_seeds else {}
    if guided and method.takes_examples:
        given["examples"] = scenes.outlines(labels)
    elif guided or method.needs_scribbles:
        given["scribbles"] = scenes.dabs(1 + (labels > 0))
    result = fs.segment(image, method, **given)
    if not method.finds_objects:
        class_means(result.model, image.frames(), [result.labels])


def _segment_padded(image: Image, labels: Array, method: Method) -> None:
    """Black around a scan or a stitched image is looked for with further kernels."""
    rows = np.moveaxis(image.data, image.axes.index("Y"), 0)
    rows[: len(rows) // 4] = 0
    _segment(image, labels, method)


def _segment_guided(image: Image, labels: Array, method: Method) -> None:
    _segment(image, labels, method, guided=True)


def _show_objects(image: Image, labels: Array) -> None:
    """napari colours wide labels with kernels of its own, which it compiles on the GUI thread."""
    from napari.layers import Labels

    for dtype in (np.int32, np.uint32):
        Labels(labels.astype(dtype))


def _measure(image: Image, labels: Array) -> None:
    fs.measure(labels, image, uncertainty=np.zeros(labels.shape, np.float32))


def _classify(image: Image, labels: Array) -> None:
    fs.classify(labels, image)


def _edit(image: Image, labels: Array) -> None:
    editor = fs.Editor(image, labels)
    editor.doubtful()
    editor.smooth(np.argwhere(labels)[0].tolist())


def _compare(image: Image, labels: Array, method: Method) -> None:
    fs.compare(image, [method])
    fs.compare(image, [method], truth=1 + (labels > 0))


SHOWING_OBJECTS, MEASURING, CLASSIFYING = map(Rehearsal, (_show_objects, _measure, _classify))
