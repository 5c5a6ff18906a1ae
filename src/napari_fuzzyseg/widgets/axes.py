"""A first guess at which of a layer's axes are channels and time."""

from napari.layers import Layer

_CHANNEL_NAMES = {"c", "ch", "channel", "channels"}
_TIME_NAMES = {"t", "time", "frame", "frames"}
_FEW_CHANNELS = 4


def guess_axes(layer: Layer) -> tuple[int | None, int | None]:
    """Return the channel axis and the time axis, by name, by unit or else by length.

    Three unnamed axes are a volume, unless the last is very short.
    """
    shape, rgb = layer.data.shape[: layer.ndim], getattr(layer, "rgb", False)
    names = [label.lower() for label in layer.axis_labels]
    if layer.ndim < 3:
        return None, None
    channel = next((axis for axis, name in enumerate(names) if name in _CHANNEL_NAMES), None)
    timed = [unit.is_compatible_with("second") for unit in layer.units]
    time = next((a for a, name in enumerate(names) if name in _TIME_NAMES or timed[a]), None)
    if rgb:
        channel = None
    elif channel is None and shape[-1] <= _FEW_CHANNELS:
        channel = layer.ndim - 1

    def surplus() -> list[int]:
        """The axes that could be one too many for three of space."""
        free = [axis for axis in range(layer.ndim) if axis not in (channel, time)]
        return [axis for axis in free[:-2] if names[axis] != "z"] if len(free) > 3 else []

    if time is None and len(surplus()) > 2:
        time = surplus()[0]
    if channel is None and not rgb and surplus():
        shortest = min(surplus(), key=lambda axis: shape[axis])
        channel = shortest if time is not None or shape[shortest] <= _FEW_CHANNELS else None
    if time is None and surplus():
        time = surplus()[0]
    return channel, time
