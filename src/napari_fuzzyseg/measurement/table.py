"""Size, position, shape and intensity of each object or class."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image, Spacing
from napari_fuzzyseg.measurement.channel_columns import INTEGRATED, suffixes_of
from napari_fuzzyseg.measurement.label_totals import LabelTotals
from napari_fuzzyseg.measurement.labelled_image import LabelledImage, Place, check_shape
from napari_fuzzyseg.measurement.outlines import Outlines, with_next_pixels
from napari_fuzzyseg.measurement.parents import overlaps_of, with_children, with_parents

CLASS_NAME = "class_name"
_UNCERTAINTY = "uncertainty"
_MILLILITRES = {"mm": 1e-3, "cm": 1.0, "m": 1e6}  # in a cube of each unit
_RIGHT_ANGLE = 1e-4  # the cosine that rounding in a file may leave


def measure(
    labels: Any,
    image: Any = None,
    *,
    parents: Any = None,
    children: Any = None,
    spacing: Spacing | None = None,
    uncertainty: Any = None,
    class_names: Mapping[int, str] | None = None,
    channel_axis: int | None = None,
    rgb: bool | None = None,
    frame_axis: int | None = None,
) -> pd.DataFrame:
    """Measure the size, position, shape and intensity of each object or class.

    Parameters
    ----------
    labels
        Whole numbers, as an array or an `Image`. 0 is not measured. Where both are an `Image`, the
        labels are brought onto the image's grid by their affines. One frame's labels serve all.
    image
        An array or an `Image` whose intensities are measured too.
    parents
        Labels of the objects that these lie in. They add `parent`: the one that an object
        overlaps most, or 0.
    children
        Labels of the objects that lie in these. They add `n_children`, and with an image
        `children_integrated_intensity`.
    spacing
        The pixel size, in place of that of the image or the labels.
    uncertainty
        A map shaped like the labels, which adds `mean_uncertainty`.
    class_names
        Names by label, which add `class_name`. By default, those that the labels' `Image` has.
    channel_axis, rgb, frame_axis
        As for `segment`. They describe the image, or the labels if there is no image.

    Returns
    -------
    pandas.DataFrame
        A row for each label, or for each frame and label. The columns are `label`, `count`
        (pixels), `area` or `volume`, `centroid_y` and so on, `equivalent_diameter`,
        `major_axis_length`, `minor_axis_length`, `eccentricity`, `perimeter` or `surface_area`,
        `solidity` and `touches_border`, in the unit of the spacing. A volume in mm, cm or m adds
        `volume_ml`. An image adds each channel's mean, standard deviation, minimum, maximum and
        sum, under its name if it has one: `mean_intensity_DAPI`, `integrated_intensity_c2`.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> table = fs.measure([[1, 1], [0, 2]], [[10, 20], [0, 50]], spacing=2)
    >>> table[["label", "area", "mean_intensity"]].to_numpy().tolist()
    [[1.0, 8.0, 15.0], [2.0, 4.0, 50.0]]
    """
    labelled = LabelledImage.of(
        labels, image, spacing, channel_axis=channel_axis, rgb=rgb, frame_axis=frame_axis
    )
    if isinstance(labels, Image) and class_names is None:
        class_names = labels.class_names
    if isinstance(uncertainty, Image):
        uncertainty = align(uncertainty, labelled.image, _UNCERTAINTY, labels=False).data
    if uncertainty is not None:
        check_shape(_UNCERTAINTY, np.shape(uncertainty), labelled.image.label_shape)
    outer = None if parents is None else labelled.with_labels(parents, "parents' image")
    with progress.stage(0, 1 if children is None else 0.5):
        table = table_of(labelled, outer, uncertainty)
    if children is not None:
        with progress.stage(0.5, 1):
            inner = table_of(labelled.with_labels(children, "children's image"), labelled)
        table = with_children(table, inner)
    return with_class_names(table, checks.class_names(class_names))


def table_of(
    labelled: LabelledImage, parents: LabelledImage | None = None, uncertainty: Any = None
) -> pd.DataFrame:
    """Return the table that `measure` describes, of labels that are on the image's grid."""
    overlaps = []

    def sum_up(place: Place) -> tuple[LabelTotals, Outlines]:
        index, window = place
        longer = labelled.read_labels(index, with_next_pixels(window))
        labels = longer[tuple(slice(part.stop - part.start) for part in window)]
        if parents is not None:
            overlaps.append(overlaps_of(labels, parents.read_labels(*place)).assign(frame=index))
        key = labelled.image.label_key(*place)
        doubt = None if uncertainty is None else np.asarray(uncertainty[key])
        origin = [part.start for part in window]
        totals = totals_of(labels, origin, labelled.read_frame(*place), doubt)
        return totals, Outlines.of(longer, window)

    places = labelled.places() if parents is None else labelled.places(parents)
    totals, outlines = zip(*progress.staged_map(sum_up, places), strict=True)
    table = table_of_frames(totals, outlines, labelled.image)
    return with_parents(table, overlaps) if overlaps else table


def with_class_names(table: pd.DataFrame, names: Mapping[int, str]) -> pd.DataFrame:
    """Return a table with each label's name beside it, if any class has one."""
    if not names:
        return table
    named, column = table.copy(), [names.get(label, "") for label in table["label"].tolist()]
    named.insert(list(table.columns).index("label") + 1, CLASS_NAME, column)
    return named


def totals_of(
    labels: Array, origin: Sequence[int], frame: Frame | None, uncertainty: Array | None = None
) -> LabelTotals:
    """Sum up a frame, or a window that starts at `origin`."""
    channels = () if frame is None else np.moveaxis(frame.pixels, -1, 0)
    images = {str(index): channel for index, channel in enumerate(channels)}
    if uncertainty is not None:
        images[_UNCERTAINTY] = uncertainty
    return LabelTotals.of(labels, images, origin)


def table_of_frames(
    totals: Sequence[LabelTotals], outlines: Sequence[Outlines], image: Image
) -> pd.DataFrame:
    """Join the sums of equally many windows for each frame, frame after frame."""
    per_frame, tables = len(totals) // image.n_frames, []
    for index in range(image.n_frames):
        own = slice(index * per_frame, (index + 1) * per_frame)
        summed = LabelTotals.merged(totals[own])
        geometry = _geometry(summed.moments, Outlines.merged(outlines[own]), image)
        columns = {"label": summed.labels, **geometry, **_intensities(summed.values, image)}
        tables.append(pd.DataFrame(columns))
        if image.frame_axis is not None:
            tables[-1].insert(0, "frame", index)
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def _intensities(totals: Mapping[str, Array], image: Image) -> dict[str, Array]:
    columns, suffixes = {}, suffixes_of(image)
    for name, values in totals.items():
        count, total, squares, lowest, highest = np.where(values[:, 0] > 0, values.T, np.nan)
        mean = total / count
        if name == _UNCERTAINTY:
            columns[f"mean_{name}"] = mean
            continue
        suffix, spread = suffixes[int(name)], np.sqrt(np.maximum(squares / count - mean**2, 0))
        statistics = {"mean": mean, "std": spread, "min": lowest, "max": highest}
        columns |= {f"{kind}_intensity{suffix}": each for kind, each in statistics.items()}
        columns[INTEGRATED + suffix] = total
    return columns


def _geometry(moments: Array, outlines: Outlines, image: Image) -> dict[str, Array]:
    spacing = image.spacing
    ndim, count = len(spacing), moments[:, 0, 0]
    centroids = moments[:, 0, -ndim:] / count[:, None] * spacing
    products = moments[:, -ndim:, -ndim:] / count[:, None, None] * np.outer(spacing, spacing)
    covariances = products - centroids[:, :, None] * centroids[:, None]
    shear = _shear(image)
    variances = np.linalg.eigvalsh(shear @ covariances @ shear.T).clip(0)
    least, most = variances[:, 0], variances[:, -1]
    size = count * math.prod(spacing) * np.linalg.det(shear)
    boundary = outlines.boundary_sizes(count, shear * spacing)
    millilitres = _MILLILITRES.get(image.unit or "") if ndim == 3 else None
    to_length = 2 * math.sqrt(ndim + 2)  # from the spread to the axis of a solid ellipsoid
    return {
        "count": count.astype(np.int64),
        "area" if ndim == 2 else "volume": size,
        **({"volume_ml": size * millilitres} if millilitres else {}),
        **{f"centroid_{axis}": at for axis, at in zip("zyx"[-ndim:], centroids.T, strict=True)},
        "equivalent_diameter": (2 * ndim * size / np.pi) ** (1 / ndim),
        "major_axis_length": to_length * np.sqrt(most),
        "minor_axis_length": to_length * np.sqrt(least),
        "eccentricity": np.sqrt(1 - np.divide(least, most, np.ones(len(most)), where=most > 0)),
        "perimeter" if ndim == 2 else "surface_area": boundary,
        "solidity": count / outlines.convex_counts(),
        "touches_border": outlines.touch_border(image.spatial_shape),
    }


def _shear(image: Image) -> Array:
    """Return the map from its grid's unit steps to square axes. A tilted gantry slants them."""
    ndim = len(image.spacing)
    directions = image.affine[:3, 3 - ndim : 3] / image.spacing
    cosines = directions.T @ directions
    is_square = np.abs(cosines - np.eye(ndim)).max() <= _RIGHT_ANGLE
    return np.eye(ndim) if is_square else np.linalg.cholesky(cosines).T
