"""Tells the cells of a stain from the background, which may be uneven or absent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.filters import closing, dilate, erode, gaussian
from napari_fuzzyseg.methods.watershed.cells.rays import typical
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

Contrast = Annotated[float, Field(ge=1e-9, le=1e3)]

# In radii of a seed.
_SEAM = 0.12  # half the width of a dark line between cells that touch
_BLUR = 0.3
_COARSE = 0.55
_NEAR, _FAR = 1.5, 5.0
GROUND_REACH = 4 * _FAR

# As shares of the height of the dimmest cell nearby.
_BARE = 0.12
_FAINTEST = 0.2
_LOW, _MIDDLE = 0.15, 0.45

_EDGE = 0.46  # of the height just inside
_NOISE_MARGIN = 3.0  # standard deviations
_LEAST_BARE = 0.02  # of the image
_LEAST_MODE = 1.3  # low pixels for each middling one, where there is a background


@dataclass(frozen=True, eq=False)
class Lowland:
    """The dark places of a picture, at the points of a coarse grid."""

    grid: Grid
    coarse: Picture
    levels: Floats
    """Of the cells, by their seeds' labels."""
    dimmest: Floats
    """The level of the dimmest cell nearby, or NaN if there is no cell."""
    shares: Array
    """How far each point lies from the darkest place around to that level."""
    is_bare: Mask
    """Whether it is flat, darker than any cell nearby, and about the darkest thing around."""

    @classmethod
    def of(cls, picture: Picture, seeds: Seeds, levels: Floats, radius: float) -> Self:
        grid = Grid.spaced(picture, _COARSE * radius)
        coarse = grid.shrink(_COARSE * radius / 3)
        grey = coarse.grey if coarse.valid is None else np.where(coarse.valid, coarse.grey, np.nan)
        cells = np.full(coarse.shape, np.nan, np.float32)
        points = tuple(grid.nearest_points(*each) for each in enumerate(seeds.centres.T))
        np.fmin.at(cells, points, levels[1:])
        dimmest = erode(cells, coarse.radii(_FAR * radius))
        beside = coarse.radii(_COARSE * radius)
        low, high = erode(grey, beside), dilate(grey, beside)
        lowest = erode(high, coarse.radii(2 * _NEAR * radius))
        shares = (grey - lowest) / np.where(dimmest > lowest, dimmest - lowest, np.nan)
        is_bare = (dimmest - high > 2 * (high - low)) & (shares < _BARE)
        return cls(grid, coarse, levels, dimmest, shares, is_bare)


class Ground(Declared):
    """The background of a stain, in the encoder's levels."""

    floor: Annotated[float, Field(ge=-1e3, le=1e3)]
    """Its level where none is seen nearby."""
    height: Contrast
    """Of a typical cell above that."""
    margin: Contrast
    """How far it is at least below the dimmest cell, so that no texture is taken for it."""
    noise: Contrast
    """The standard deviation that the smoothing leaves."""
    is_sheet: bool
    """Whether the darkest places were cells too, and so tell nothing of the background."""

    @classmethod
    def fit(cls, lowlands: Sequence[Lowland], noise: float, texture: float) -> Self:
        """A background is a mode of the brightness, unlike the darker parts of a sheet's cells."""
        pictures = [each.coarse for each in lowlands]
        greys = np.concatenate(
            [p.grey.ravel() if p.valid is None else p.grey[p.valid] for p in pictures]
        )
        bare = np.concatenate([each.coarse.grey[each.is_bare] for each in lowlands])
        shares = np.concatenate([each.shares.ravel() for each in lowlands])
        n_low, n_middling = np.histogram(shares[~np.isnan(shares)], (-_LOW, _LOW, _MIDDLE))[0]
        is_seen = len(bare) > _LEAST_BARE * len(greys) and n_low > _LEAST_MODE * n_middling
        floor = typical(bare) if is_seen else typical(greys, 0.01)
        height = max(typical(np.concatenate([each.levels for each in lowlands])) - floor, 8 * noise)
        margin = max(0.3 * height, 8 * noise, 6 * texture)
        return cls(floor=floor, height=height, margin=margin, noise=noise, is_sheet=not is_seen)

    def cover(
        self, picture: Picture, seeds: Seeds, levels: Floats, radius: float, sigma: float
    ) -> tuple[Floats, Floats]:
        """Return the height above the background, and an image that is above 0 in the cells.

        They take all that stands out, but end at about half the height of a blurred edge.
        """
        closed = closing(picture.grey, picture.radii(max(_SEAM * radius, 1)))
        lowland = Lowland.of(picture.showing(closed), seeds, levels, radius)
        dimmest = np.nan_to_num(lowland.dimmest, nan=self.floor + self.height)
        floor = self._local_floor(lowland, dimmest, radius)
        least = np.maximum(_FAINTEST * (dimmest - floor), _NOISE_MARGIN * self.noise)
        height = closed - lowland.grid.enlarge(floor)
        cover = height - lowland.grid.enlarge(least)
        radii = picture.radii(max(2 * sigma, _BLUR * radius))
        trimmed = height - _EDGE * dilate(height, radii)
        np.minimum(cover, trimmed, out=cover, where=erode(cover, radii) < 0)
        return height, cover

    def _local_floor(self, lowland: Lowland, dimmest: Floats, radius: float) -> Floats:
        """Average the bare ground nearby, or failing that further off, or else take the model's."""
        coarse, bare = lowland.coarse, lowland.is_bare.astype(np.float32)
        weight = np.full(coarse.shape, 1e-5, np.float32)
        total = weight * np.minimum(self.floor, dimmest - self.margin)
        for reach, share in () if self.is_sheet else ((_NEAR, 1.0), (_FAR, 0.02)):
            total += share * gaussian(coarse.grey * bare, reach * radius, coarse.spacing)
            weight += share * gaussian(bare, reach * radius, coarse.spacing)
        return total / weight
