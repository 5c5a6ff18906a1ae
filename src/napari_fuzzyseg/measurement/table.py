"""Size, position, shape and intensity of each object or class."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window, is_lazy
from napari_fuzzyseg.errors import InputError, SegmentationWarning
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align, share_outside
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image, Spacing
from napari_fuzzyseg.measurement.label_totals import LabelTotals

CLASS_NAME = "class_name"
_UNCERTAINTY = "uncertainty"
_MILLILITRES = {"mm": 1e-3, "cm": 1.0, "m": 1e6}  # in a cube of each unit
_WINDOW_PIXELS = 1 << 24  # of a lazy image that are held at a time
_RIGHT_ANGLE = 1e-4  # the cosine that rounding in a file may leave


def measure(
    labels: Any,
    image: Any = None,
    *,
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
        `major_axis_length`, `minor_axis_length` and `eccentricity`, in the unit of the spacing.
        A volume in mm, cm or m adds `volume_ml`, and an image each channel's mean, standard
        deviation, minimum and maximum.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> table = fs.measure([[1, 1], [0, 2]], [[10, 20], [0, 50]], spacing=2)
    >>> table[["label", "area", "mean_intensity"]].to_numpy().tolist()
    [[1.0, 8.0, 15.0], [2.0, 4.0, 50.0]]
    """
    keywords: dict[str, Any] = {"channel_axis": channel_axis, "rgb": rgb, "frame_axis": frame_axis}
    source = _with_axes(labels, image, keywords)
    if isinstance(labels, Image):
        class_names = labels.class_names if class_names is None else class_names
        on_grid = _on_grid_of(labels, source) if isinstance(image, Image) else labels
        source, labels = _calibrated(source, labels), on_grid
    source = Image.of(source, spacing=spacing)
    labels = checks.array(labels.data if isinstance(labels, Image) else labels, "label image")
    has_frames = tuple(labels.shape) != source.spatial_shape
    if has_frames:
        _check_shape("image without its channels", source.label_shape, labels.shape)
    if isinstance(uncertainty, Image):
        uncertainty = align(uncertainty, source, _UNCERTAINTY, labels=False).data
    if uncertainty is not None:
        _check_shape(_UNCERTAINTY, np.shape(uncertainty), source.label_shape)

    def measure_window(place: tuple[int, Window]) -> LabelTotals:
        key, frame = source.label_key(*place), source.frame(*place)
        if image is None:
            frame = replace(frame, pixels=frame.pixels[..., :0])
        numbers = checks.labels(labels[key if has_frames else place[1]], "label image")
        return totals_of(
            numbers, frame, None if uncertainty is None else np.asarray(uncertainty[key])
        )

    in_pieces = is_lazy(source.data) or is_lazy(labels)
    windows = _windows(source.spatial_shape, _WINDOW_PIXELS if in_pieces else math.inf)
    totals = progress.staged_map(measure_window, list(product(range(source.n_frames), windows)))
    return with_class_names(table_of_frames(totals, source), checks.class_names(class_names))


def with_class_names(table: pd.DataFrame, names: Mapping[int, str]) -> pd.DataFrame:
    """Return a table with each label's name beside it, if any class has one."""
    if not names:
        return table
    named, column = table.copy(), [names.get(label, "") for label in table["label"].tolist()]
    named.insert(list(table.columns).index("label") + 1, CLASS_NAME, column)
    return named


def table_of_frames(totals: Sequence[LabelTotals], image: Image) -> pd.DataFrame:
    """Join the totals of equally many windows for each frame, frame after frame."""
    per_frame, tables = len(totals) // image.n_frames, []
    for index in range(image.n_frames):
        parts = totals[index * per_frame : (index + 1) * per_frame]
        tables.append(table_of(LabelTotals.merged(parts) if per_frame > 1 else parts[0], image))
        if image.frame_axis is not None:
            tables[-1].insert(0, "frame", index)
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)


def _windows(shape: tuple[int, ...], most_pixels: float) -> list[Window]:
    sides = list(shape)
    while math.prod(sides) > most_pixels:
        longest = sides.index(max(sides))
        sides[longest] = 1 << (sides[longest] - 1).bit_length() - 1  # as chunks are cut
    cuts = zip(shape, sides, strict=True)
    return list(product(*([slice(a, a + side) for a in range(0, n, side)] for n, side in cuts)))


def _on_grid_of(labels: Image, image: Image) -> Image:
    aligned = align(labels, image, "label image")
    outside = share_outside(labels, image)
    cut = f"{outside:.1%} of the labelled pixels lie outside the image, and are not measured."
    for note in [*aligned.notes, *[cut] * (outside > 0)]:
        warnings.warn(note, SegmentationWarning, stacklevel=3)
    return aligned


def _with_axes(labels: Any, image: Any, keywords: dict[str, Any]) -> Image:
    """Return the image, or else the labels. An array's axes follow from those of the labels."""
    given = labels if image is None else image
    if isinstance(given, Image):
        if _are_frames(given, labels):
            given = given.with_axes(given.axes.replace("Z", "T"))
        return Image.of(given, **keywords)
    shape = np.shape(labels.data if isinstance(labels, Image) else labels)
    if image is None or (np.shape(image) == shape and keywords["channel_axis"] is None):
        keywords = keywords | {"channel_axis": None, "rgb": False}
    if (
        isinstance(labels, Image)
        and labels.frame_axis is not None
        and keywords["frame_axis"] is None
    ):
        ndim, channels = np.ndim(given), keywords["channel_axis"]
        comes_later = channels is not None and channels % ndim <= labels.frame_axis
        keywords = keywords | {"frame_axis": labels.frame_axis + comes_later}
    return Image.of(given, **keywords)


def _are_frames(image: Image, labels: Any) -> bool:
    """Tell whether an image's depth, for which it states no step, is time by its labels."""
    is_assumed = "Z" in image.unknown_steps or not image.is_calibrated
    are_series = isinstance(labels, Image) and (image.label_axes, labels.axes) == ("ZYX", "TYX")
    return is_assumed and are_series and image.label_shape == labels.data.shape


def _calibrated(image: Image, labels: Image) -> Image:
    """Give an image the pixel size or the unit that only its labels have."""
    if image.unit or not labels.is_calibrated:
        return image
    if "image" not in (image.coordinates, labels.coordinates):  # they share one space
        return image.replace(unit=labels.unit)
    if image.spatial_shape == labels.spatial_shape and (labels.unit or not image.is_calibrated):
        return image.replace(affine=labels.affine, unit=labels.unit)
    return image


def totals_of(labels: Array, frame: Frame, uncertainty: Array | None = None) -> LabelTotals:
    """Sum up a frame or a window for `table_of`."""
    if frame.n_channels == 1:
        names = ["intensity"]
    else:
        suffixes = "rgb" if frame.rgb else [f"c{n + 1}" for n in range(frame.n_channels)]
        names = [f"intensity_{suffix}" for suffix in suffixes]
    images = dict(zip(names, np.moveaxis(frame.pixels, -1, 0), strict=True))
    if uncertainty is not None:
        images[_UNCERTAINTY] = uncertainty
    return LabelTotals.of(labels, images, frame.origin)


def table_of(totals: LabelTotals, image: Image) -> pd.DataFrame:
    """Turn one frame's totals into the table that `measure` describes."""
    columns = {"label": totals.labels, **_geometry(totals.moments, image)}
    for name, values in totals.values.items():
        count, total, squares, lowest, highest = np.where(values[:, 0] > 0, values.T, np.nan)
        columns[f"mean_{name}"] = mean = total / count
        if name != _UNCERTAINTY:
            columns[f"std_{name}"] = np.sqrt(np.maximum(squares / count - mean**2, 0))
            columns[f"min_{name}"], columns[f"max_{name}"] = lowest, highest
    return pd.DataFrame(columns)


def _geometry(moments: Array, image: Image) -> dict[str, Array]:
    spacing = image.spacing
    ndim, count = len(spacing), moments[:, 0, 0]
    centroids = moments[:, 0, -ndim:] / count[:, None] * spacing
    products = moments[:, -ndim:, -ndim:] / count[:, None, None] * np.outer(spacing, spacing)
    covariances = products - centroids[:, :, None] * centroids[:, None]
    shear = _shear(image)
    variances = np.linalg.eigvalsh(shear @ covariances @ shear.T).clip(0)
    least, most = variances[:, 0], variances[:, -1]
    size = count * math.prod(spacing) * np.linalg.det(shear)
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
    }


def _shear(image: Image) -> Array:
    """Return the map from its grid's unit steps to square axes. A tilted gantry slants them."""
    ndim = len(image.spacing)
    directions = image.affine[:3, 3 - ndim : 3] / image.spacing
    cosines = directions.T @ directions
    is_square = np.abs(cosines - np.eye(ndim)).max() <= _RIGHT_ANGLE
    return np.eye(ndim) if is_square else np.linalg.cholesky(cosines).T


def _check_shape(name: str, shape: tuple[int, ...], of_labels: tuple[int, ...]) -> None:
    if tuple(shape) != tuple(of_labels):
        raise InputError(
            f"The {name} has shape {shape}, but the labels have {of_labels}. "
            "Pass labels made from this image, and check channel_axis."
        )
