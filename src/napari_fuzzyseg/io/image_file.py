"""An image with what its file says about axes and size."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import psutil

from napari_fuzzyseg.errors import InputError

SPATIAL_AXES = "ZYX"
CHANNEL_AXES = "CS"
_ALWAYS_FITS = 1 << 24  # bytes; asking the system takes longer than reading a small file


@dataclass(frozen=True, eq=False)
class ImageFile:
    """What is read from an image file, or written to one.

    Attributes
    ----------
    data
        A NumPy array, or a dask array if the file is read chunk by chunk.
    axes
        A letter per axis: T for frames, Z, Y, X, C for plain channels and S for RGB(A).
    spacing
        The pixel size along each of Z, Y and X in `unit`, or None if the file does not say.
    header
        What the format needs to put another file in the same place, such as NIfTI's affine.
    """

    data: Any
    axes: str
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    header: Any = None
    notes: tuple[str, ...] = ()

    @property
    def facts(self) -> dict[str, Any]:
        """The keywords that `segment`, `fit` and `measure` need for `data`."""
        position = {letter: index for index, letter in enumerate(self.axes)}
        return {
            "channel_axis": position.get("C", position.get("S")),
            "rgb": "S" in position,
            "frame_axis": position.get("T"),
            "spacing": self.spacing,
        }

    @property
    def label_axes(self) -> str:
        return "".join(letter for letter in self.axes if letter not in CHANNEL_AXES)

    @property
    def membership_axes(self) -> str:
        """The classes are channels, and stand where ImageJ has those."""
        return self.label_axes.replace("Y", "CY")

    @property
    def sizes(self) -> dict[str, float]:
        """The spacing by axis letter; empty if it is unknown."""
        letters = (letter for letter in self.axes if letter in SPATIAL_AXES)
        return dict(zip(letters, self.spacing or (), strict=False))

    def with_labels(self, labels: Any) -> Self:
        """Return labels of this image, placed like it."""
        return replace(self, data=labels, axes=self.label_axes, notes=())

    def with_memberships(self, memberships: Any) -> Self:
        """Return memberships of this image, placed like it."""
        stacked = replace(self, data=memberships, axes="C" + self.label_axes, notes=())
        return stacked.in_order(self.membership_axes)

    def in_order(self, order: str) -> Self:
        """Return this image with its axes moved into the order that they have in `order`."""
        axes = "".join(letter for letter in order if letter in self.axes)
        data = self.data.transpose([self.axes.index(letter) for letter in axes])
        return replace(self, data=data, axes=axes, spacing=spacing_along(axes, self.sizes))

    def with_axes(self, axes: str) -> Self:
        """Return this image with its axes named otherwise than the file names them."""
        if len(axes) != self.data.ndim:
            raise InputError(
                f"The axes {axes} do not fit its shape, {self.data.shape}. Give one letter each."
            )
        named = replace(self, axes=axes)
        check_axes(axes, self.data.shape)
        return replace(named, spacing=spacing_along(axes, self.sizes))


def spacing_along(axes: str, sizes: dict[str, float]) -> tuple[float, ...] | None:
    """Order pixel sizes like the axes. One that is missing is taken to equal that of X."""
    known = {letter: size for letter, size in sizes.items() if 0 < size < math.inf}
    if "X" not in known:
        return None
    return tuple(known.get(letter, known["X"]) for letter in axes if letter in SPATIAL_AXES)


def check_axes(axes: str, shape: tuple[int, ...]) -> None:
    """Refuse axes that do not say which is which."""
    letters = set(axes)
    is_clear = len(letters) == len(axes) and {"Y", "X"} <= letters <= set("TZYXCS")
    if not is_clear or set(CHANNEL_AXES) <= letters:
        raise InputError(
            f"The axes of this image of shape {shape} are unclear: {axes}. Name them with "
            "--axes, using Y, X and any of T, Z and either C (channels) or S (RGB), once each."
        )
    if not axes.rstrip(CHANNEL_AXES).endswith("YX"):
        raise InputError(f"Its axes are {axes}, but only C or S may follow YX. Reorder them.")


def check_size(shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse, before any pixel is decoded, an array that cannot be held."""
    n_bytes = math.prod(shape) * item_bytes
    if n_bytes > _ALWAYS_FITS and n_bytes > psutil.virtual_memory().available:
        raise InputError(
            f"It declares {' × '.join(map(str, shape))} values, or "
            f"{n_bytes / 1e9:,.1f} GB, which is more than the free memory. "
            "If that size is right, convert it to OME-Zarr, which is read chunk by chunk."
        )
