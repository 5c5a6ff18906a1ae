"""What a method widget does in its worker: segment all of an image, or the part in view."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window, is_lazy
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.memory import check_memory
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.tiles.levels import segment_levels
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.image.alignment import index_map
from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.measurement.background import background_class
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.widgets.inputs.layer_image import as_dask
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.inputs.viewport import preview_window, window_under
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.method.summary import Summary, summarize
from napari_fuzzyseg.widgets.method.tile_memory import TileMemory

_SEGMENTING_SHARE = 0.9  # of the progress bar
_STROKE_TILE = 48  # pixels along each axis
_MOST_STROKE_TILES = 16  # per class


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A result with all that is needed to show it and to say how it was made.

    `window` is set for a preview of a
    part. `lazy_levels` holds the results to show, finest first, when they are computed on demand;
    `result` and `summary` then describe the part that was in view.
    """

    source: Selection
    recipe: Recipe
    result: Result
    summary: Summary
    transform: LayerTransform
    scribbles: Array | None
    seconds: float
    window: Window | None = None
    lazy_levels: Sequence[Result] = ()

    @property
    def background(self) -> int | None:
        """The class that is shown without a colour."""
        return None if self.result.method.finds_objects else background_class(self.result.labels)

    def named(self, names: Mapping[int, str]) -> "Segmentation":
        """Return it with these names for its classes, besides those of a loaded model."""
        given = self.recipe.class_names
        model = self.result.model.model_copy(update={"class_names": {**given, **names}})
        return replace(self, result=replace(self.result, model=model))


def segment_whole(source: Selection, recipe: Recipe, workspace: Workspace) -> Segmentation:
    """Segment the image in memory."""
    started, image = time.perf_counter(), source.image()
    if is_lazy(image.data):
        check_memory(image, recipe)
        image = image.replace(data=_read(as_dask(image.data)))
    with progress.stage(0, _SEGMENTING_SHARE):
        result = _with_notes(run.segment(image, recipe, workspace=workspace), image)
    seconds = time.perf_counter() - started
    summary = summarize(result, source, image.frames())
    scribbles = image.scribbles if isinstance(image.scribbles, np.ndarray) else None
    return Segmentation(source, recipe, result, summary, source.transform, scribbles, seconds)


def segment_part(
    source: Selection, recipe: Recipe, window: Window, workspace: Workspace
) -> Segmentation:
    """Segment a window of the labels' axes, which holds one frame at most."""
    started, image = time.perf_counter(), source.image(copy=False)
    with progress.stage(0, _SEGMENTING_SHARE):
        elsewhere = _painted_windows(source, recipe.method, outside=window)
        result = run.segment(image, recipe, window, elsewhere, workspace)
    result, seconds = _with_notes(result, image), time.perf_counter() - started
    transform = source.transform.cropped([part.start for part in window])
    summary = summarize(result, source, [run.frame_at(image, window)])
    return Segmentation(source, recipe, result, summary, transform, None, seconds, window)


def segment_on_demand(
    levels: Sequence[Selection], recipe: Recipe, shown: Selection, view: Array, plane: Array
) -> Segmentation:
    """Fit on the first of the levels, and label them all lazily.

    What the viewer will ask for first is computed now: the level `shown` between the corners
    `view`, and the coarsest between the corners `plane`.
    """
    started, image = time.perf_counter(), levels[0].image()
    with progress.stage(0, 0.6):
        model = run.by_tiles(image, recipe).model
    results = segment_levels(image, model, [level.data() for level in levels])
    memories = [TileMemory(result.labels) for result in results]
    memories[levels.index(shown)].prepare(window_under(view, shown))
    memories[-1].prepare(window_under(plane, levels[-1]))
    with progress.stage(0.8, 1):
        part = segment_part(shown, Recipe.of(model), preview_window(view, shown), Workspace())
    notes = part.result.notes if recipe.model else (*image.notes, *model.notes)
    return Segmentation(
        levels[0],
        recipe,
        replace(part.result, recut=None, notes=notes),
        part.summary,
        levels[0].transform,
        scribbles=None,
        seconds=time.perf_counter() - started,
        lazy_levels=[replace(r, labels=m.array()) for r, m in zip(results, memories, strict=True)],
    )


def recut(segmentation: Segmentation, method: Method) -> Segmentation:
    """Cut the objects again for a method that differs in its `recut_parameter` alone."""
    started, result = time.perf_counter(), segmentation.result
    assert result.recut is not None
    assert method.recut_parameter is not None
    labels = result.recut(getattr(method, method.recut_parameter))
    result = replace(result, model=result.model.with_method(method), labels=labels)
    return replace(
        segmentation,
        recipe=segmentation.recipe.with_method(method),
        result=result,
        summary=summarize(result, segmentation.source, []),
        seconds=time.perf_counter() - started,
    )


def _with_notes(result: Result, image: Image) -> Result:
    """Add what was assumed in bringing the layers together."""
    return replace(result, notes=(*image.notes, *result.notes))


def _read(lazy: Any) -> Array:
    """Compute a dask array, with a chance to cancel after each task."""
    return lazy.compute(callbacks=[(None, None, None, lambda *_: progress.report(), None)])


def _painted_windows(source: Selection, method: Method, outside: Window) -> list[Window]:
    """Return tiles around strokes that are out of view, so a preview has all their classes."""
    strokes = source.scribbles.image() if source.scribbles else None
    if strokes is None or method.grows_from_scribbles or not isinstance(strokes.data, np.ndarray):
        return []
    where, numbers = _painted_pixels(strokes, source.layout, outside)
    starts, stops = np.array([(part.start, part.stop) for part in outside]).T
    unseen = ((where < starts) | (where >= stops)).any(axis=1)
    where, numbers, sizes = where[unseen], numbers[unseen], np.minimum(stops - starts, _STROKE_TILE)
    tiles: set[tuple[int, ...]] = set()
    for number in np.unique(numbers):
        corners = np.unique(where[numbers == number] // sizes, axis=0) * sizes
        tiles.update(map(tuple, corners[:: len(corners) // _MOST_STROKE_TILES + 1].tolist()))
    return [tuple(map(slice, corner, (corner + sizes).tolist())) for corner in sorted(tiles)]


def _painted_pixels(strokes: Image, layout: Image, shown: Window) -> tuple[Array, Array]:
    """Return where in the image's labels the strokes lie, and their numbers."""
    at = np.unravel_index(np.flatnonzero(strokes.data), strokes.data.shape)
    along = dict(zip(strokes.axes, at, strict=True))
    points = np.array([along.get(letter, 0 * at[0]) for letter in SPATIAL_AXES])
    matrix = np.linalg.inv(index_map(strokes, layout, "layer of scribbles")[0])
    along |= zip(SPATIAL_AXES, np.rint(matrix[:3, :3] @ points + matrix[:3, 3:]), strict=True)
    if layout.label_frame_axis is not None:
        along.setdefault("T", np.full_like(at[0], shown[layout.label_frame_axis].start))
    where = np.column_stack([along[letter] for letter in layout.label_axes]).astype(np.intp)
    inside = ((where >= 0) & (where < layout.label_shape)).all(axis=1)
    return where[inside], strokes.data[at][inside]
