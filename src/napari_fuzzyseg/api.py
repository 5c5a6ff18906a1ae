"""`segment` and `fit`, the two calls that most scripts need."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.checks import check_seeds
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.seeds import with_numbered_seeds
from napari_fuzzyseg.errors import InputError, warn
from napari_fuzzyseg.image.image import OVERLAYS, Image, Spacing
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.progress import Progress, reporting

if TYPE_CHECKING:
    from napari_fuzzyseg.steps.step import Step


def segment(
    image: Any,
    method: "Method | Model | Step | Sequence[Step]",
    *,
    mask: Any = None,
    scribbles: Any = None,
    examples: Any = None,
    background: Any = None,
    seeds: Any = None,
    spacing: Spacing | None = None,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
    progress: Progress | None = None,
) -> Result | Any:
    """Segment an image with a method, with a model that `fit` returned, or in several steps.

    Parameters
    ----------
    image
        An `Image`, or a 2D or 3D array of any real type, perhaps with channels and frames. Dask
        or zarr data is fitted on a bounded sample, and gives a result of dask arrays.
    method
        A method such as `FCM(n_classes=3)`, a fitted model, a `Step`, or a list of steps.
    mask
        Only its non-zero pixels are segmented. An array shaped like the labels or like one frame,
        or an `Image`, which is aligned by its affine.
    scribbles
        Painted class numbers, 0 where unpainted. Given like the mask.
    examples
        For `WatershedFCM` and `CellsFromNuclei`: one or a few outlined objects, from which it
        learns to find the rest. Shaped like the labels, with 0 elsewhere. They stay as outlined.
    background
        For the same methods: strokes on what is not an object. Given like the mask.
    seeds
        For `CellsFromNuclei`: numbered objects, such as nuclei, each of which grows into the cell
        of that number. Given like the mask.
    spacing
        The pixel size along each spatial axis. Like the next three, it overrides an `Image`'s own.
    channel_axis
        The axis of the channels. Without it, an array's last axis of 3 is RGB and one of 4 RGBA.
    rgb
        Whether the channels are red, green, blue and perhaps alpha. Overrides that guess.
    frame_axis
        The axis of time or of independent slices, which are never treated as depth.
    progress
        Called with the fraction done. An exception that it raises cancels the work.

    Returns
    -------
    Result
        The labels, the fitted model, and whatever else the method gives, such as memberships.
        That of a `Step` also has a `table`, and a list of steps gives a dict of those by name.

    Raises
    ------
    InputError
        If the image or what is said of it cannot be used.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> fs.segment([[10, 12], [90, 95]], fs.FCM(n_classes=2)).labels.tolist()
    [[1, 1], [2, 2]]
    """
    checked = Image.of(
        image,
        mask=mask,
        scribbles=scribbles,
        examples=examples,
        background=background,
        seeds=seeds,
        spacing=spacing,
        channel_axis=channel_axis,
        rgb=rgb,
        frame_axis=frame_axis,
    )
    with reporting(progress):
        if isinstance(method, Method | Model | Recipe):
            recipe = Recipe.of(method)
            _check_takes(recipe.method, examples, background, seeds)
            result = run.segment(checked, recipe)
            notes = result.notes
        else:
            result, notes = _segment_in_steps(checked, method, examples, background, seeds)
    warn([*checked.notes_since(image), *notes])
    return result


def _segment_in_steps(image: Image, steps: Any, *guides: Any) -> tuple[Any, tuple[str, ...]]:
    """Return the result of a step, or those of a list by name, and their notes."""
    from napari_fuzzyseg.steps.chain import Chain  # brings pandas
    from napari_fuzzyseg.steps.running import notes_by_step, segment_steps

    chain = Chain.of(steps)
    _check_takes(chain.steps[0].recipe.method, *guides)
    results = segment_steps(image, chain)
    notes = notes_by_step({name: result.notes for name, result in results.items()})
    return results if isinstance(steps, list | tuple) else results[chain.last.name], tuple(notes)


def fit(
    images: Any,
    method: Method,
    *,
    mask: Any = None,
    scribbles: Any = None,
    examples: Any = None,
    background: Any = None,
    seeds: Any = None,
    spacing: Spacing | None = None,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn one set of classes from an image or a list of images.

    Parameters
    ----------
    images
        One image as for `segment`, or a list of them with one intensity scale. Of large dask or
        zarr arrays, only a bounded, seeded sample is held in memory.
    method
        A method such as `FCM(n_classes=3)`.
    mask, scribbles, examples, background, seeds
        As for `segment`. With a list of images they may be lists, with None for an image without.
        The examples must be.
    spacing, channel_axis, rgb, frame_axis, progress
        As for `segment`.

    Returns
    -------
    Model
        Plain data that gives the same class numbers on every image, for `segment` or `save_recipe`.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> model = fs.fit([[[10, 12], [90, 95]], [[11, 14], [85, 99]]], fs.Otsu())
    >>> fs.segment([[88, 13], [97, 91]], model).labels.tolist()
    [[2, 1], [2, 2]]
    """
    if isinstance(images, Iterator):
        images = list(images)
    overlays = dict(zip(OVERLAYS, (mask, scribbles, examples, background, seeds), strict=True))
    if isinstance(images, list | tuple):
        each = _per_image(overlays, len(images))
    else:
        images, each = [images], [overlays]
    checked = [
        Image.of(
            image, spacing=spacing, channel_axis=channel_axis, rgb=rgb, frame_axis=frame_axis, **own
        )
        for image, own in zip(images, each, strict=True)
    ]
    _check_one_scale(checked)
    _check_takes(Recipe.of(method).method, examples, background, seeds)
    for image in checked:
        check_seeds(Recipe.of(method).method, image)
    with reporting(progress):
        numbered = [with_numbered_seeds(image, Recipe.of(method).method) for image in checked]
        model = run.fit(numbered, method)
    warn(
        note for own, image in zip(checked, images, strict=True) for note in own.notes_since(image)
    )
    warn(model.notes)
    return model


def _per_image(overlays: dict[str, Any], n_images: int) -> list[dict[str, Any]]:
    """Deal out the overlays that are lists. Any other serves every image."""
    listed = {name: each for name, each in overlays.items() if isinstance(each, list | tuple)}
    if n_images > 1 and overlays["examples"] is not None and "examples" not in listed:
        raise InputError(
            f"The examples do not say which of the {n_images} images they outline. Pass a list, "
            "with None for an image without."
        )
    for name, each in listed.items():
        if len(each) != n_images:
            raise InputError(f"{name} lists {len(each)} arrays for {n_images} images.")
    return [overlays | {name: each[n] for name, each in listed.items()} for n in range(n_images)]


def _check_takes(method: Method, examples: Any, background: Any, seeds: Any) -> None:
    if seeds is not None and not method.needs_seeds:
        raise InputError(f"{type(method).__name__} does not grow from seeds. Use CellsFromNuclei.")
    if not method.takes_examples and (examples is not None or background is not None):
        raise InputError(
            f"{type(method).__name__} does not learn from examples or background strokes. "
            "Use WatershedFCM, or paint classes and pass them as scribbles."
        )


def _check_one_scale(images: list[Image]) -> None:
    """Refuse types whose scales may differ, which would sort the images rather than the pixels."""
    types = {image.data.dtype for image in images}
    if len({(dtype.kind in "iu", dtype.itemsize == 1) for dtype in types}) > 1:
        raise InputError(
            f"The images mix {' and '.join(sorted({dtype.name for dtype in types}))} values, and "
            "one model has one intensity scale. Convert them to one type and scale first."
        )
