"""Runs a recipe: on a whole image, on a window of it, or by tiles.

Nothing here warns. What the user should know is returned in `notes`, which is safe on any thread.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Window, is_lazy
from napari_fuzzyseg.engine.apply import apply_model
from napari_fuzzyseg.engine.checks import check_method, check_seeds, check_some_valid
from napari_fuzzyseg.engine.memory import bytes_needed, check_memory
from napari_fuzzyseg.engine.notes import blank_notes, fading_notes, sampled_values, scale_notes
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.seeds import with_numbered_seeds
from napari_fuzzyseg.engine.series import stack_frames
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result

if TYPE_CHECKING:
    from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation

_FIT_SHARE = 0.5  # of the progress bar


def segment(
    image: Image,
    recipe: Recipe,
    window: Window | None = None,
    also_fit: Sequence[Window] = (),
    workspace: Workspace | None = None,
) -> Result:
    """Segment an image, or one window of its labels' axes that holds one frame at most.

    A window is fitted together with the windows `also_fit`, or else on the examples, wherever they
    are. The whole of a lazy image gives a result of dask arrays. With the same `workspace`, a run
    after a new stroke is quicker.
    """
    check_seeds(recipe.method, image)
    if window is None and is_lazy(image.data):
        return by_tiles(image, recipe).result()
    if window is None:
        check_memory(image, recipe)
    image = with_numbered_seeds(image, recipe.method)
    frames = image.frames() if window is None else [frame_at(image, window)]

    def read() -> list[Frame]:
        outlined = [] if window is None else _as_outlined(image, recipe.method)
        return outlined or [*frames, *(frame_at(image, other) for other in also_fit)]

    with progress.stage(0, _FIT_SHARE):
        model, apply = recipe.prepare(read, workspace)
    if window is None:
        check_some_valid(frames)
        if bytes_needed(image, Recipe.of(model)) > bytes_needed(image, recipe):
            check_memory(image, Recipe.of(model))
    with progress.stage(_FIT_SHARE, 1):
        results = progress.staged_map(lambda frame: apply_model(model, frame, apply), frames)
    axis = image.label_frame_axis
    result = results[0] if axis is None else stack_frames(results, axis)
    frames = [frame.in_order(model.channel_names) for frame in frames]
    blank = blank_notes(frames) if window is None else ()
    if recipe.model:
        notes = blank or scale_notes(model, sampled_values(frames), cropped=window is not None)
    else:
        notes = model.notes or blank
    return replace(result, model=model, notes=notes or fading_notes(model, frames))


def _as_outlined(image: Image, method: Method) -> list[Frame]:
    """Return what the whole image is fitted on, if it has examples that the method takes."""
    if image.examples is None or not method.takes_examples:
        return []
    from napari_fuzzyseg.engine.tiles import examples, fitting

    return fitting.frames_to_fit([image], method) if examples.has_examples(image) else []


def by_tiles(image: Image, recipe: Recipe) -> "TiledSegmentation":
    """Return the graph that labels an image tile by tile. With a model, no pixel is read yet."""
    from napari_fuzzyseg.engine.tiles import fitting, graph

    check_seeds(recipe.method, image)
    image = with_numbered_seeds(image, recipe.method)
    graph.check_can_be_tiled(image, recipe)
    model, _ = recipe.prepare(lambda: fitting.frames_to_fit([image], recipe.method))
    return graph.TiledSegmentation(image, model, is_own_fit=recipe.model is None)


def fit(images: Sequence[Image | None], method: Method, *, bounded: bool = False) -> Model:
    """Fit one model to several images.

    If `bounded`, or if any is lazy, only a sample is held in memory. The sequence may then read
    the images as they are asked for, and give None for one to skip.
    """
    check_method(method, Method)
    if not images:
        raise InputError("The list of images is empty. Pass at least one.")
    recipe = Recipe(method)

    def read() -> list[Frame]:
        if bounded or any(is_lazy(image.data) for image in filter(None, images)):
            from napari_fuzzyseg.engine.tiles.fitting import frames_to_fit

            return frames_to_fit(images, method)
        for image in filter(None, images):
            check_memory(image, recipe)
        return [frame for image in filter(None, images) for frame in image.frames()]

    with progress.stage(0, 1):
        return recipe.prepare(read)[0]


def frame_at(image: Image, window: Window) -> Frame:
    """Read a window of the labels' axes, which holds one frame at most."""
    if (axis := image.label_frame_axis) is None:
        return image.frame(0, window)
    return image.frame(window[axis].start, (*window[:axis], *window[axis + 1 :]))
