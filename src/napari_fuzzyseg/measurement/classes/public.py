"""`classify`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.classification import Classification
from napari_fuzzyseg.measurement.classes.examples import Examples
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.measurement.table import table_of


def classify(
    labels: Any,
    image: Any = None,
    *,
    n_classes: int = 2,
    measurements: Sequence[int | str] | int | str = (),
    examples: Examples | None = None,
    cuts: Sequence[float] | float = (),
    class_names: Sequence[str] = (),
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
) -> pd.DataFrame:
    """Sort objects into classes, such as negative and positive, by fuzzy c-means.

    By a stain or a channel, class 1 is the negative objects, and any class may stay empty.

    Parameters
    ----------
    labels, image
        As for `measure`. `labels` may also be a table of `measure`, without an image.
    n_classes
        The number of classes.
    measurements
        One or more of: a channel's name or index, "DAB", or a column of `measure`. By default,
        DAB on a brightfield slide, and otherwise the channel that tells the objects apart.
    examples
        The classes of a few objects, by label: `{7: 1, 12: 2}`. In a time series, by
        (frame, label).
    cuts
        The values of the one measurement above which classes 2 and up begin, if they are known.
    class_names
        A name for each class, which adds `class_name`.
    channel_axis, rgb, frame_axis
        As for `segment`.

    Returns
    -------
    pandas.DataFrame
        A row for each object: `frame` in a time series, `label`, `class` from 1 for the weakest
        signal, and `membership` in that class, up to 1.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> fs.classify([[1, 0, 2, 0, 3]], [[20, 5, 200, 5, 22]])["class"].tolist()
    [1, 2, 1]
    """
    classification = Classification(
        measurements=measurements,  # type: ignore[arg-type]
        n_classes=n_classes,
        cuts=cuts,  # type: ignore[arg-type]
        class_names=class_names,  # type: ignore[arg-type]
    )
    if not isinstance(labels, pd.DataFrame):
        labelled = LabelledImage.of(
            labels, image, channel_axis=channel_axis, rgb=rgb, frame_axis=frame_axis
        )
        candidates = Candidates.of(table_of(labelled), labelled)
    elif image is None and "label" in labels:
        candidates = Candidates.of(labels)
    else:
        raise InputError("Pass labels with their image, or a table of fs.measure alone.")
    return classification.apply(candidates, examples).objects
