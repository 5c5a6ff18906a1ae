"""What the objects of an image look like: all that a fit learns besides their boundaries."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters

MAX_RADIUS = 10_000
MIN_RADIUS = 0.5
MAX_NOISE = 10
WIDEST_SPREAD = 16  # the factor by which the smallest and the largest may differ from the typical

Radius = Annotated[float, Field(ge=MIN_RADIUS, le=MAX_RADIUS)]
Contrast = Annotated[float, Field(ge=1e-9, le=100)]

_SPECK_RADIUS = 1.0  # pixels; objects too small to see at a coarse level still show as specks
_SAMPLING = 2.6  # the radius, in pixels, over the square of the distance between points
_BINARY_THRESHOLD = -1.35  # the evidence from which a boundary in a binary image is real
_SMALL_SHARE = 2.0  # filters that suit objects of one size still show those this much smaller


class Appearance(Declared):
    """Radii are those of the largest ball inside an object. Contrasts are shares of the range."""

    dark: bool
    binary: bool
    radius: Radius
    """Of a typical object."""
    smallest: Radius
    largest: Radius
    contrast: Contrast
    """Of a typical object with its background."""
    faintest: Contrast
    """The least that the typical contrast may fade to, where no object nearby has more."""
    noise: Annotated[float, Field(ge=0, le=MAX_NOISE)]
    """The standard deviation of a pixel."""
    impulses: bool = False
    """Whether the image is strewn with hot or dead pixels."""
    hollow: bool = False
    """Whether the objects are rings or shells, whose inside is like the background."""
    tiled: bool = False
    """Whether the objects form a sheet, with thin borders and no background between them."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        radii = self.radius / WIDEST_SPREAD, self.smallest, self.radius, self.largest
        if sorted(radii) != list(radii) or self.largest > WIDEST_SPREAD * self.radius:
            raise ValueError(
                f"smallest, radius and largest must ascend, by at most {WIDEST_SPREAD} times each"
            )
        if self.faintest > self.contrast:
            raise ValueError("faintest is above contrast")
        return self

    @property
    def detail(self) -> float:
        """The radius that smoothing and sampling are set for, so that they spare the smallest."""
        return min(self.radius, _SMALL_SHARE * self.smallest)

    @property
    def sampling(self) -> float:
        """How far apart the points may be at which the objects are sought."""
        return 1.0 if self.binary else math.sqrt(self.detail / _SAMPLING)

    @property
    def prior_clusters(self) -> Clusters:
        """The clusters of boundaries to start from. A binary image has no texture to allow for."""
        return Clusters.around(_BINARY_THRESHOLD) if self.binary else Clusters.prior(self.radius)

    def scaled(self, factor: float) -> Self:
        """Return it for objects that are this many times as wide."""
        radii = self.radius, self.smallest, self.largest
        return self.resized(*(max(factor * radius, _SPECK_RADIUS) for radius in radii))

    def resized(self, radius: float, smallest: float, largest: float) -> Self:
        """Return it with other radii, brought within their limits."""
        radius = min(max(radius, MIN_RADIUS), MAX_RADIUS)
        return self.replace(
            radius=radius,
            smallest=min(max(smallest, radius / WIDEST_SPREAD, MIN_RADIUS), radius),
            largest=max(min(largest, radius * WIDEST_SPREAD, MAX_RADIUS), radius),
        )
