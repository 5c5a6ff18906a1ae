"""Whole cells: one grows from each seed, and keeps its number."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.kernels.growth import attached_to_seeds
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Method, Model, Spacing
from napari_fuzzyseg.methods.parameters import AUTO, advanced, basic
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.methods.watershed.cells.ground import GROUND_REACH
from napari_fuzzyseg.methods.watershed.cells.growth import grow, grow_by_distance, on_pixels
from napari_fuzzyseg.methods.watershed.cells.outlines import as_painted
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds, typical_radius
from napari_fuzzyseg.methods.watershed.cells.stain import Stain
from napari_fuzzyseg.methods.watershed.cells.survey import Survey
from napari_fuzzyseg.methods.watershed.cells.taught import Taught
from napari_fuzzyseg.methods.watershed.cells.training import learn_cells
from napari_fuzzyseg.methods.watershed.cells.views import cell_channels, joined, showing_cells
from napari_fuzzyseg.methods.watershed.examples.planes import ALL_CHANNELS, fit_planes
from napari_fuzzyseg.methods.watershed.objects.channel import channel_choices

_LONGEST = 10_000.0
Length = Annotated[float, Field(ge=1, le=_LONGEST)]

_LEAST_REACH = 8.0  # radii
_EXTENTS = 4.0  # how many times further than is usual a cell may reach
_LEAKED = 1.5  # and one that nothing stops
_LEAST_TAUGHT_REACH = 5.0  # radii
_LENGTHS = 0.6  # of the longest example, that a cell may reach
_UNKNOWN_RADIUS = 5.0  # pixels

_NO_SEEDS = "There is no seed within the image and its mask, so there are no cells to learn from."
_NO_STAIN = (
    "No stain shows where the cells end, so they are grown by a distance. If you can see them, "
    "outline a few as examples."
)
_ONLY_NUCLEI = (
    "This channel shows only the nuclei, so the cells are grown by a distance. Choose another "
    "channel, or set 'stain'."
)


class CellsFromNuclei(Method):
    """Grow one cell from each seed, along a cytoplasm or a membrane stain, or else by a distance.

    References
    ----------
    .. [1] Jones, Carpenter and Golland (2005). Voronoi-based segmentation of cells on image
       manifolds.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth, nuclei = scenes.stained_cells("membrane")
    >>> result = fs.segment(image, fs.CellsFromNuclei(), seeds=nuclei, channel_axis=0)
    >>> result.model.channel, result.model.stain
    (1, 'membrane')
    """

    name = "cells-from-nuclei"
    title = "Cells from nuclei"
    good_for = "Whole cells, or their cytoplasm, around nuclei that are already found."
    fuzzy = False
    needs_seeds = True
    takes_examples = True
    finds_objects = True
    after_fit = ("compartment",)
    working_bytes = 70

    channel: parameters.Channel = AUTO
    stain: Annotated[
        Literal["auto", "cytoplasm", "membrane", "none"],
        basic(
            "Stain",
            "Whether the channel fills the cells or outlines them. None grows them by a distance.",
        ),
    ] = "auto"
    compartment: Annotated[
        Literal["cell", "cytoplasm"],
        basic("Compartment", "The whole cell, or the cytoplasm: the cell less its seed."),
    ] = "cell"
    distance: Annotated[
        Length | Literal["auto"],
        advanced(
            "Distance",
            "How many pixels a cell may reach beyond its seed. With no stain, auto is the seeds' "
            "radius.",
        ),
    ] = "auto"

    @classmethod
    def choices_for(cls, image: Image) -> dict[str, Sequence[int | str]]:
        return {"channel": channel_choices(image)}

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        if self.distance == "auto":
            return self
        return self.replace(distance=_length(self.distance * min(spacing) / min(new_spacing)))

    def fit(self, frames: Sequence[Frame]) -> "CellsFromNucleiModel":
        channels = cell_channels(frames, self.channel)
        first = channels[0].name, channels[0].encoder
        if not (seeded := [frame for frame in frames if frame.seeds is not None]):
            is_blank = first[1].low == first[1].high  # which has a note of its own
            return self._model(*first, _UNKNOWN_RADIUS, notes=() if is_blank else (_NO_SEEDS,))
        seeds = list(map(Seeds.of, seeded))
        radius = typical_radius(seeded, seeds)
        if self.stain == "none":
            return self._model(*first, radius)
        survey = Survey.of(seeded, seeds, radius)
        is_asked = self.channel != AUTO and frames[0].n_channels > 1
        seen = list(map(survey.look_at, channels))
        views = showing_cells(seen, is_asked=is_asked)
        if any(frame.examples is not None for frame in frames):
            shown = [view.channel for view in views]
            name, encoder = joined(shown) if shown else fit_planes(frames, self.channel)
            taught, length = learn_cells(frames, encoder, radius)
            reach = max(_LEAST_TAUGHT_REACH * radius, _LENGTHS * length)
            return self._model(name, encoder, radius, taught, reach)
        if not views and self.stain == AUTO:
            return self._model(*first, radius, notes=(_ONLY_NUCLEI,) * is_asked)
        view = views[0] if views else min(seen, key=lambda each: each.nuclearity)
        extent = view.profile.extent * radius
        reach = max(_LEAST_REACH * radius, _EXTENTS * extent)
        stain, channel = survey.measure(view, self.stain), view.channel
        if self.stain == AUTO and survey.is_label_free(stain, view):
            return self._model(*first, radius, notes=(_NO_STAIN,))
        return self._model(channel.name, channel.encoder, radius, stain, reach, _LEAKED * extent)

    def _model(
        self,
        channel: int | str,
        encoder: Encoder,
        radius: float,
        look: Stain | Taught | None = None,
        reach: float | None = None,
        usual: float | None = None,
        notes: tuple[str, ...] = (),
    ) -> "CellsFromNucleiModel":
        if self.distance != "auto":
            reach, usual = self.distance, None
        return CellsFromNucleiModel(
            method=self,
            encoder=encoder,
            classes=(1, 2),
            channel=channel,
            look=look,
            radius=_length(radius),
            distance=_length(reach or radius),
            usual=usual and _length(usual),
            notes=notes,
        )


class CellsFromNucleiModel(Model):
    """How the cells show, and how far they reach. Lengths are in pixels along the finest axis."""

    method: CellsFromNuclei
    channel: int | str
    look: Annotated[Stain | Taught, Field(discriminator="kind")] | None
    """None grows by the distance."""
    radius: Length
    """Of a typical seed."""
    distance: Length
    """How far beyond its seed a cell may reach."""
    usual: Length | None
    """And how far if it finds no membrane."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.classes != (1, 2):
            raise ValueError("objects need the classes (1, 2)")
        if isinstance(self.look, Taught):
            self.look.check_planes(self.encoder.n_features)
        elif self.encoder.n_features != 1:
            raise ValueError("a stain needs an encoder with one feature")
        return self

    @property
    def stain(self) -> str:
        """What the cells grow along: "cytoplasm", "membrane", "examples" or "none"."""
        return "none" if self.look is None else self.look.kind

    @property
    def from_examples(self) -> bool:
        return isinstance(self.look, Taught)

    @property
    def chosen(self) -> dict[str, Any]:
        """What each "auto" came to, unless that is no value of the parameter or is unused."""
        unused = {"channel"} if self.look is None or self.channel == ALL_CHANNELS else set()
        unused |= {"stain"} if self.from_examples else set()
        return {name: value for name, value in super().chosen.items() if name not in unused}

    @property
    def working_bytes(self) -> int:
        taught = self.look.appearance.feature_bytes if isinstance(self.look, Taught) else 0
        return self.method.working_bytes + 2 * taught

    @property
    def finding(self) -> str:
        if self.look is None:
            return f"Grown by a distance of {self.distance:g} pixels, not along a stain."
        where = f", in {'channel ' * (self.channel != ALL_CHANNELS)}{self.channel}"
        how = (
            "Learned from the examples"
            if self.from_examples
            else f"Grown along a {self.stain} stain"
        )
        return f"{how}{where * (self.encoder.n_channels > 1)}."

    def halo(self, spacing: Spacing) -> tuple[int, ...]:
        reach = 2 * self.distance + (0 if self.look is None else GROUND_REACH * self.radius)
        return tuple(n + 2 for n in window_radii(spacing, math.ceil(reach)))

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        ratio = min(spacing) / min(new_spacing)
        model = super().rescaled(spacing, new_spacing)
        return model.replace(
            look=self.look and self.look.scaled(ratio),
            radius=_length(self.radius * ratio),
            distance=_length(self.distance * ratio),
            usual=self.usual and _length(self.usual * ratio),
        )

    def apply(self, frame: Frame) -> Result:
        if frame.seeds is None:
            return Result(self, np.zeros(frame.shape, np.uint16))
        seeds = Seeds.of(frame)
        labels = self._grown(frame, seeds)
        progress.report(0.9)
        labels = as_painted(labels, frame, seeds)
        if frame.valid is not None:
            labels *= frame.valid
        labels = attached_to_seeds(labels, seeds.labels)
        if self.method.compartment == "cytoplasm":
            labels[seeds.inside] = 0
        return Result(self, seeds.numbers.take(labels))

    def _grown(self, frame: Frame, seeds: Seeds) -> Array:
        if self.look is None:
            return grow_by_distance(frame, seeds, self.distance)
        terrain = self.look.terrain(frame, self.encoder, seeds, self.radius)
        progress.report(0.4)
        cells = grow(terrain, frame.background, self.radius, self.distance, self.usual)
        progress.report(0.8)
        return on_pixels(cells, terrain, self.radius)


def _length(pixels: float) -> float:
    return round(min(max(pixels, 1), _LONGEST), 2)
