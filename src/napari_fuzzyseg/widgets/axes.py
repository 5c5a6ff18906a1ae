"""A first guess at which of a layer's axes are channels and time."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Layer

from napari_fuzzyseg.widgets.layers.file_grid import FileGrid, grid_of

_CHANNEL_NAMES = {"c", "ch", "channel", "channels"}
_TIME_NAMES = {"t", "time", "frame", "frames"}
_KNOWN_NAMES = _CHANNEL_NAMES | _TIME_NAMES | {"z", "y", "x"}
_FEW_CHANNELS = 4


def guess_axes(layer: Layer) -> tuple[int | None, int | None]:
    """Return the channel axis and the time axis, by name, by unit, by file or else by length.

    Three unnamed axes are a volume, unless the last is very short.
    """
    shape, rgb = layer.data.shape[: layer.ndim], getattr(layer, "rgb", False)
    return guess_from(shape, layer.axis_labels, layer.units, file_axes(layer), rgb=rgb)


def file_axes(layer: Layer) -> str:
    """Return the axes that a layer's file states, or nothing if they are not the layer's."""
    return stated_axes(grid_of(layer), tuple(layer.data.shape))


def stated_axes(grid: FileGrid | None, shape: tuple[int, ...]) -> str:
    """Return the axes of an array that is shaped like a file's image, or like its labels."""
    if grid is None:
        return ""
    image = grid.image
    return {image.label_shape: image.label_axes, image.data.shape: image.axes}.get(shape, "")


def guess_from(
    shape: tuple[int, ...], labels: Sequence[str], units: Sequence[Any], stated: str, *, rgb: bool
) -> tuple[int | None, int | None]:
    """Do as `guess_axes` does, from a layer's attributes and the axes that its file states."""
    names, ndim = [label.lower() for label in labels], len(shape)
    if ndim < 3:
        return None, None
    timed = [unit.is_compatible_with("second") for unit in units]
    if stated and not any(timed) and _KNOWN_NAMES.isdisjoint(names):
        names = list(stated.replace("S", "C").lower()[:ndim])
    channel = next((axis for axis, name in enumerate(names) if name in _CHANNEL_NAMES), None)
    time = next((a for a, name in enumerate(names) if name in _TIME_NAMES or timed[a]), None)
    if rgb:
        channel = None
    elif channel is None and shape[-1] <= _FEW_CHANNELS and names[-1] != "x":
        channel = ndim - 1

    def surplus() -> list[int]:
        """The axes that could be one too many for three of space."""
        free = [axis for axis in range(ndim) if axis not in (channel, time)]
        return [axis for axis in free[:-2] if names[axis] != "z"] if len(free) > 3 else []

    if time is None and len(surplus()) > 2:
        time = surplus()[0]
    if channel is None and not rgb and surplus():
        shortest = min(surplus(), key=lambda axis: shape[axis])
        channel = shortest if time is not None or shape[shortest] <= _FEW_CHANNELS else None
    if time is None and surplus():
        time = surplus()[0]
    return channel, time
