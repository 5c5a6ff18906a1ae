"""`Image`: pixels with their axes and their place in the world."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from napari_fuzzyseg.arrays import Array, Placeholder, Sliceable, Window, is_lazy
from napari_fuzzyseg.brief_help import BriefHelp
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image import checks, geometry
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.axes import CHANNEL_AXES, check_axes, name_axes, spatial_letters
from napari_fuzzyseg.image.frame import PAINTINGS, Frame
from napari_fuzzyseg.image.units import unit_symbol

Coordinates = Literal["image", "stage", "patient"]
Spacing = Sequence[float] | float
Key = tuple[slice | int, ...]

OVERLAYS = ("mask", *PAINTINGS)
"""The fields that hold a further value for each pixel."""

_STEP_NOTE = "The file does not state all its spacing, so a step of"


class Image(metaclass=BriefHelp):
    """Pixels with their axes, geometry and channel names. Every call takes one for an array.

    Making one reads no pixel, so the data may be lazy.

    Parameters
    ----------
    data
        A NumPy, dask or zarr array of any real type.
    axes
        A letter per axis: T for frames, Z, Y, X, C for plain channels and S for RGB(A). By default
        a last axis of 3 or 4 is S, and the others are spatial.
    spacing
        The pixel size along each spatial axis. It overrides the sizes in `affine`.
    unit
        The unit of length, such as "µm" or "mm". None means pixels, or that it is not known.
    affine
        The 4×4 matrix from a pixel's (z, y, x, 1) to its place (z, y, x, 1), in `unit`. A plane
        has z = 0, and may be given 3×3.
    coordinates
        What the affine leads to. "image": no position is known, only a pixel size. "stage": a
        position shared with other images, the default if there is an affine. "patient": x runs to
        the patient's left, y to the back and z to the head, as in DICOM.
    channel_names
        A name for each channel, or none.
    frame_interval
        The seconds from one frame to the next, if known.
    mask, scribbles, examples, background, seeds
        As for `segment`.
    pyramid
        Coarser versions of the data, with the same axes, for display.
    is_labels
        Whether its file says that it holds labels.
    class_names
        For labels: the names of the classes, by their numbers.
    unknown_steps
        The letters of the axes whose pixel size is only assumed. Writers leave those out.
    notes
        What was assumed in reading it, or in aligning its mask.
    header
        What only the format that it was read from needs to write another file alike.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image = fs.Image(np.zeros((2, 40, 60)), "CYX", spacing=0.5, unit="um")
    >>> image.label_shape, image.spacing, image.unit
    ((40, 60), (0.5, 0.5), 'µm')
    """

    _shown_in_help = ("spacing", "label_shape", "n_channels", "replace", "with_data", "with_axes")

    data: Any
    axes: str
    unit: str | None
    affine: Array
    coordinates: Coordinates
    channel_names: tuple[str, ...]
    frame_interval: float | None
    mask: Any
    scribbles: Any
    examples: Any
    background: Any
    seeds: Any
    pyramid: tuple[Any, ...]
    is_labels: bool
    class_names: Mapping[int, str]
    unknown_steps: str
    notes: tuple[str, ...]
    header: Any

    def __init__(
        self,
        data: Any,
        axes: str | None = None,
        *,
        spacing: Spacing | None = None,
        unit: str | None = None,
        affine: Any = None,
        coordinates: Coordinates | None = None,
        channel_names: Sequence[str] = (),
        frame_interval: float | None = None,
        mask: Any = None,
        scribbles: Any = None,
        examples: Any = None,
        background: Any = None,
        seeds: Any = None,
        pyramid: Sequence[Any] = (),
        is_labels: bool = False,
        class_names: Mapping[int, str] | None = None,
        unknown_steps: str = "",
        notes: Sequence[str] = (),
        header: Any = None,
    ) -> None:
        if isinstance(data, Image):  # as an array, it would lose its geometry
            raise InputError("This is an Image already. Change it with image.replace(...).")
        if coordinates not in (None, *get_args(Coordinates)):
            raise InputError(f"coordinates={coordinates!r} is not one of {get_args(Coordinates)}.")
        data = checks.array(data, "image")
        axes = name_axes(data.shape) if axes is None else axes.upper()
        if len(axes) != len(data.shape):
            raise InputError(
                f"The axes {axes} do not fit the shape {data.shape}. Give one letter each."
            )
        fields = vars(self)  # past `__setattr__`
        fields.update(data=data, axes=axes, frame_interval=frame_interval, header=header)
        matrix = np.eye(4) if affine is None else geometry.checked_affine(affine)
        if spacing is not None:
            matrix = geometry.with_spacing(matrix, checks.spacing(spacing, self.label_axes))
        fields.update(
            unit=unit_symbol(unit or ""),
            affine=matrix,
            coordinates=coordinates or ("image" if affine is None else "stage"),
            channel_names=checks.channel_names(channel_names, self.n_channels),
            pyramid=tuple(pyramid),
            is_labels=is_labels,
            class_names=checks.class_names(class_names),
            unknown_steps=unknown_steps if spacing is None else "",
            notes=tuple(notes) if spacing is None else _without_step_note(notes),
            **dict.fromkeys(OVERLAYS),
        )
        given = (mask, scribbles, examples, background, seeds)
        for name, overlay in zip(OVERLAYS, given, strict=True):
            if isinstance(overlay, Image):
                aligned = align(overlay, self, name)
                overlay, fields["notes"] = aligned.data, (*self.notes, *aligned.notes)
            fields[name] = None if overlay is None else self._checked_overlay(overlay, name)

    @classmethod
    def of(
        cls,
        image: Any,
        *,
        channel_axis: int | None = None,
        rgb: bool | None = None,
        frame_axis: int | None = None,
        spacing: Spacing | None = None,
        **overlays: Any,
    ) -> "Image":
        """Return an array or an `Image`, with the keywords of `segment`, ready to be segmented."""
        if not isinstance(image, Image):
            data = checks.array(image, "image")
            axes = name_axes(data.shape, channel_axis, frame_axis, rgb)
            return cls(data, axes, spacing=spacing, **overlays)
        if (channel_axis, rgb, frame_axis) != (None, None, None):
            image = image.with_axes(image._overruled_axes(channel_axis, rgb, frame_axis))
        check_axes(image.axes, image.data.shape)
        given = {name: v for name, v in {"spacing": spacing, **overlays}.items() if v is not None}
        return image.replace(**given) if given else image

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some of its parameters changed. The pixels are shared."""
        return type(self)(**{name: getattr(self, name) for name in Image.__annotations__} | changes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"An Image is immutable. Use image.replace({name}=...).")

    def __repr__(self) -> str:
        spacing = " × ".join(f"{step:g}" for step in self.spacing)
        return (
            f"<Image {self.axes} {self.data.shape} {self.data.dtype}, "
            f"spacing {spacing} {self.unit or 'pixel'}>"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    @cached_property
    def spacing(self) -> tuple[float, ...]:
        """The pixel size along each spatial axis, in `unit`."""
        return geometry.step_lengths(self.affine)[-len(self.spatial_shape) :]

    @property
    def is_calibrated(self) -> bool:
        """Whether it has a pixel size, or a unit for one."""
        return self.unit is not None or set(self.spacing) != {1}

    @property
    def channel_axis(self) -> int | None:
        return next((at for at, letter in enumerate(self.axes) if letter in CHANNEL_AXES), None)

    @property
    def frame_axis(self) -> int | None:
        return self.axes.index("T") if "T" in self.axes else None

    @property
    def rgb(self) -> bool:
        return "S" in self.axes

    @cached_property
    def label_axes(self) -> str:
        """The axes of its labels: its own without the channels."""
        return "".join(letter for letter in self.axes if letter not in CHANNEL_AXES)

    @cached_property
    def label_shape(self) -> tuple[int, ...]:
        """The shape of its labels: its own without the channels."""
        return self._shape_without(CHANNEL_AXES)

    @property
    def label_frame_axis(self) -> int | None:
        """Where the frame axis stands in the labels."""
        return self.label_axes.index("T") if "T" in self.axes else None

    @cached_property
    def spatial_shape(self) -> tuple[int, ...]:
        """The shape of one frame of the labels."""
        return self._shape_without(CHANNEL_AXES + "T")

    @property
    def n_frames(self) -> int:
        """The length of the T axis, or 1."""
        return 1 if self.frame_axis is None else self.data.shape[self.frame_axis]

    @property
    def n_channels(self) -> int:
        """The number of channels, alpha not counted."""
        if self.channel_axis is None:
            return 1
        return 3 if self.rgb else self.data.shape[self.channel_axis]

    @property
    def overlays(self) -> dict[str, Any]:
        """Those of the mask and the paintings that it has."""
        return {name: each for name in OVERLAYS if (each := getattr(self, name)) is not None}

    def notes_since(self, given: Any) -> tuple[str, ...]:
        """Return the notes that it has gained since `of` made it from an image or an array."""
        earlier = given.notes if isinstance(given, Image) else ()
        return tuple(note for note in self.notes if note not in earlier)

    def overlay_axes(self, overlay: Sliceable) -> str:
        """Return the axes of an overlay, which has those of the labels or of one frame."""
        has_frames = len(overlay.shape) == len(self.label_axes)
        return self.label_axes if has_frames else spatial_letters(self.axes)

    def with_data(self, data: Any, axes: str | None = None) -> Self:
        """Return other pixels in this image's place: by default its labels."""
        cleared: dict[str, Any] = dict.fromkeys(("channel_names", "pyramid", "notes"), ())
        cleared |= dict.fromkeys(OVERLAYS) | {"is_labels": False, "class_names": None}
        return self.replace(data=data, axes=axes or self.label_axes, **cleared)

    def without_pixels(self) -> Self:
        """Return its axes and geometry alone, which hold on to no memory."""
        layout = self.with_data(Placeholder(self.data.shape, self.data.dtype), self.axes)
        return layout.replace(channel_names=self.channel_names)

    def with_memberships(self, memberships: Any) -> Self:
        """Return memberships in this image's place, with the classes as channels."""
        stacked = self.with_data(memberships, "C" + self.label_axes)
        return stacked.in_order(self.label_axes.replace("Y", "CY"))

    def with_axes(self, axes: str) -> Self:
        """Return this image with its axes named otherwise. Each letter keeps its pixel size."""
        renamed = self.replace(axes=axes, channel_names=()).noting_unknown_steps()
        check_axes(renamed.axes, self.data.shape)
        same = (renamed.channel_axis, renamed.n_channels) == (self.channel_axis, self.n_channels)
        return renamed.replace(channel_names=self.channel_names) if same else renamed

    def noting_unknown_steps(self) -> Self:
        """Return this image with a note on those of its pixel sizes that are only assumed."""
        if not (self.unknown_steps or self.notes):
            return self
        steps = zip(spatial_letters(self.axes), self.spacing, strict=False)
        assumed = [
            f"{step:g} {self.unit or 'pixels'} along {letter}"
            for letter, step in steps
            if letter in self.unknown_steps
        ]
        notes = _without_step_note(self.notes)
        if assumed and self.is_calibrated:
            remedy = "Give the spacing if that is wrong."
            notes += (f"{_STEP_NOTE} {' and '.join(assumed)} is assumed. {remedy}",)
        return self if notes == self.notes else self.replace(notes=notes)

    def in_order(self, order: str) -> Self:
        """Return this image with its frames and channels where `order` has them."""
        axes = "".join(letter for letter in order if letter in self.axes)
        if axes == self.axes:
            return self
        if spatial_letters(axes) != spatial_letters(self.axes):
            raise ValueError(f"{order} would swap spatial axes")
        moves = [self.axes.index(letter) for letter in axes]
        data, *pyramid = (np.transpose(level, moves) for level in (self.data, *self.pyramid))
        return self.replace(data=data, axes=axes, pyramid=pyramid)

    def frames(self) -> list[Frame]:
        """Read all the frames."""
        return [self.frame(index) for index in range(self.n_frames)]

    def frame(self, index: int = 0, window: Window | None = None) -> Frame:
        """Read one frame, or a window of it: one slice without a step per spatial axis."""
        window = window or (slice(None),) * len(self.spatial_shape)
        key = self.label_key(index, window)
        overlays = {
            name: np.asarray(overlay[key if len(overlay.shape) == len(key) else window])
            for name, overlay in self.overlays.items()
        }
        return Frame.of(
            self._read_pixels(key),
            rgb=self.rgb,
            spacing=self.spacing,
            origin=tuple(s.indices(n)[0] for s, n in zip(window, self.spatial_shape, strict=True)),
            full_shape=self.spatial_shape,
            channel_names=self.channel_names,
            **overlays,
        )

    def label_key(self, index: Any, window: Sequence[Any]) -> tuple[Any, ...]:
        """Return the index of a frame's window in an array shaped like the labels."""
        axis = self.label_frame_axis
        return tuple(window) if axis is None else (*window[:axis], index, *window[axis:])

    def _shape_without(self, letters: str) -> tuple[int, ...]:
        lengths = zip(self.axes, self.data.shape, strict=True)
        return tuple(length for letter, length in lengths if letter not in letters)

    def _read_pixels(self, key: Key) -> Array:
        axis = self.channel_axis
        if axis is None:
            return _read(self.data, key)[..., np.newaxis]
        pixels = _read(self.data, (*key[:axis], slice(None), *key[axis:]))
        return np.moveaxis(pixels, sum(isinstance(part, slice) for part in key[:axis]), -1)

    def _overruled_axes(self, channels: int | None, rgb: bool | None, frames: int | None) -> str:
        """Name the axes as the keywords say, and where they are silent as this image does."""
        ndim = len(self.axes)
        taken = {axis % ndim for axis in (channels, frames) if isinstance(axis, int)}
        if channels is None and self.channel_axis not in taken:
            channels = self.channel_axis
        if frames is None and self.frame_axis not in taken:
            frames = self.frame_axis
        if rgb is None:
            rgb = self.rgb and channels is not None and channels % ndim == self.channel_axis
        return name_axes(self.data.shape, channels, frames, rgb)

    def _checked_overlay(self, overlay: Any, name: str) -> Sliceable:
        checked = checks.array(overlay, name)
        if tuple(checked.shape) not in (self.label_shape, self.spatial_shape):
            raise InputError(
                f"The shape of the {name}, {checked.shape}, differs from the image's, "
                f"{self.label_shape}. Make the {name} on this image."
            )
        if name == "examples" and self.n_frames > 1 and tuple(checked.shape) != self.label_shape:
            raise InputError(
                f"The examples do not say which of the {self.n_frames} frames they outline. Give "
                f"them the shape {self.label_shape}, with 0 in the other frames."
            )
        return checked


def _without_step_note(notes: Sequence[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if not note.startswith(_STEP_NOTE))


def _read(data: Sliceable, key: Key) -> Array:
    piece: Any = data[key]
    is_whole = piece is data
    if is_whole and is_lazy(data):
        # Computed under its own keys, dask would fuse them, and a cluster would then know other
        # tasks by those keys than the tiles use.
        piece = piece.map_blocks(np.asanyarray, meta=np.empty(0, piece.dtype))
    return piece if np.ma.isMaskedArray(piece) else np.asarray(piece)
