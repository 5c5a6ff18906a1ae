"""Whole cells: one grows from each seed, and keeps its number."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import scipy
from pydantic import Field

from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Method, Model, Spacing
from napari_fuzzyseg.methods.parameters import AUTO, advanced, basic
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.methods.watershed.objects.channel import candidate_channels, channel_choices
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

Distance = Annotated[float, Field(ge=1, le=2000)]


class CellsFromNuclei(Method):
    """Grow one cell from each seed, as far as a stain reaches.

    References
    ----------
    .. [1] Jones, Carpenter and Golland (2005). Voronoi-based segmentation of cells on image
       manifolds. :doi:`10.1007/11569541_54`

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image, seeds = np.zeros((30, 30)), np.zeros((30, 30), int)
    >>> image[8:22, 8:22], seeds[12:18, 12:18] = 100, 7
    >>> print(np.count_nonzero(fs.segment(image, fs.CellsFromNuclei(), seeds=seeds).labels == 7))
    196
    """

    name = "cells-from-nuclei"
    title = "Cells from nuclei"
    good_for = "Whole cells, or their cytoplasm, around nuclei that are already found."
    fuzzy = False
    needs_seeds = True
    finds_objects = True
    after_fit = ("compartment",)
    working_bytes = 40

    channel: parameters.Channel = AUTO
    distance: Annotated[
        Distance | Literal["auto"],
        advanced("Distance", "How far from its seed a cell may reach, in pixels."),
    ] = "auto"
    compartment: Annotated[
        Literal["cell", "cytoplasm"],
        basic("Label", "The whole cell, or the cytoplasm: the cell less its seed."),
    ] = "cell"

    @classmethod
    def choices_for(cls, image: Image) -> dict[str, Sequence[int | str]]:
        return {"channel": channel_choices(image)}

    def fit(self, frames: Sequence[Frame]) -> "CellsFromNucleiModel":
        channels = candidate_channels(frames, self.channel)
        channel = max(channels, key=lambda each: each.values.mean())
        level = (float(channel.values.min()) + float(channel.values.max())) / 2
        return CellsFromNucleiModel(
            method=self,
            encoder=channel.encoder,
            classes=(1, 2),
            channel=channel.name,
            level=level,
            distance=20 if self.distance == "auto" else self.distance,
        )


class CellsFromNucleiModel(Model):
    """The channel that shows the cells, and its level at their edge."""

    method: CellsFromNuclei
    channel: int | str
    level: float
    distance: Distance

    def halo(self, spacing: Spacing) -> tuple[int, ...]:
        return tuple(reach + 1 for reach in window_radii(spacing, math.ceil(self.distance)))

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        return self.replace(distance=max(self.distance * min(spacing) / min(new_spacing), 1))

    def apply(self, frame: Frame) -> Result:
        if (seeds := frame.seeds) is None:
            return Result(self, np.zeros(frame.shape, np.uint16))
        picture = Picture.of(frame, self.encoder)
        gaps, nearest = scipy.ndimage.distance_transform_edt(
            seeds == 0, picture.spacing, True, True
        )
        inside = (gaps <= self.distance) & ((picture.grey > self.level) | (seeds > 0))
        if frame.valid is not None:
            inside &= frame.valid
        if self.method.compartment == "cytoplasm":
            inside &= seeds == 0
        return Result(self, seeds[tuple(nearest)] * inside)
