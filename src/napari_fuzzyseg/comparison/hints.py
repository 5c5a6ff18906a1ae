"""What can be said about a result without truth. None of it is accuracy."""

import math

import numpy as np
from scipy.spatial.distance import pdist, squareform

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.consensus import Vote
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import within
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.scores import mean_dice, object_f1
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.image.sample import Sample, spread_positions

NOISE_SHARE = 0.1  # the pork paper's middle level
_SILHOUETTE_PIXELS = 1500  # every pair of them is measured


class Silhouette:
    """Scores any result by the same pixels in the same space: Lab, or the plain channels."""

    def __init__(self, loaded: LoadedImage) -> None:
        self._loaded = loaded
        self._positions = spread_positions(loaded.frames, _SILHOUETTE_PIXELS, seed=0)
        values = self._sampled([frame.rows for frame in loaded.frames])
        sample = Sample.of(values)
        features = Encoder.fit(loaded.filled_frames, sample, "auto").encode(values)
        self._distances = squareform(pdist(features.T).astype(np.float32))

    def __call__(self, found: Partition) -> float:
        """Return the mean silhouette width, from -1 to 1; NaN for a single class."""
        classes = self._sampled([frame.ravel() for frame in self._loaded.by_frame(found.classes)])
        _, own, sizes = np.unique(classes, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            return math.nan
        pixels = np.arange(len(own))
        totals = np.stack([self._distances[own == k].sum(axis=0) for k in range(len(sizes))], 1)
        near = totals[pixels, own] / np.maximum(sizes[own] - 1, 1)
        totals[pixels, own] = np.inf
        far = (totals / sizes).min(axis=1)
        widths = (far - near) / np.maximum(np.maximum(near, far), 1e-30)
        return float(np.mean(widths * (sizes[own] > 1)))

    def _sampled(self, frames: list[Array]) -> Array:
        return np.concatenate([rows[at] for rows, at in zip(frames, self._positions, strict=True)])


def class_dice(found: Partition, reference: Partition, loaded: LoadedImage) -> float:
    """Return the mean Dice of the matched classes."""
    return mean_dice(within(found.classes, loaded.valid), within(reference.classes, loaded.valid))


def agreement(found: Partition, vote: Vote, loaded: LoadedImage) -> float:
    """Return how alike a result and the consensus are."""
    if vote.of_objects and found.objects is not None:
        return object_f1(found.objects, vote.consensus, loaded)
    return class_dice(found, Partition(vote.consensus), loaded)


def with_noise(loaded: LoadedImage) -> Image:
    """Return the image with a share of its values turned to its darkest and its brightest."""
    image = loaded.image
    data = np.array(image.data)
    chance = np.random.default_rng(0).random(data.shape, np.float32)
    low, high = signal_range(loaded.filled_frames)
    data[chance < NOISE_SHARE] = high
    data[chance < NOISE_SHARE / 2] = low
    if image.rgb and image.channel_axis is not None:
        data = data.take(range(3), image.channel_axis)  # the mask stands in for alpha
    return image.replace(data=data, mask=loaded.valid)
