"""Evens out an exposure that differs from the examples', in transmitted light."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_SMOOTHING = 3.0  # radii
REACH = 4 * _SMOOTHING

_TOLERANCE = 1.1
_MOST_GAIN = 8.0  # of a dark patch, whose noise it raises too
_LEAST_GLOW = 0.5  # of the contrast; a darker background tells nothing of the exposure

Brightness = Annotated[float, Field(ge=1e-30, le=1e30)]


class Lighting(Declared):
    """The range of the local mean brightness around the examples, in the image's own units."""

    dimmest: Brightness
    brightest: Brightness

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dimmest > self.brightest:
            raise ValueError("dimmest is above brightest")
        return self

    @classmethod
    def fit(cls, frames: Sequence[Frame], radius: float, contrast: float) -> Self | None:
        """Measure it, unless the background is dark beside the contrast, as in fluorescence."""
        means = [_local_mean(frame, radius)[1] for frame in frames]
        values = np.concatenate(
            [m.grey.ravel() if m.valid is None else m.grey[m.valid] for m in means]
        )
        low, high = float(values.min()), float(values.max())
        if not max(_LEAST_GLOW * contrast, 1e-29) < low <= high < 1e29:
            return None
        return cls(dimmest=low / _TOLERANCE, brightest=high * _TOLERANCE)

    def evened(self, frame: Frame, radius: float) -> Frame:
        """Return the frame with each place scaled into the range, unless it lies within."""
        grid, mean = _local_mean(frame, radius)
        level = mean.grey.clip(self.dimmest / _MOST_GAIN)
        excess = level.clip(self.dimmest, self.brightest) / level - 1
        if not excess.any():
            return frame
        with np.errstate(over="ignore", invalid="ignore"):  # masked pixels may hold anything
            return replace(frame, pixels=frame.pixels * (1 + grid.enlarge(excess))[..., None])


def _local_mean(frame: Frame, radius: float) -> tuple[Grid, Picture]:
    planes = np.moveaxis(frame.pixels, -1, 0)
    grey = np.zeros(frame.shape, np.float32)
    for plane in planes:
        np.add(
            grey,
            plane,
            out=grey,
            where=True if frame.valid is None else frame.valid,
            casting="unsafe",
        )
    spacing = tuple(step / min(frame.spacing) for step in frame.spacing)
    grey /= len(planes)
    picture = Picture(grey, frame.valid, spacing, frame.origin, frame.full_shape)
    grid = Grid.spaced(picture, _SMOOTHING * radius)
    return grid, grid.shrink(_SMOOTHING * radius)
