"""What the spots of an image look like, and how far one has to stand out."""

from typing import Annotated, Self

from pydantic import Field

from napari_fuzzyseg.declared import Declared

FINEST_SIGMA, WIDEST_SIGMA = 0.8, 100.0
RADIUS_IN_SIGMAS = 1.5  # where a spot's outline lies


class Spots(Declared):
    """Gaussian spots. Heights are those of the band-passed image, as shares of the range."""

    dark: bool
    sigma: Annotated[float, Field(ge=FINEST_SIGMA, le=WIDEST_SIGMA)]
    """In pixels along every axis: planes lie further apart, but the optics blur more there too."""
    grain: Annotated[float, Field(gt=0, le=1e6)]
    """The band's standard deviation between spots, over the roughness of single pixels."""
    least_deviation: Annotated[float, Field(gt=0, le=100)]
    """What that standard deviation is taken for, where the image has less noise."""
    threshold: Annotated[float, Field(gt=0, le=100)]
    """The height from which a peak counts, in standard deviations."""

    @property
    def radius(self) -> float:
        return RADIUS_IN_SIGMAS * self.sigma

    def scaled(self, factor: float) -> Self:
        """Return it for spots that are this many times as wide."""
        return self.replace(sigma=min(max(factor * self.sigma, FINEST_SIGMA), WIDEST_SIGMA))
