"""`read` and `write`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.errors import InputError, warn
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files
from napari_fuzzyseg.io.atomic import replacing
from napari_fuzzyseg.io.labelled import LabelKind, Labelled
from napari_fuzzyseg.io.outlines.files import outline_suffix, read_outlines, write_outlines
from napari_fuzzyseg.io.outlines.painting import OutlineKind
from napari_fuzzyseg.io.zarr_folders import check_replaceable


def read(
    path: str | PathLike[str],
    *,
    series: int | str | None = None,
    axes: str | None = None,
    labels: bool = False,
    like: Image | None = None,
    kind: OutlineKind = "auto",
) -> Image:
    """Read an image with its axes, geometry and channel names, as `fuzzyseg run` does.

    Parameters
    ----------
    path
        A file, or a folder that is one image, such as an OME-Zarr.
    series
        The index or the name of the image, where the path holds several.
    axes
        The axes, such as "TYX" or "ZCYX", in place of those that the file states.
    labels
        Whether to read a palette's indices, or the colours of RGB, as class numbers.
    like
        For QuPath's GeoJSON and ImageJ's ROIs: the image that they were drawn on. They come as
        labels on its grid.
    kind
        What such outlines become: numbered "objects", "classes", the "nuclei" of QuPath's cells,
        or one "mask".

    Returns
    -------
    Image
        Its data is a dask array if the file is meant to be read chunk by chunk.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or of an unknown format.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fs.write(f"{folder}/a.tif", fs.Image(np.eye(4, dtype="u1"), spacing=0.5, unit="um"))
    ...     fs.read(f"{folder}/a.tif")
    <Image YX (4, 4) uint8, spacing 0.5 × 0.5 µm>
    """
    path = checks.path(path)
    try:
        if outline_suffix(path):
            if like is None:
                raise InputError("Outlines have no grid of their own. Give their image as `like`.")
            image = read_outlines(path, Image.of(like), kind)
        elif like is not None or kind != "auto":
            raise InputError("`like` and `kind` are for GeoJSON and ROI files. Leave them out.")
        else:
            image = files.read_image(files.choose_series(path, series), as_labels=labels)
        image = image.with_axes(axes) if axes else image
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    warn(image.notes)
    return image


def write(
    path: str | PathLike[str],
    data: Any,
    *,
    like: Image | None = None,
    class_names: Mapping[int, str] | None = None,
    kind: LabelKind = "auto",
) -> None:
    """Write labels, memberships or an image, in the format that the name's suffix asks for.

    The file gets its name only when it is whole. Labels become outlines in a `.geojson` for
    QuPath, and in a `.zip` of ROIs for ImageJ.

    Parameters
    ----------
    path
        The file to write or replace. Its folder is made if need be.
    data
        An `Image`, or a NumPy or dask array.
    like
        The image whose axes and geometry it gets. An array may be shaped like its labels, like
        the image itself, or like its memberships. An `Image` is aligned by its affine.
    class_names
        For labels: names by class number, which `read` gives back. PNG cannot hold them.
        In outlines of objects, they give each object's class.
    kind
        For outlines: whether the labels number "objects" or "classes".

    Raises
    ------
    InputError
        If the format cannot be written, or the data does not lie on `like`.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image = fs.Image(np.arange(120).reshape(4, 5, 6), spacing=(3, 1, 1), unit="mm")
    >>> labels = fs.segment(image, fs.Otsu()).labels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fs.write(f"{folder}/labels.nii.gz", labels, like=image)
    ...     fs.read(f"{folder}/labels.nii.gz").spacing
    (3.0, 1.0, 1.0)
    """
    path = checks.path(path)
    try:
        image = _placed(data, like)
        warn(image.notes if isinstance(data, Image) and like is not None else ())
        if class_names:
            image = image.replace(is_labels=True, class_names=class_names)
        if image.data.dtype == bool:
            image = image.replace(data=image.data[...].astype(np.uint8))
        check_replaceable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            if outline_suffix(path):
                ground = None if like is None else Image.of(like)
                write_outlines(partial, Labelled.of(image, kind, ground))
            else:
                files.write_image(partial, image)
    except InputError as error:
        raise InputError(f"Cannot write {path}. {error}") from error


def _placed(data: Any, like: Image | None) -> Image:
    if isinstance(data, Image) and like is None:
        return Image.of(data)
    if isinstance(data, Image) and like is not None:
        return align(
            data,
            Image.of(like),
            "data",
            labels=data.data.dtype.kind != "f" or files.holds_labels(data),
        )
    array = checks.array(data, "data")
    if like is None:
        return _marked(Image(array))
    like, shape = Image.of(like), tuple(array.shape)
    if shape == like.label_shape:
        return _marked(like.with_data(array))
    if shape == like.data.shape:
        return like.replace(data=array)
    if shape[1:] == like.label_shape:
        return like.with_memberships(array)
    raise InputError(
        f"The data has shape {shape}, but labels of that image have {like.label_shape}. "
        "Pass the image that they were made from."
    )


def _marked(image: Image) -> Image:
    """Mark integers as labels if they look so. Lazy ones are not read for that, and count."""
    are_integers = image.data.dtype.kind != "f" and image.channel_axis is None
    return image.replace(
        is_labels=are_integers and (is_lazy(image.data) or files.holds_labels(image))
    )
