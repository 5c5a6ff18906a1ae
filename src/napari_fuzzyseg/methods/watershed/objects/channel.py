"""Reduces any image to the one channel in which its objects stand out."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import as_matrix
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample, spread_values

_SAMPLE_SIZE = 1 << 15


def fit_channel(frames: Sequence[Frame]) -> tuple[Encoder, bool]:
    """Return an encoder with one feature, and whether that takes two values only.

    Channels are mixed along the direction in which pixels stray from the median colour. Unlike a
    principal axis, that shows both the red and the green objects on a black ground.
    """
    values = spread_values(frames, _SAMPLE_SIZE, seed=0)
    encoder = Encoder.fit(frames, Sample.of(values))
    features = encoder.encode(values).astype(float)
    if encoder.n_features == 1:
        return encoder, bool((np.abs(np.abs(features - 0.5) - 0.5) < 1e-6).all())
    offsets = features - np.median(features, axis=1, keepdims=True)
    direction = (offsets * (offsets**2).sum(axis=0)).sum(axis=1)
    if not direction.any():
        return encoder.replace(color_space="grey"), False
    weights = direction / np.copysign(np.abs(direction).sum(), direction.sum())
    return encoder.replace(projection=as_matrix(weights[None])), False
