"""Each class's pixel count and mean, quickly enough to follow a live preview."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.clustering import weighted_sums
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.values import scaled_planes
from napari_fuzzyseg.methods.base import Model

_CHUNK = 1 << 16


def class_means(
    model: Model, frames: Sequence[Frame], labels: Iterable[Array]
) -> tuple[Array, Array]:
    """Return the counts, and the means as (class, channel), over the frames and their labels."""
    parts = [
        part
        for frame, own in zip(frames, labels, strict=True)
        for part in map_chunks(partial(_sums, model, frame, own.reshape(-1)), frame.size, _CHUNK)
    ]
    totals = np.sum(parts, axis=0)
    sums, counts = totals[:, :-1] * model.encoder.span, totals[:, -1]
    return counts, sums / np.where(counts > 0, counts, np.nan)[:, None]


def _sums(model: Model, frame: Frame, labels: Array, start: int, stop: int) -> Array:
    numbers = labels[start:stop]
    if not numbers.any():  # as most of a volume is, around a box
        return np.zeros((model.n_classes, frame.n_channels + 1))
    planes = scaled_planes(frame.rows[start:stop], 0, model.encoder.span, np.inf)
    if frame.valid is not None:
        np.copyto(planes, 0, where=numbers == 0)
    members = np.array([numbers == number for number in model.classes], np.float32)
    return weighted_sums(members, planes)
