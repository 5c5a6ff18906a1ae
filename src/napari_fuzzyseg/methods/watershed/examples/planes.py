"""The planes whose texture is learned: the channel that was asked for, or else all of them."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import as_matrix
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.methods.parameters import AUTO
from napari_fuzzyseg.methods.watershed.objects.channel import candidate_channels

ALL_CHANNELS = "all channels"
MOST_TEXTURED = 3
_MOST_PLANES = 6
_SAMPLE_SIZE = 1 << 14


def fit_planes(frames: Sequence[Frame], asked: int | str) -> tuple[int | str, Encoder]:
    """Return what to call the planes, and their encoder.

    A few plain channels stay as they are. Colours, and many channels, give their principal
    components; the latter are standardised first.
    """
    first = frames[0]
    if asked != AUTO or first.n_channels == 1:
        (channel,) = candidate_channels(frames, asked)
        return channel.name, channel.encoder
    low, high = signal_range(frames)
    encoder = Encoder(n_channels=first.n_channels, rgb=first.rgb, low=low, high=high)
    if not first.rgb and first.n_channels <= MOST_TEXTURED:
        return ALL_CHANNELS, encoder
    covariance = np.cov(encoder.scale(spread_values(frames, _SAMPLE_SIZE, seed=0)), ddof=0)
    spreads = np.ones(3) if first.rgb else np.sqrt(covariance.diagonal())
    gains = np.divide(spreads.max(), spreads, out=np.zeros(len(spreads)), where=spreads > 1e-7)
    axes = np.linalg.eigh(covariance * np.outer(gains, gains)).eigenvectors.T[::-1]
    axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1) * gains
    return ALL_CHANNELS, encoder.replace(projection=as_matrix(axes[:_MOST_PLANES]))
