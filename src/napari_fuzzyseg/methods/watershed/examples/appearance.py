"""What examples teach: the size and shape of an object, and a classifier of its zones."""

from enum import IntEnum
from typing import Annotated, Self

from pydantic import Field, model_validator

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.methods.perceptron import Perceptron
from napari_fuzzyseg.methods.watershed.examples.lighting import Lighting
from napari_fuzzyseg.methods.watershed.objects.appearance import (
    MAX_RADIUS,
    MIN_RADIUS,
    Radius,
)
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_POINTS_PER_RADIUS = {2: 8.0, 3: 5.0}  # at least, by the number of dimensions
_RIM = 0.15  # radii, on each side of an outline
_WIDEST_SCALE = 8.0  # radii


class Zone(IntEnum):
    """Where a pixel lies. The rims are the narrow bands on each side of an object's outline."""

    BACKGROUND = 0
    OUTER_RIM = 1
    INNER_RIM = 2
    INTERIOR = 3


class Form(Declared):
    """The size and shape of a typical example. They mean the same in a plane and in a volume."""

    radius: Radius
    """Of the largest ball inside."""
    elongation: Annotated[float, Field(ge=1e-3, le=1e9)]
    """Its volume, in such balls."""
    concavity: Annotated[float, Field(ge=0, le=1)]

    def volume(self, picture: Picture) -> float:
        """Return how many of a picture's pixels it covers."""
        return self.elongation * picture.ball_volume(self.radius)

    def rim(self, picture: Picture) -> float:
        """Return the width of each rim."""
        return max(_RIM * self.radius, min(picture.spacing))

    def sampling(self, n_dimensions: int) -> float:
        """Return how far apart the points may be at which the objects are sought."""
        return self.radius / _POINTS_PER_RADIUS[max(n_dimensions, 2)]


class LearnedAppearance(Declared):
    """Lengths are in pixels along the finest axis."""

    form: Form
    texture: Texture
    classifier: Perceptron
    """From the texture features to each `Zone`."""
    lighting: Lighting | None = None
    dark: bool
    """Whether the examples are darker than their background, which only the summary tells."""
    leniency: Annotated[float, Field(ge=0, le=100)] = 0
    """Log odds that every object gains, if the examples themselves would hardly pass."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.classifier.output) != len(Zone):
            raise ValueError(f"the classifier needs {len(Zone)} outputs")
        if self.texture.scales[-1] > _WIDEST_SCALE * self.form.radius:
            raise ValueError(f"no scale may exceed {_WIDEST_SCALE:g} radii")
        return self

    def check_planes(self, n_planes: int) -> None:
        """Refuse an encoder whose planes give other features than the classifier takes."""
        if sum(self.texture.feature_counts(n_planes)) != len(self.classifier.centres):
            raise ValueError("the classifier does not take the features of the encoder's planes")

    @property
    def radius(self) -> float:
        return self.form.radius

    @property
    def feature_bytes(self) -> int:
        """About how much memory a pixel's share of the scale space and the zones takes."""
        step = max(int(self.form.sampling(2)), 1)
        return (3 * len(self.classifier.centres) + 4 * len(Zone)) // step**2

    def scaled(self, factor: float) -> Self:
        """Return it for objects that are this many times as wide, as far as a radius may go."""
        radius = min(max(self.radius * factor, MIN_RADIUS), MAX_RADIUS)
        scales = tuple(scale * radius / self.radius for scale in self.texture.scales)
        return self.replace(
            form=self.form.replace(radius=radius), texture=self.texture.replace(scales=scales)
        )
