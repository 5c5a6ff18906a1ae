"""Finds a step's channels in an image."""

import re
from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image


def with_channels(image: Image, wanted: Sequence[str | int], *, or_in_order: bool) -> Image:
    """Return the image with only these channels, under these names.

    With `or_in_order`, as many channels that have other names or none are taken as they come.
    """
    found = [_index_of(each, image) for each in wanted]
    is_by_name = all(isinstance(each, str) for each in wanted)
    if or_in_order and is_by_name and found == [None] * image.n_channels:
        return _in_order(image, [str(each) for each in wanted])
    indices = [index for index in found if index is not None]
    if len(indices) < len(wanted):
        raise InputError(_missing(wanted[found.index(None)], image))
    own = image.channel_names
    names = [
        each if isinstance(each, str) else own[index]
        for each, index in zip(wanted, indices, strict=True)
        if own
    ]
    return _picked(image, indices, names)


def best_match(wanted: str, names: Sequence[str]) -> int | None:
    """Return which name is meant. A layer called A01_dna stands for any image's channel dna."""
    words, own = _words(wanted), [_words(name) for name in names]
    within = [name for name in own if name.strip() and name in words]
    longest = [name for name in within if not any(name in other for other in set(within) - {name})]
    return own.index(longest[0]) if len(longest) == 1 else None


def _index_of(wanted: str | int, image: Image) -> int | None:
    if isinstance(wanted, str):
        return best_match(wanted, image.channel_names)
    return wanted if 0 <= wanted < image.n_channels else None


def _words(name: str) -> str:
    """Return a name's words with a space around each, so that `in` finds whole words."""
    return " " + re.sub(r"[\W_]+", " ", name.casefold()).strip() + " "


def _in_order(image: Image, names: Sequence[str]) -> Image:
    if image.rgb:
        return image
    notes = image.notes
    if len(image.channel_names) > 1:
        notes += (
            f"Its channels {', '.join(image.channel_names)} were taken for the recipe's "
            f"{', '.join(names)}, in this order.",
        )
    return image.replace(channel_names=names, notes=notes)


def _picked(image: Image, indices: list[int], names: Sequence[str]) -> Image:
    data, axes, axis = image.data, image.axes, image.channel_axis
    if axis is None:
        return image.replace(channel_names=names[:1])
    if is_lazy(data):
        import dask.array as da

        data = da.asarray(data)  # a zarr array would be read on the spot
    is_single = len(indices) == 1
    data = np.take(data, indices[0] if is_single else indices, axis)
    axes = axes.replace(axes[axis], "" if is_single else "C")
    return image.replace(data=data, axes=axes, channel_names=names, pyramid=())


def _missing(wanted: str | int, image: Image) -> str:
    problem = f"The recipe asks for the channel {wanted!r}, but"
    if image.channel_names:
        return f"{problem} the image has {', '.join(image.channel_names)}. Name one of those."
    if image.n_channels == 1:
        return (
            f"{problem} the image has only one. If channels are kept in separate files, "
            "group them by a pattern such as *_{channel}.tif."
        )
    return (
        f"{problem} the image has {image.n_channels} without names. "
        f"Give the step's channels as numbers from 0 to {image.n_channels - 1}."
    )
