"""`segment` and `fit`, the two calls that most scripts need."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.engine import pipeline
from napari_fuzzyseg.errors import InputError, SegmentationWarning
from napari_fuzzyseg.image.image import Image, ImageFacts
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.progress import Progress, reporting


def segment(
    image: Any,
    method: Method | Model,
    *,
    progress: Progress | None = None,
    **facts: Unpack[ImageFacts],
) -> Result:
    """Segment an image with a method, or with a model that `fit` returned.

    Parameters
    ----------
    image
        A 2D or 3D array of any numeric type, perhaps with channels and frames. A dask or zarr
        array is fitted on a bounded sample, and gives a result of dask arrays.
    method
        A method such as `FCM(n_classes=3)`, or a fitted model.
    progress
        Called with the fraction done. An exception that it raises cancels the work.
    **facts
        `channel_axis`, `rgb`, `frame_axis`, `spacing`, `mask` and `scribbles`: see `Image.of`.

    Raises
    ------
    InputError
        If the image or the facts about it cannot be used.
    """
    checked = Image.of(image, **facts)
    with reporting(progress):
        if is_lazy(checked.data):
            from napari_fuzzyseg.engine.tiles.graph import segment_lazily  # dask is slow to import

            result = segment_lazily(checked, method)
        else:
            result = pipeline.segment_image(checked, method)
    _warn(result.notes)
    return result


def fit(
    images: Any, method: Method, *, progress: Progress | None = None, **facts: Unpack[ImageFacts]
) -> Model:
    """Learn one set of classes from an image or a list of images.

    The model gives the same class numbers on every image. The keywords are those of `segment`.
    With a list of images, `mask` and `scribbles` may be lists too, with None for an image without.
    Of large dask or zarr arrays, only a bounded, seeded sample is held in memory.
    """
    checked = _listed_images(images, facts)
    _check_one_scale(checked)
    with reporting(progress):
        if any(is_lazy(image.data) for image in checked):
            from napari_fuzzyseg.engine.tiles.fitting import fit_bounded  # dask is slow to import

            model = fit_bounded(checked, method)
        else:
            model = pipeline.fit_images(checked, method)
    _warn(model.notes)
    return model


def _listed_images(images: Any, facts: ImageFacts) -> list[Image]:
    if isinstance(images, Iterator):
        images = list(images)
    if not isinstance(images, list | tuple):
        return [Image.of(images, **facts)]
    each = [facts.copy() for _ in images]
    for name in ("mask", "scribbles"):
        if isinstance(overlays := facts.get(name), list | tuple):
            if len(overlays) != len(images):
                raise InputError(f"{name} lists {len(overlays)} arrays for {len(images)} images.")
            for own, overlay in zip(each, overlays, strict=True):
                own[name] = overlay
    return [Image.of(image, **own) for image, own in zip(images, each, strict=True)]


def _check_one_scale(images: list[Image]) -> None:
    """Refuse types whose scales may differ, which would sort the images rather than the pixels."""
    types = {image.data.dtype for image in images}
    if len({(dtype.kind in "iu", dtype.itemsize == 1) for dtype in types}) > 1:
        raise InputError(
            f"The images mix {' and '.join(sorted({dtype.name for dtype in types}))} values, and "
            "one model has one intensity scale. Convert them to one type and scale first."
        )


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, SegmentationWarning, stacklevel=3)
