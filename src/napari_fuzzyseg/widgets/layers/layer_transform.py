"""Where a layer lies in the world, so that results can lie in the same place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.axes import CHANNEL_AXES, SPATIAL_AXES, spatial_letters
from napari_fuzzyseg.image.geometry import checked_affine
from napari_fuzzyseg.image.image import Coordinates, Image
from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY, FileGrid, grid_of

_COPIED = ("scale", "translate", "rotate", "shear", "units", "axis_labels", "metadata")


@dataclass(frozen=True, eq=False)
class LayerTransform:
    """A copy of a layer's transforms, and how its array is an `Image`.

    napari lines layers up by their last axes, so a result can lose only a leading channel axis.
    Any other stays as `filler_axis`, one pixel thick and as wide as all the channels.

    `letters` are the axes of the labels. Those keep the order of their file, so that objects are
    numbered as the command numbers them, and `order` is that of the `FileGrid`.
    """

    scale: Array
    translate: Array
    rotate: Array
    shear: Array
    affine: Array
    units: tuple[Any, ...]
    axis_labels: tuple[str, ...]
    grid: FileGrid | None = None
    filler_axis: int | None = None
    letters: str = ""
    order: tuple[int, ...] = ()

    @classmethod
    def of(cls, layer: Layer) -> Self:
        grid_of(layer)
        state = {name: getattr(layer, name) for name in _COPIED}
        return cls.from_state(state | {"affine": layer.affine.affine_matrix})

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Take the attributes of a layer, as napari gives them to a writer."""
        scale, shear = np.array(state["scale"], float), np.array(state["shear"], float)
        if shear.ndim == 1:
            upper, shear = shear, np.eye(len(scale))
            shear[np.triu_indices(len(scale), 1)] = upper
        own = cls(
            scale,
            np.array(state["translate"], float),
            np.array(state["rotate"], float),
            shear,
            np.array(state["affine"]),
            tuple(state["units"]),
            tuple(state["axis_labels"]),
        )
        grid = state["metadata"].get(FILE_KEY)
        is_overruled = grid and not grid.is_applied and own.has_pixel_size
        return own if is_overruled else replace(own, grid=grid)

    @property
    def label_axes(self) -> list[int]:
        """The layer's axis for each axis of a result's labels."""
        axes = [axis for axis in range(len(self.scale)) if axis != self.filler_axis]
        return [axes[at] for at in self.moves(self.letters)] if self.letters else axes

    @property
    def has_pixel_size(self) -> bool:
        """Whether napari shows it otherwise than in pixels."""
        return bool((self.scale != 1).any() or f"{self.units[-1]:~}" not in ("", "pixel", "px"))

    @property
    def frame_interval(self) -> float | None:
        """The seconds from one frame to the next, if the frames have a unit of time."""
        axis = self.label_axes[self.letters.index("T")]
        step = float(abs(self.scale[axis])) * self.units[axis]
        return float(step.m_as("s")) if step.is_compatible_with("s") else None

    def named(self, axes: str, shape: tuple[int, ...]) -> Self:
        """Return the geometry of the labels of this layer, were these its axes."""
        channels = [at for at, letter in enumerate(axes) if letter in CHANNEL_AXES]
        own = self
        if channels and channels[0] < len(self.scale):
            own = self._without_channels(channels[0], shape[channels[0]])
        letters = "".join(letter for letter in axes if letter not in CHANNEL_AXES)
        if self.grid is None or len(self.grid.order) != len(spatial_letters(axes)):
            return replace(own, letters=letters, grid=None)
        return replace(own, letters=letters, order=self.grid.order)

    def moves(self, axes: str) -> list[int]:
        """Return the transposition from a layer's array with these axes to its `Image`."""
        moves = list(range(len(axes)))
        spatial = [at for at, letter in enumerate(axes) if letter in SPATIAL_AXES]
        for at, shown in zip(spatial, self.order, strict=False):
            moves[at] = spatial[shown]
        return moves

    @property
    def shown(self) -> Array:
        """The affine from a pixel's (z, y, x, 1) in the labels to napari's world, in `unit`."""
        spatial = [at for at, a in zip(self.label_axes, self.letters, strict=True) if a != "T"]
        rows = sorted(spatial)
        steps = self.affine[:-1, :-1] @ self._linear
        origin = self.to_world(np.zeros((1, len(steps))))[0]
        affine = np.eye(len(spatial) + 1)
        affine[:-1] = np.column_stack([steps[np.ix_(rows, spatial)], origin[rows]])
        affine[:-1] *= [[self._in_unit(axis)] for axis in rows]
        return checked_affine(affine)

    @property
    def unit(self) -> Any:
        """The pint unit of its last axis."""
        return self.units[max(self.label_axes)]

    def layout(self, data: Any, axes: str, channel_names: Sequence[str] = ()) -> Image:
        """Return an image in this place, with the true geometry of its file if it has one."""
        image = Image(
            data,
            axes,
            affine=self.shown,
            unit=f"{self.unit:~}",
            coordinates=self._coordinates(),
            channel_names=channel_names,
            header=self,
        )
        if self.grid is None:
            return image
        file, affine = self.grid.image, self.grid.to_file @ image.affine
        if "Z" not in axes:  # a layer does not know how thick its plane is
            affine[:, 0] = file.affine[:, 0]
        is_unmoved = np.allclose(affine, file.affine, 1e-9, 1e-9)
        has_all_channels = image.n_channels == file.n_channels and not channel_names
        return image.replace(
            affine=file.affine if is_unmoved else affine,
            unit=image.unit or file.unit,
            channel_names=file.channel_names if has_all_channels else channel_names,
            unknown_steps=file.unknown_steps if is_unmoved else "",
            frame_interval=file.frame_interval,
        )

    def layer_kwargs(self) -> dict[str, Any]:
        """Return the keywords that put a new layer in this place."""
        return {
            "scale": self.scale.copy(),
            "translate": self.translate.copy(),
            "rotate": self.rotate.copy(),
            "shear": self.shear.copy(),
            "affine": self.affine.copy(),
            "units": self.units,
            "axis_labels": self.axis_labels,
        }

    def place(self, array: Any) -> Any:
        """Return an array shaped like the labels as that layer's data. It is not copied."""
        array = transposed(array, np.argsort(self.moves(self.letters)).tolist())
        if self.filler_axis is None:
            return array
        return array[(*[slice(None)] * self.filler_axis, None)]

    def cropped(self, origin: Sequence[int]) -> Self:
        """Return the geometry of the part of the labels that starts at `origin`."""
        return self._resampled(self._per_axis(origin, 0), np.ones(len(self.scale)))

    def coarsened(self, factors: Sequence[float] | Array) -> Self:
        """Return the geometry of labels whose pixels are larger by these factors."""
        return self._resampled(np.zeros(len(self.scale)), self._per_axis(factors, 1))

    def to_world(self, coordinates: Array) -> Array:
        """Return where rows of the layer's own coordinates lie in the world."""
        physical = coordinates @ self._linear.T + self.translate
        return physical @ self.affine[:-1, :-1].T + self.affine[:-1, -1]

    def to_pixels(self, world: Array) -> Array:
        """Return where rows of world coordinates lie in the labels."""
        ndim = len(self.scale)
        padded = np.pad(world, [(0, 0), (max(0, ndim - world.shape[1]), 0)])[:, -ndim:]
        physical = np.linalg.solve(self.affine[:-1, :-1], (padded - self.affine[:-1, -1]).T)
        return np.linalg.solve(self._linear, physical - self.translate[:, None])[self.label_axes].T

    @property
    def _linear(self) -> Array:
        return self.rotate @ self.shear @ np.diag(self.scale)

    def _coordinates(self) -> Coordinates:
        """A layer that is only scaled has a pixel size, but no position."""
        if self.grid is not None and self.grid.has_position:
            return self.grid.image.coordinates
        shown = self.shown
        return "image" if np.array_equal(shown, np.diag(np.abs(shown.diagonal()))) else "stage"

    def _without_channels(self, axis: int, n_channels: int) -> Self:
        if axis > 0:
            step = np.where(np.arange(len(self.scale)) == axis, n_channels, 1)
            return replace(self._resampled(np.zeros(len(step)), step), filler_axis=axis)
        return replace(
            self,
            scale=self.scale[1:],
            translate=self.translate[1:],
            rotate=self.rotate[1:, 1:],
            shear=self.shear[1:, 1:],
            affine=self.affine[1:, 1:],
            units=self.units[1:],
            axis_labels=self.axis_labels[1:],
        )

    def _resampled(self, origin: Array, step: Array) -> Self:
        first_centre = origin + (step - 1) / 2
        translate = self.translate + self._linear @ first_centre
        return replace(self, scale=self.scale * step, translate=translate)

    def _per_axis(self, values: Sequence[float] | Array, filler: float) -> Array:
        spread = np.full(len(self.scale), float(filler))
        spread[self.label_axes] = values
        return spread

    def _in_unit(self, axis: int) -> float:
        own = 1.0 * self.units[axis]
        return own.m_as(self.unit) if own.is_compatible_with(self.unit) else 1.0


def transposed(array: Any, moves: Sequence[int]) -> Any:
    """Return a view of a NumPy or dask array with its axes moved, or any array as it is."""
    return array if list(moves) == sorted(moves) else array.transpose(moves)
