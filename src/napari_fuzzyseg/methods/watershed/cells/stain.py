"""Turns a cytoplasm or a membrane stain into terrain."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import closing, opening, squared_gradient
from napari_fuzzyseg.methods.watershed.cells.ground import Contrast, Ground
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.cells.terrain import Terrain
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

StainKind = Literal["cytoplasm", "membrane"]

# In radii of a seed.
_SAMPLING = 0.27
_RING, _THIN_RING = 0.5, 0.1
_MOAT = 0.3  # half the width of a dark line around a seed that is smaller than its nucleus

_SKIRT_MOAT = 0.6  # the same, as a share of the skirt
_ROOT_SAMPLING = 0.76  # times the root of the radius, so that large cells get finer outlines
_TOP_HAT = 4.0  # sigmas; half the width of the widest line
_BRIGHTEST = 3.0  # typical heights, beyond which a wall need be no clearer
_SEAMS = 0.6  # the weight of a dark line's depth beside a slope
_TREND = 3.0  # sigmas; a slope that lasts so long is no wall
_APART, _PRECISION = 2.0**8, 2.0**20  # a group and a value then add up exactly, to one sort key
_RING_QUANTILES = {"cytoplasm": 0.7, "membrane": 0.3}


class Stain(Declared):
    """How a channel shows cells. Levels are the encoder's, and negated if cells are `dark`."""

    kind: StainKind
    dark: bool
    sigma: Annotated[float, Field(ge=0.1, le=1e4)]
    """Of the smoothing, in pixels along the finest axis."""
    skirt: Annotated[float, Field(ge=0, le=1e5)] = 0
    """How far beyond its seed a nucleus shows, in those pixels."""
    is_thin: bool = False
    """Whether the cytoplasm is too thin to fill the ring around a seed."""
    wall: Contrast = 1
    """The response of the filter to the faintest sure wall."""
    ground: Ground | None = None
    """None if the cells are no brighter inside than the background."""

    def scaled(self, factor: float) -> Self:
        """Return it for cells that are this many times as wide."""
        return self.replace(
            sigma=min(max(self.sigma * factor, 0.5), 1e4), skirt=min(self.skirt * factor, 1e5)
        )

    def terrain(self, frame: Frame, encoder: Encoder, seeds: Seeds, radius: float) -> Terrain:
        grid, smooth = self.smoothed(Picture.of(frame, encoder), radius)
        seeds = seeds.on_grid(grid)
        picture, levels = self.without_nuclei(smooth, seeds, radius)
        walls, cover = self.response(picture) / np.float32(self.wall), None
        if self.ground is not None:
            height, cover = self.ground.cover(picture, seeds, levels, radius, self.sigma)
            if self.kind == "cytoplasm":  # texture and shot noise grow with the brightness
                walls /= 0.5 + 0.5 * (height / np.float32(self.ground.height)).clip(0, _BRIGHTEST)
        if self.skirt:  # what is left of a nucleus's edge must not shut its seed in
            is_near = seeds.within(picture, self.skirt + _TREND * self.sigma)
            np.divide(walls, 1 + walls, out=walls, where=is_near)
        is_walled = self.kind == "membrane"
        return Terrain(grid, seeds, picture.showing(walls), 2 * self.sigma, cover, is_walled)

    def smoothed(self, picture: Picture, radius: float) -> tuple[Grid, Picture]:
        """Return a grid that suits the seeds, and the smoothed picture at its points."""
        bright = picture.showing(-picture.grey) if self.dark else picture
        grid = Grid.spaced(bright, min(_SAMPLING * radius, _ROOT_SAMPLING * radius**0.5))
        if grid.is_coarse:
            return grid, grid.shrink(self.sigma)
        return grid, picture.showing(bright.blurred(self.sigma))

    def without_nuclei(
        self, picture: Picture, seeds: Seeds, radius: float
    ) -> tuple[Picture, Floats]:
        """Paint each nucleus with the level of the ring around it. Return those levels too."""
        ring_width = (
            max(_THIN_RING * radius, min(picture.spacing)) if self.is_thin else _RING * radius
        )
        widened = seeds.widened(picture, self.skirt + ring_width)
        core = seeds.widened(picture, self.skirt) if self.skirt else seeds.labels
        ring = (widened > 0) & (core == 0)
        if picture.valid is not None:
            ring &= picture.valid
        share = _RING_QUANTILES[self.kind]
        levels = _quantile_by(widened[ring], picture.grey[ring], share, len(seeds.numbers))
        own = levels.take(core)
        grey = np.where(seeds.inside & ~np.isnan(own), own, np.fmin(own, picture.grey))
        if self.kind == "cytoplasm":
            closed = closing(grey, picture.radii(max(_MOAT * radius, _SKIRT_MOAT * self.skirt)))
            np.copyto(grey, closed, where=seeds.within(picture, max(self.skirt, _MOAT * radius)))
        return picture.showing(grey), levels

    def response(self, picture: Picture) -> Floats:
        """Return how strongly bright lines show for a membrane, or else steps and dark lines."""
        radii = picture.radii(_TOP_HAT * self.sigma)
        if self.kind == "membrane":
            return picture.grey - opening(picture.grey, radii)
        seams = (closing(picture.grey, radii) - picture.grey) * np.float32(_SEAMS)
        own = squared_gradient(picture.grey, picture.spacing)
        detail = picture.grey - picture.blurred(_TREND * self.sigma)
        slopes = np.minimum(own, squared_gradient(detail, picture.spacing))  # without side lobes
        return np.sqrt(slopes * np.float32(self.sigma / min(picture.spacing)) ** 2 + seams**2)


def _quantile_by(groups: Array, values: Floats, share: float, count: int) -> Floats:
    """Return a quantile of each group's values, or NaN for a group without any."""
    ordered = np.sort(groups * _APART + np.rint(values * _PRECISION) / _PRECISION)
    sizes = np.bincount(groups, minlength=count)
    ranks = (sizes.cumsum() - sizes + share * sizes).astype(int)
    levels = np.full(count, np.nan, np.float32)
    levels[sizes > 0] = ordered[ranks[sizes > 0]] - _APART * np.flatnonzero(sizes)
    return levels
