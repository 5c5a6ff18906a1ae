"""What a method widget does in its worker: segment all of an image, or the part in view."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window, is_lazy
from napari_fuzzyseg.engine import pipeline
from napari_fuzzyseg.engine.series import stack_frames
from napari_fuzzyseg.engine.tiles.fitting import fit_bounded
from napari_fuzzyseg.engine.tiles.graph import check_can_be_tiled
from napari_fuzzyseg.engine.tiles.levels import segment_levels
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.widgets.geometry import Geometry
from napari_fuzzyseg.widgets.source import Source, as_dask
from napari_fuzzyseg.widgets.summary import Summary, summarize
from napari_fuzzyseg.widgets.tile_memory import TileMemory
from napari_fuzzyseg.widgets.viewport import preview_window, window_under

RECUT_PARAMETER = "split"
"""The parameter that `Result.recut` takes."""
_SEGMENTING_SHARE = 0.9  # of the progress bar
_STROKE_TILE = 48  # pixels along each axis
_MOST_STROKE_TILES = 16  # per class


@dataclass(frozen=True, eq=False)
class Outcome:
    """A result with all that is needed to show it and to say how it was made.

    `recipe` is the method or the loaded model that was run. `window` is set for a preview of a
    part. `lazy_levels` holds the results to show, finest first, when they are computed on demand;
    `result` and `summary` then describe the part that was in view.
    """

    source: Source
    recipe: Method | Model
    result: Result
    summary: Summary
    geometry: Geometry
    scribbles: Array | None
    seconds: float
    window: Window | None = None
    lazy_levels: Sequence[Result] = ()


def segment_whole(source: Source, recipe: Method | Model) -> Outcome:
    """Segment the image in memory."""
    started, image = time.perf_counter(), source.image()
    if is_lazy(image.data):
        pipeline.check_memory(image, recipe)
        image = replace(image, data=_read(as_dask(image.data)))
    with progress.stage(0, _SEGMENTING_SHARE):
        result = pipeline.segment_image(image, recipe)
    seconds = time.perf_counter() - started
    summary = summarize(result, source, image.frames(), image.label_frame_axis)
    scribbles = image.scribbles if isinstance(image.scribbles, np.ndarray) else None
    return Outcome(source, recipe, result, summary, source.geometry, scribbles, seconds)


def segment_part(source: Source, recipe: Method | Model, window: Window) -> Outcome:
    """Segment a window of the labels' axes, which holds one frame at most."""
    started, image = time.perf_counter(), source.image(copy=False)
    axis = image.label_frame_axis
    frame = _frame_at(image, window)
    if isinstance(recipe, Model):
        model = recipe
    else:
        with progress.stage(0, 0.5):
            strokes = _painted_windows(source, outside=window)
            model = pipeline.fit_frames([frame, *(_frame_at(image, w) for w in strokes)], recipe)
    with progress.stage(0.5, _SEGMENTING_SHARE):
        result = pipeline.apply_model(model, frame)
    result = replace(result if axis is None else stack_frames([result], axis), notes=model.notes)
    seconds = time.perf_counter() - started
    geometry = source.geometry.cropped([part.start for part in window])
    summary = summarize(result, source, [frame], axis)
    return Outcome(source, recipe, result, summary, geometry, None, seconds, window)


def segment_on_demand(
    levels: Sequence[Source], recipe: Method | Model, shown: Source, view: Array, plane: Array
) -> Outcome:
    """Fit on the first of the levels, and label them all lazily.

    What the viewer will ask for first is computed now: the level `shown` between the corners
    `view`, and the coarsest between the corners `plane`.
    """
    started, image = time.perf_counter(), levels[0].image()
    check_can_be_tiled(image, recipe)
    with progress.stage(0, 0.6):
        model = recipe if isinstance(recipe, Model) else fit_bounded([image], recipe)
    results = segment_levels(image, model, [level.data() for level in levels])
    memories = [TileMemory(result.labels) for result in results]
    memories[levels.index(shown)].prepare(window_under(view, shown))
    memories[-1].prepare(window_under(plane, levels[-1]))
    with progress.stage(0.8, 1):
        part = segment_part(shown, model, preview_window(view, shown))
    return Outcome(
        levels[0],
        recipe,
        replace(part.result, recut=None),
        part.summary,
        levels[0].geometry,
        scribbles=None,
        seconds=time.perf_counter() - started,
        lazy_levels=[replace(r, labels=m.array()) for r, m in zip(results, memories, strict=True)],
    )


def recut(outcome: Outcome, method: Method) -> Outcome:
    """Cut an outcome's objects again for a method that differs in `RECUT_PARAMETER` alone."""
    started, result = time.perf_counter(), outcome.result
    assert result.recut is not None
    model = result.model.model_copy(update={"method": method})
    result = replace(result, model=model, labels=result.recut(getattr(method, RECUT_PARAMETER)))
    return replace(
        outcome,
        recipe=model if isinstance(outcome.recipe, Model) else method,
        result=result,
        summary=summarize(result, outcome.source, [], None),
        seconds=time.perf_counter() - started,
    )


def _read(lazy: Any) -> Array:
    """Compute a dask array, with a chance to cancel after each task."""
    return lazy.compute(callbacks=[(None, None, None, lambda *_: progress.report(), None)])


def _frame_at(image: Image, window: Window) -> Frame:
    if (axis := image.label_frame_axis) is None:
        return image.frame(0, window)
    return image.frame(window[axis].start, (*window[:axis], *window[axis + 1 :]))


def _painted_windows(source: Source, outside: Window) -> list[Window]:
    """Return tiles around strokes that are out of view, so a preview has all their classes."""
    scribbles = source.scribbles.unresized() if source.scribbles else None
    if not isinstance(scribbles, np.ndarray):
        return []
    where = np.column_stack(np.unravel_index(np.flatnonzero(scribbles), scribbles.shape))
    numbers, shape = scribbles[tuple(where.T)], list(scribbles.shape)
    if (axis := source.label_frame_axis) is not None and len(shape) < len(source.shape):
        where = np.insert(where, axis, outside[axis].start, axis=1)
        shape.insert(axis, source.shape[axis])
    where = (2 * where + 1) * source.shape // np.multiply(2, shape)
    starts, stops = np.array([(part.start, part.stop) for part in outside]).T
    unseen = ((where < starts) | (where >= stops)).any(axis=1)
    where, numbers, sizes = where[unseen], numbers[unseen], np.minimum(stops - starts, _STROKE_TILE)
    tiles: set[tuple[int, ...]] = set()
    for number in np.unique(numbers):
        corners = np.unique(where[numbers == number] // sizes, axis=0) * sizes
        tiles.update(map(tuple, corners[:: len(corners) // _MOST_STROKE_TILES + 1].tolist()))
    return [tuple(map(slice, corner, (corner + sizes).tolist())) for corner in sorted(tiles)]
