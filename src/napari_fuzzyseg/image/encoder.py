"""From pixel values to features: the intensity scaling, the colour space and its components."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from napari_fuzzyseg.arrays import Array, Floats, Matrix, as_matrix
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.color_spaces import HUE, LUMINANCE, RGB_SPACES, ColorSpaceName
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.image.sample import Sample
from napari_fuzzyseg.kernels.color import mix
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.values import scaled_planes

HEADROOM = 1.0  # how many ranges beyond the fitted one another image's values may lie unclipped
_GREY_TOLERANCE = 1e-3


class Encoder(Declared):
    """Turns pixels into float32 features of about 0..1, whatever the image's dtype and scale.

    `low` maps to 0 and `high` to 1; then comes the colour space; then `projection`, which holds
    principal axes or picks components.
    """

    n_channels: PositiveInt
    rgb: bool
    low: float
    high: float
    color_space: ColorSpaceName = "channels"
    projection: Matrix | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.high < self.low:
            raise ValueError("high is below low")
        if (self.rgb or self.color_space in RGB_SPACES) and self.n_channels != 3:
            raise ValueError("an RGB image has 3 channels")
        n_planes = len(_plane_names(self.color_space, self.n_channels))
        if self.projection is not None and {len(row) for row in self.projection} != {n_planes}:
            raise ValueError(f"each row of the projection needs {n_planes} numbers")
        return self

    @classmethod
    def fit(
        cls,
        frames: Sequence[Frame],
        sample: Sample,
        color_space: ColorSpaceName = "channels",
        components: Sequence[str] = (),
        *,
        auto: ColorSpaceName = "lab",
    ) -> Self:
        """Learn the scaling, and principal axes if asked. For colour, "auto" means `auto`.

        Grey stored as RGB is taken as grey in any colour space.
        """
        n_channels, rgb = frames[0].n_channels, frames[0].rgb
        low, high = signal_range(frames)
        plain = cls(n_channels=n_channels, rgb=rgb, low=low, high=high)
        if color_space == "auto":
            color_space = auto if rgb else "channels"
        if color_space in RGB_SPACES and not rgb:
            raise InputError(
                f"The colour space {color_space!r} needs an RGB image, and this one has "
                f"{n_channels} plain channel(s). Use 'auto', 'grey', 'pca' or 'balanced'."
            )
        if rgb and np.ptp(plain.scale(sample.values), axis=0).max() <= _GREY_TOLERANCE:
            return plain.replace(color_space="grey")
        if color_space in RGB_SPACES and color_space != "rgb":
            plain = plain.replace(low=min(low, 0.0))  # colour is a ratio to true black
        projection = _learn_projection(color_space, plain, sample)
        encoder = plain.replace(color_space=color_space, projection=projection)
        return encoder.only(components) if components else encoder

    def only(self, components: Sequence[str]) -> Self:
        """Return an encoder of some of this one's components, which must be all of its space's."""
        planes = [name.lower() for name in _plane_names(self.color_space, self.n_channels)]
        for name in components:
            if name.lower() not in planes:
                known = ", ".join(component_names(self.color_space, self.n_channels))
                raise InputError(
                    f"{name!r} is no component of {self.color_space!r}. Choose from {known}."
                )
        chosen = np.isin(planes, [name.lower() for name in components])
        projection = np.array(self.projection or np.eye(len(planes)))
        return self.replace(projection=as_matrix(projection[chosen]))

    @property
    def span(self) -> float:
        """What a feature difference of 1 is in the image's own units."""
        return self.high - self.low or 1.0

    @property
    def n_features(self) -> int:
        return len(self.projection or _plane_names(self.color_space, self.n_channels))

    def check(self, n_channels: int) -> None:
        """Refuse an image whose channels differ from those that were fitted."""
        if n_channels != self.n_channels:
            raise InputError(
                f"The model was fitted on {self.n_channels} channel(s), but this image has "
                f"{n_channels}. Check channel_axis, or fit on an image of this kind."
            )

    def scale(self, values: Array, headroom: float = 0.0) -> Floats:
        """Map values of shape (pixel, channel) to planes of shape (channel, pixel) in 0..1."""
        return scaled_planes(values, self.low, self.span, headroom)

    def in_units(self, levels: Sequence[float] | Array) -> Array:
        """Map scaled levels back to the image's own units, as float64."""
        return self.low + self.span * np.asarray(levels, float)

    def encode(self, values: Array, headroom: float = 0.0) -> Floats:
        """Return the features of values of shape (pixel, channel), as (feature, pixel)."""
        return self._convert(self.scale(values, headroom))

    def encode_range(self, frame: Frame, start: int, stop: int) -> Floats:
        """Return the features of a range of a frame's pixels. Invalid ones count as `low`."""
        rows, picked = frame.rows[start:stop], self._picked_channel()
        planes = self.scale(rows if picked is None else rows[:, picked, None], HEADROOM)
        if frame.valid is not None:
            np.copyto(planes, 0, where=~frame.valid.reshape(-1)[start:stop])
        return self._convert(planes) if picked is None else planes

    def encode_frame(self, frame: Frame) -> Floats:
        """Return a frame's features as (feature, *spatial). Invalid pixels count as `low`."""
        features = np.empty((self.n_features, frame.size), np.float32)

        def fill(start: int, stop: int) -> None:
            features[:, start:stop] = self.encode_range(frame, start, stop)

        map_chunks(fill, frame.size)
        return features.reshape(-1, *frame.shape)

    def brightness(self, values: Array) -> Floats:
        """Return how bright each of the values is, from 0 to 1."""
        return self.grey(self.scale(values))[0]

    def grey(self, planes: Floats) -> Floats:
        """Return scaled planes as one: their luminance if RGB, and otherwise their mean."""
        if len(planes) == 1:
            return planes
        weights = LUMINANCE if self.rgb else np.full(len(planes), 1 / len(planes))
        return mix(weights[None], planes)

    def _picked_channel(self) -> int | None:
        """Return the channel that is the only feature, if one is. The others need no scaling."""
        if self.color_space != "channels" or self.projection is None:
            return None
        row, *others = self.projection
        return row.index(1) if not others and [*filter(None, row)] == [1] else None

    def _convert(self, planes: Floats) -> Floats:
        if self.color_space == "grey":
            planes = self.grey(planes)
        elif self.color_space in RGB_SPACES:
            planes = RGB_SPACES[self.color_space].convert(planes)
        return planes if self.projection is None else mix(np.array(self.projection), planes)


def component_names(color_space: ColorSpaceName, n_channels: int) -> tuple[str, ...]:
    """Return the names by which the components of a colour space are chosen."""
    if color_space in RGB_SPACES:
        return RGB_SPACES[color_space].components
    if color_space == "grey":
        return ("grey",)
    prefix = "PC" if color_space == "pca" else "C"
    return tuple(f"{prefix}{number}" for number in range(1, n_channels + 1))


def _plane_names(color_space: ColorSpaceName, n_channels: int) -> list[str]:
    names = component_names(color_space, n_channels)
    return [name for name in names for _ in range(2 if name == HUE else 1)]


def _learn_projection(color_space: ColorSpaceName, plain: Encoder, sample: Sample) -> Matrix | None:
    if color_space not in ("pca", "balanced"):
        return None
    planes = plain.scale(sample.values)
    covariance = np.atleast_2d(np.cov(planes, aweights=sample.weights, ddof=0))
    if color_space == "pca":
        axes = np.linalg.eigh(covariance).eigenvectors.T[::-1]
        brighter = np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        return as_matrix(axes * brighter)
    spread = np.sqrt(covariance.diagonal())
    gains = np.divide(spread.max(), spread, out=np.zeros_like(spread), where=spread > 1e-7)
    return as_matrix(np.diag(gains))
