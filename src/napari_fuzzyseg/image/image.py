"""An array with its axes, spacing, mask and scribbles, checked once and read frame by frame."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self, TypedDict

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Sliceable, Window
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame


class ImageFacts(TypedDict, total=False):
    """What an array does not say about itself. `Image.of` explains each."""

    channel_axis: int | None
    rgb: bool | None
    frame_axis: int | None
    spacing: Sequence[float] | float | None
    mask: Any
    scribbles: Any


@dataclass(frozen=True, eq=False)
class Image:
    """A checked image. Nothing is read until `frame` is called, so the data may be lazy."""

    data: Sliceable
    channel_axis: int | None
    frame_axis: int | None
    rgb: bool
    spacing: tuple[float, ...]
    mask: Sliceable | None = None
    scribbles: Sliceable | None = None

    @classmethod
    def of(
        cls,
        data: Any,
        *,
        channel_axis: int | None = None,
        rgb: bool | None = None,
        frame_axis: int | None = None,
        spacing: Sequence[float] | float | None = None,
        mask: Any = None,
        scribbles: Any = None,
    ) -> Self:
        """Check an array and the facts about it.

        Parameters
        ----------
        channel_axis
            The axis of the channels. Without it, a last axis of 3 is RGB and one of 4 is RGBA.
        rgb
            Whether the channels are red, green, blue and perhaps alpha. Overrides that guess.
        frame_axis
            The axis of time or of independent slices, which are never treated as depth.
        spacing
            The pixel size along each spatial axis.
        mask
            Only its non-zero pixels are segmented. It has the shape of the labels or of a frame.
        scribbles
            Painted class numbers, 0 where unpainted. Shaped like the mask.
        """
        data = _checked_array(data, "image")
        channel_axis = _axis(channel_axis, data.shape, "channel_axis")
        frame_axis = _axis(frame_axis, data.shape, "frame_axis")
        channel_axis, rgb = _resolve_colour(data.shape, channel_axis, frame_axis, rgb)
        label_axes = [axis for axis in range(len(data.shape)) if axis != channel_axis]
        shape = tuple(data.shape[axis] for axis in label_axes)
        spatial = tuple(data.shape[axis] for axis in label_axes if axis != frame_axis)
        _check_dimensions(data.shape, spatial)
        is_spatial = [axis != frame_axis for axis in label_axes]
        return cls(
            data,
            channel_axis,
            frame_axis,
            rgb,
            _checked_spacing(spacing, is_spatial),
            _checked_overlay(mask, "mask", shape, spatial),
            _checked_overlay(scribbles, "scribbles", shape, spatial),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the labels: that of the data without the channel axis."""
        return self._shape_without(self.channel_axis)

    @property
    def spatial_shape(self) -> tuple[int, ...]:
        """The shape of one frame."""
        return self._shape_without(self.channel_axis, self.frame_axis)

    @property
    def n_frames(self) -> int:
        return 1 if self.frame_axis is None else self.data.shape[self.frame_axis]

    @property
    def n_channels(self) -> int:
        """The number of channels, alpha not counted."""
        if self.channel_axis is None:
            return 1
        return 3 if self.rgb else self.data.shape[self.channel_axis]

    @property
    def label_frame_axis(self) -> int | None:
        """Where the frame axis stands in the labels."""
        if self.frame_axis is None or self.channel_axis is None:
            return self.frame_axis
        return self.frame_axis - (self.channel_axis < self.frame_axis)

    def frames(self) -> list[Frame]:
        """Read all the frames."""
        return [self.frame(index) for index in range(self.n_frames)]

    def frame(self, index: int = 0, window: Window | None = None) -> Frame:
        """Read one frame, or a window of it: one slice without a step per spatial axis."""
        window = window or (slice(None),) * len(self.spatial_shape)
        key = self.label_key(index, window)
        pixels = self._read_pixels(key)
        valid = None if self.mask is None else self._read_overlay(self.mask, key, window) != 0
        if np.ma.isMaskedArray(pixels):
            valid = _both(valid, ~np.ma.getmaskarray(pixels).any(axis=-1))
        pixels = np.asarray(pixels)
        if self.rgb and pixels.shape[-1] == 4:
            valid, pixels = _both(valid, pixels[..., 3] > 0), pixels[..., :3]
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            valid = _both(valid, finite.all(axis=-1))
        scribbles = None
        if self.scribbles is not None:
            scribbles = _class_numbers(self._read_overlay(self.scribbles, key, window), valid)
        return Frame(
            pixels=pixels,
            rgb=self.rgb,
            spacing=self.spacing,
            valid=None if valid is None or valid.all() else np.ascontiguousarray(valid),
            scribbles=scribbles,
            origin=tuple(s.indices(n)[0] for s, n in zip(window, self.spatial_shape, strict=True)),
            full_shape=self.spatial_shape,
        )

    def label_key(self, index: int, window: Window) -> tuple[slice | int, ...]:
        """Return the index of a frame's window in an array shaped like the labels."""
        axis = self.label_frame_axis
        return window if axis is None else (*window[:axis], index, *window[axis:])

    def _shape_without(self, *axes: int | None) -> tuple[int, ...]:
        return tuple(n for axis, n in enumerate(self.data.shape) if axis not in axes)

    def _read_pixels(self, key: tuple[slice | int, ...]) -> Array:
        axis = self.channel_axis
        if axis is None:
            return _read(self.data, key)[..., np.newaxis]
        pixels = _read(self.data, (*key[:axis], slice(None), *key[axis:]))
        return np.moveaxis(pixels, sum(isinstance(part, slice) for part in key[:axis]), -1)

    def _read_overlay(self, overlay: Sliceable, key: tuple[Any, ...], window: Window) -> Array:
        return np.asarray(overlay[key if len(overlay.shape) == len(key) else window])


def _read(data: Sliceable, key: tuple[slice | int, ...]) -> Array:
    piece = data[key]
    return piece if np.ma.isMaskedArray(piece) else np.asarray(piece)


def _both(valid: Mask | None, other: Any) -> Mask:
    return other if valid is None else valid & other


def _checked_array(data: Any, name: str) -> Sliceable:
    if isinstance(data, str | PathLike):
        raise InputError(f"The {name} is a path. Read the file, and pass its array of numbers.")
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


def _axis(axis: int | None, shape: tuple[int, ...], name: str) -> int | None:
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


def _check_dimensions(shape: tuple[int, ...], spatial: tuple[int, ...]) -> None:
    if len(spatial) < 2:
        raise InputError(
            f"The image of shape {shape} is {len(spatial)}D without its channels and frames. "
            "Pass an image with 2 or 3 spatial dimensions."
        )
    if len(spatial) > 3:
        raise InputError(
            f"The image of shape {shape} has {len(spatial)} spatial dimensions, and 3 is the most. "
            "Say which axis holds the channels (channel_axis) or time (frame_axis)."
        )


def _checked_spacing(spacing: Any, is_spatial: list[bool]) -> tuple[float, ...]:
    ndim = sum(is_spatial)
    problem = f"spacing={spacing!r} must be {ndim} positive numbers, one per spatial axis."
    try:
        sizes = np.asarray(1.0 if spacing is None else spacing, float)
        if sizes.shape == (len(is_spatial),):
            sizes = sizes[is_spatial]
        sizes = np.broadcast_to(sizes, ndim)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(problem)
    return tuple(sizes.tolist())


def _checked_overlay(
    overlay: Any, name: str, shape: tuple[int, ...], spatial: tuple[int, ...]
) -> Sliceable | None:
    if overlay is None:
        return None
    checked = _checked_array(overlay, name)
    if tuple(checked.shape) not in (shape, spatial):
        raise InputError(
            f"The shape of the {name}, {checked.shape}, differs from the image's, {shape}. "
            f"Make the {name} on this image."
        )
    return checked


def _class_numbers(scribbles: Array, valid: Mask | None) -> Array | None:
    """Return the scribbles that lie on valid pixels, or None if there are none."""
    if valid is not None:
        scribbles = np.where(valid, scribbles, 0)
    if not scribbles.any():
        return None
    if scribbles.min() < 0 or (scribbles.dtype.kind == "f" and (scribbles % 1 != 0).any()):
        raise InputError("The scribbles must be whole class numbers, with 0 where unpainted.")
    return np.ascontiguousarray(scribbles, np.min_scalar_type(int(scribbles.max())))
