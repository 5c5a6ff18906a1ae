"""The colour and texture of a frame's pixels, which do not depend on the strokes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample, spread_positions, spread_values
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.kernels.threads import map_chunks

SAMPLE_SIZE = 4096  # pixels that stand for the whole image

MOST_TEXTURED = 4  # planes; more channels than this become principal components
_BORDER = 8  # times the usual gradient
_FLAT = 1e-4
_MOST_PLANES = 32
_MOST_HELD = 1 << 27  # numbers; more are computed again whenever they are needed


def fit_encoder(frames: Sequence[Frame]) -> Encoder:
    """Return Lab for colour, a few channels as they are, and else their principal components."""
    sample = Sample.of(spread_values(frames, SAMPLE_SIZE, seed=0))
    if frames[0].n_channels <= MOST_TEXTURED:
        return Encoder.fit(frames, sample, "auto" if frames[0].rgb else "balanced")
    encoder = Encoder.fit(frames, sample, "pca")
    return encoder.replace(projection=(encoder.projection or ())[:_MOST_PLANES])


def value_rows(encoder: Encoder, texture: Texture) -> Array:
    """Return which features are the planes' own values."""
    counts = np.array(texture.feature_counts(encoder.n_features))
    return counts.cumsum() - counts


def without_borders(sample: Floats, texture: Texture) -> Floats:
    """Leave the pixels on strong edges out of a sample of features.

    Strokes keep away from borders, which would thus be learned as a class that nobody painted.
    """
    gradient = sample[len(texture.scales)]
    return sample[:, gradient <= _BORDER * np.median(gradient) + _FLAT]


def in_pixels(spacing: Sequence[float]) -> tuple[float, ...]:
    """Return the spacing as multiples of its finest step."""
    return tuple(step / min(spacing) for step in spacing)


class Features:
    """A frame's features. Each method gives them as (feature, pixel).

    `of_range` takes the ranges into which `map_chunks` cuts the frame for `chunk`.
    """

    def __init__(self, frame: Frame, encoder: Encoder, texture: Texture) -> None:
        planes = list(encoder.encode_frame(frame))
        space = texture.scale_space(planes, in_pixels(frame.spacing), frame.valid)
        self.chunk, self._size, self._texture = space.chunk, frame.size, texture
        self._spread = spread_positions([frame], SAMPLE_SIZE, seed=0)[0]
        if space.n_features * frame.size > _MOST_HELD:
            self.of_range = space.features_of_range
        else:
            held = map_chunks(space.features_of_range, frame.size, self.chunk)
            self.of_range = lambda start, stop: held[start // self.chunk]

    def at(self, positions: Array) -> Floats:
        """Return the features at ascending flat positions."""

        def within(start: int, stop: int) -> list[Floats]:
            own = positions[slice(*positions.searchsorted((start, stop)))]
            return [self.of_range(start, stop)[:, own - start]] if len(own) else []

        return np.hstack(
            [part for parts in map_chunks(within, self._size, self.chunk) for part in parts]
        )

    @cached_property
    def sample(self) -> Floats:
        """The features of pixels from all over the frame."""
        return without_borders(self.at(self._spread), self._texture)
