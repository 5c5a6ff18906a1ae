"""An image whose channels are kept in separate files."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import Series


def check_channels_exist(series: Series) -> None:
    for name, path in zip(series.channels, series.parts, strict=False):
        if not path.exists():
            raise InputError(f"Its channel {name} is missing. Add {path.name}.")


def stacked(series: Series, planes: Sequence[Image]) -> Image:
    """Return the images of its files as channels along a last axis, in the first one's place."""
    first = planes[0]
    for path, plane in zip(series.parts, planes, strict=True):
        if plane.channel_axis is not None:
            raise InputError(
                f"{path.name} has {plane.n_channels} channels or colours itself. "
                "Save each channel in grey, or run it without a pattern."
            )
        if plane.data.shape != first.data.shape:
            raise InputError(
                f"{path.name} has shape {plane.data.shape}, and {series.parts[0].name} has "
                f"{first.data.shape}. The channels of an image must have one shape."
            )
    arrays = [plane.data for plane in planes]
    if any(map(is_lazy, arrays)):
        import dask.array as da

        arrays = [da.asarray(array) for array in arrays]
    image = first.with_data(np.stack(arrays, axis=-1), first.axes + "C")
    notes = dict.fromkeys(note for plane in planes for note in plane.notes)
    return image.replace(channel_names=series.channels, notes=tuple(notes))
