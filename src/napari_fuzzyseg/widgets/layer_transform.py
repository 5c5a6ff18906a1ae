"""Where a layer lies in the world, so that results can lie in the same place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from napari.layers import Layer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.axes import CHANNEL_AXES
from napari_fuzzyseg.image.image import Image


@dataclass(frozen=True, eq=False)
class LayerTransform:
    """A copy of a layer's transforms.

    napari lines layers up by their last axes, so a result can lose only a leading channel axis.
    Any other stays as `filler_axis`, one pixel thick and as wide as all the channels.
    """

    scale: Array
    translate: Array
    rotate: Array
    shear: Array
    affine: Array
    units: tuple[Any, ...]
    axis_labels: tuple[str, ...]
    filler_axis: int | None = None

    @classmethod
    def of(cls, layer: Layer) -> Self:
        shear = np.array(layer.shear, float)
        if shear.ndim == 1:
            upper, shear = shear, np.eye(layer.ndim)
            shear[np.triu_indices(layer.ndim, 1)] = upper
        return cls(
            np.array(layer.scale, float),
            np.array(layer.translate, float),
            np.array(layer.rotate, float),
            shear,
            np.array(layer.affine.affine_matrix),
            tuple(layer.units),
            tuple(layer.axis_labels),
        )

    @property
    def label_axes(self) -> list[int]:
        """The layer's axis for each axis of a result's labels."""
        return [axis for axis in range(len(self.scale)) if axis != self.filler_axis]

    @property
    def unit(self) -> Any:
        """The pint unit of its last axis."""
        return self.units[self.label_axes[-1]]

    def layout(self, data: Any, axes: str, channel_names: Sequence[str] = ()) -> Image:
        """Return an image in this place, whose labels have `label_axes`."""
        letters = (letter for letter in axes if letter not in CHANNEL_AXES)
        spatial = [at for at, letter in zip(self.label_axes, letters, strict=True) if letter != "T"]
        steps = self.affine[:-1, :-1] @ self._linear
        origin = self.to_world(np.zeros((1, len(steps))))[0]
        affine = np.eye(len(spatial) + 1)
        affine[:-1] = np.column_stack([steps[np.ix_(spatial, spatial)], origin[spatial]])
        affine[:-1] *= [[self._in_unit(axis)] for axis in spatial]
        unit = f"{self.unit:~}"
        return Image(data, axes, affine=affine, unit=unit, channel_names=channel_names, header=self)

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
        if self.filler_axis is None:
            return array
        return array[(*[slice(None)] * self.filler_axis, None)]

    def without_channels(self, axis: int, n_channels: int) -> Self:
        """Return the geometry of a result that has no channel axis."""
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
