"""`compare`, `find_best` and `sweep`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from napari_fuzzyseg.comparison.candidates import candidates_of
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.entries import cancelling_for_good
from napari_fuzzyseg.comparison.plan import ComparisonPlan
from napari_fuzzyseg.comparison.search import SearchBudget
from napari_fuzzyseg.comparison.truth import TruthKind, TruthZero
from napari_fuzzyseg.engine.checks import check_method
from napari_fuzzyseg.errors import warn
from napari_fuzzyseg.image.image import Image, Spacing
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.progress import Progress, reporting


def compare(
    image: Any,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    truth: Any = None,
    truth_zero: TruthZero = "auto",
    truth_kind: TruthKind = "auto",
    n_classes: int | Literal["auto"] | None = None,
    stability: bool = True,
    surface_tolerance: float | None = None,
    mask: Any = None,
    scribbles: Any = None,
    spacing: Spacing | None = None,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run several methods on an image and score them. One that fails does not stop the others.

    Parameters
    ----------
    image
        As for `segment`. It is read into memory.
    methods
        Methods, fitted models, results or label images; as a mapping, under your own names.
        By default, a set that suits the image, with one number of classes.
    truth
        Complete labels, or a few painted strokes. Without it, the table holds hints. Like a label
        image, it may be an `Image`, which is aligned by its affine.
    truth_zero, truth_kind
        Whether the truth's 0 is "background" or "unpainted", and whether it numbers "classes" or
        "objects". `Comparison.truth.description` says what "auto" made of it.
    n_classes
        One number for all methods, in place of their own. "auto" takes it from the truth, the
        scribbles or the image.
    stability
        Whether, without truth, to run each method a second time under noise.
    surface_tolerance
        For surface Dice, in the unit of the spacing. By default, the longest side of a pixel.
    mask, scribbles, spacing, channel_axis, rgb, frame_axis, progress
        As for `segment`. Scribbles do not go to methods that find objects.

    Returns
    -------
    Comparison
        The table of scores or hints, the labels with matched numbers, and their consensus.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> truth = np.repeat([[1, 2]], 8, axis=0).repeat(4, axis=1)
    >>> comparison = fs.compare(50 * truth, [fs.Otsu(), fs.KMeans(n_classes=2)], truth=truth)
    >>> comparison.table[["method", "dice"]].to_numpy().tolist()
    [['Otsu', 1.0], ['KMeans', 1.0]]
    """
    checked = Image.of(
        image,
        mask=mask,
        scribbles=scribbles,
        spacing=spacing,
        channel_axis=channel_axis,
        rgb=rgb,
        frame_axis=frame_axis,
    )
    candidates = () if methods is None else candidates_of(methods)
    plan = ComparisonPlan(
        candidates, n_classes, truth_zero, truth_kind, stability, surface_tolerance
    )
    with reporting(cancelling_for_good(progress)):
        comparison = plan.run(checked, truth)
    warn([*checked.notes_since(image), *comparison.alignment_notes])
    return comparison


def find_best(
    image: Any,
    truth: Any,
    *,
    seconds: float = SearchBudget.seconds,
    top: int = SearchBudget.top,
    truth_zero: TruthZero = "auto",
    truth_kind: TruthKind = "auto",
    mask: Any = None,
    scribbles: Any = None,
    spacing: Spacing | None = None,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Search methods, colour spaces and parameters for those that best match a truth.

    Parameters
    ----------
    image, truth
        As for `compare`. Strokes also guide the methods that take scribbles, which are then
        cross-validated by stroke. To repeat such a result, pass them to `segment` as `scribbles`.
    seconds
        About how long to search. The likeliest settings are tried first.
    top
        How many methods to keep.
    truth_zero, truth_kind, mask, scribbles, spacing, channel_axis, rgb, frame_axis, progress
        As for `compare`.

    Returns
    -------
    Comparison
        Of the best methods, each at its best setting, the best first.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> truth = np.repeat([[1, 2]], 16, axis=0).repeat(8, axis=1)
    >>> best = fs.find_best(50 * truth, truth, seconds=1, top=1).results[0]
    >>> np.array_equal(fs.segment(50 * truth, best.method).labels, truth)
    True
    """
    checked = Image.of(
        image,
        mask=mask,
        scribbles=scribbles,
        spacing=spacing,
        channel_axis=channel_axis,
        rgb=rgb,
        frame_axis=frame_axis,
    )
    plan = ComparisonPlan(
        truth_zero=truth_zero, truth_kind=truth_kind, search=SearchBudget(seconds, top)
    )
    with reporting(cancelling_for_good(progress)):
        comparison = plan.run(checked, truth)
    warn([*checked.notes_since(image), *comparison.alignment_notes])
    return comparison


def sweep(method: Method, parameter: str, values: Iterable[Any]) -> list[Method]:
    """Vary one parameter of a method.

    Parameters
    ----------
    method
        A method such as `FCM()`, whose other parameters stay as they are.
    parameter, values
        The name of the parameter, and the values to give it.

    Returns
    -------
    list of Method
        The method once for each value, to pass to `compare`.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> [method.n_classes for method in fs.sweep(fs.FCM(), "n_classes", range(2, 5))]
    [2, 3, 4]
    """
    check_method(method, Method)
    return [method.replace(**{parameter: value}) for value in values]
