"""An image's axes as letters: T for frames, Z, Y, X, C for plain channels and S for RGB(A)."""

import operator

import numpy as np

from napari_fuzzyseg.errors import InputError

SPATIAL_AXES = "ZYX"
CHANNEL_AXES = "CS"


def name_axes(
    shape: tuple[int, ...],
    channel_axis: int | None = None,
    frame_axis: int | None = None,
    rgb: bool | None = None,
) -> str:
    """Return the letters of an array's axes. Unless told, a last axis of 3 or 4 is colour."""
    channel_axis = _position(channel_axis, shape, "channel_axis")
    frame_axis = _position(frame_axis, shape, "frame_axis")
    channel_axis, rgb = _resolve_colour(shape, channel_axis, frame_axis, rgb)
    named = {channel_axis: CHANNEL_AXES[rgb], frame_axis: "T"}
    n_spatial = sum(axis not in named for axis in range(len(shape)))
    _check_dimensions(shape, n_spatial)
    spatial = iter(SPATIAL_AXES[-n_spatial:])
    return "".join(named.get(axis) or next(spatial) for axis in range(len(shape)))


def check_axes(axes: str, shape: tuple[int, ...]) -> None:
    """Refuse axes that do not say which is which."""
    letters = set(axes)
    is_clear = len(letters) == len(axes) and {"Y", "X"} <= letters <= set("TZYXCS")
    if not is_clear or set(CHANNEL_AXES) <= letters:
        raise InputError(
            f"The axes of this image of shape {shape} are unclear: {axes}. Name them with "
            "--axes, or axes= in Python, using Y, X and any of T, Z and either C (channels) or "
            "S (RGB), once each."
        )
    if not SPATIAL_AXES.endswith(spatial_letters(axes)):
        raise InputError(f"The axes are {axes}, but Z, Y and X must come in that order.")
    if "S" in axes and shape[axes.index("S")] not in (3, 4):
        raise InputError(
            f"S stands for RGB, which needs 3 or 4 channels, but {axes} has shape {shape}. "
            "Use C for other channels."
        )


def spatial_letters(axes: str) -> str:
    return "".join(letter for letter in axes if letter in SPATIAL_AXES)


def _position(axis: int | None, shape: tuple[int, ...], name: str) -> int | None:
    if axis is None:
        return None
    if not isinstance(axis, int | np.integer) or not -len(shape) <= axis < len(shape):
        raise InputError(f"{name}={axis!r} is not an axis of an image of shape {shape}.")
    return operator.index(axis) % len(shape)


def _resolve_colour(
    shape: tuple[int, ...], channel_axis: int | None, frame_axis: int | None, rgb: bool | None
) -> tuple[int | None, bool]:
    last = len(shape) - 1
    if rgb is None:
        lengths = (3, 4) if channel_axis is None else (3,)
        could_be_colour = len(shape) >= 3 and channel_axis in (None, last) and frame_axis != last
        rgb = could_be_colour and shape[last] in lengths
    if rgb and channel_axis is None:
        channel_axis = last
    if channel_axis is not None and channel_axis == frame_axis:
        raise InputError(f"Axis {frame_axis} cannot hold both channels and frames. Change one.")
    if rgb and channel_axis is not None and (not shape or shape[channel_axis] not in (3, 4)):
        raise InputError(
            f"rgb=True needs 3 or 4 channels, but the image has shape {shape}. "
            "Set channel_axis, or leave rgb out."
        )
    return channel_axis, bool(rgb)


def _check_dimensions(shape: tuple[int, ...], n_spatial: int) -> None:
    if n_spatial < 2:
        raise InputError(
            f"The image of shape {shape} is {n_spatial}D without its channels and frames. "
            "Pass an image with 2 or 3 spatial dimensions."
        )
    if n_spatial > 3:
        raise InputError(
            f"The image of shape {shape} has {n_spatial} spatial dimensions, and 3 is the most. "
            "Say which axis holds the channels (channel_axis) or time (frame_axis)."
        )
