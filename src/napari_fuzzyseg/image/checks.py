"""Checks what an `Image` is made from, with messages that name the remedy."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, Sliceable
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.label_values import whole_numbers


def array(data: Any, name: str) -> Sliceable:
    """Return anything that holds real numbers as an array, without reading a lazy one."""
    if isinstance(data, str | PathLike):
        raise InputError(f"The {name} is a path. Pass an array of numbers, or fs.read(path).")
    if hasattr(data, "labels") and not hasattr(data, "dtype"):
        raise InputError(f"The {name} is a whole result. Pass its labels: result.labels.")
    if not hasattr(data, "dtype") or not isinstance(data.dtype, np.dtype):
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise InputError(f"The {name} is not one array: its parts differ in shape.") from error
    if data.dtype.kind == "c":
        raise InputError(f"The {name} is complex. Pass its magnitude or its real part.")
    if data.dtype.kind not in "buif":
        raise InputError(f"The {name} holds {data.dtype} values. Pass an array of numbers.")
    if math.prod(data.shape) == 0:
        raise InputError(f"The {name} is empty: its shape is {data.shape}. Check the crop.")
    return data


def path(given: Any) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"Expected the path of a file or a folder, not {type(given).__name__}.")
    return Path(given).expanduser()


def labels(data: Any, name: str) -> Array:
    """Read a label image, which holds whole numbers from 0 up in any real type. NaN is 0."""
    values = whole_numbers(np.asarray(data))
    if values is None:
        raise InputError(
            f"The {name} must hold whole numbers from 0 up, as result.labels does. "
            "Threshold or renumber its values first."
        )
    return values


def spacing(given: Any, label_axes: str) -> tuple[float, ...]:
    """Return a size per spatial axis, from one for all, one for each, or one for frames too."""
    is_spatial = [letter != "T" for letter in label_axes]
    ndim = sum(is_spatial)
    problem = f"spacing={given!r} must be {ndim} positive numbers, one per spatial axis."
    try:
        sizes = np.asarray(given, float)
        if sizes.shape == (len(is_spatial),):
            sizes = sizes[is_spatial]
        sizes = np.broadcast_to(sizes, ndim)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(problem)
    return tuple(sizes.tolist())


def channel_names(names: Sequence[str], n_channels: int) -> tuple[str, ...]:
    """Return a name for each channel, or none."""
    listed = (names,) if isinstance(names, str) else tuple(map(str, names))
    if len(listed) not in (0, n_channels):
        raise InputError(f"There are {len(listed)} channel names for {n_channels} channel(s).")
    return listed


def class_names(names: Any) -> dict[int, str]:
    """Return names by ascending class number, each on one line. Blank ones are left out."""
    try:
        lines = {int(number): " ".join(name.split()) for number, name in dict(names or {}).items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError("Give class_names by class number, such as {1: 'liver'}.") from None
    return {number: name for number, name in sorted(lines.items()) if name and number > 0}
