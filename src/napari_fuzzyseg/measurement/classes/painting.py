"""Objects' classes as an image."""

from typing import Any

import numpy as np
import pandas as pd

from napari_fuzzyseg.arrays import Array, is_lazy
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.measurement.classes.classification import CLASS
from napari_fuzzyseg.measurement.labelled_image import LabelledImage


def class_image(labelled: LabelledImage, objects: pd.DataFrame) -> Any:
    """Return each object's pixels with its class. Lazy labels give a lazy image."""
    image, labels = labelled.image, labelled.labels
    if is_lazy(labels):
        import dask.array as da  # slow to import

        labels = da.asarray(labels)
    axis = image.label_frame_axis
    if axis is None:
        return _painted(labels, objects)
    has_frames, whole = labels.shape == image.label_shape, [slice(None)] * len(image.spatial_shape)
    frames = [
        _painted(labels[image.label_key(n, whole)] if has_frames else labels, rows)
        for n, rows in ((n, objects[objects["frame"] == n]) for n in range(image.n_frames))
    ]
    return np.stack(frames, axis)


def _painted(labels: Any, objects: pd.DataFrame) -> Any:
    numbers, classes = (np.append(0, objects[name]) for name in ("label", CLASS))

    def paint(block: Array) -> Array:
        block = checks.labels(block, "label image")
        largest = max(int(block.max(initial=0)), numbers[-1])
        if largest > max(block.size, 1 << 16):  # too sparse for a look-up table
            at = np.searchsorted(numbers, block).clip(max=len(numbers) - 1)
            return np.where(numbers[at] == block, classes[at], 0).astype(np.uint8)
        table = np.zeros(largest + 1, np.uint8)
        table[numbers] = classes
        return table.take(block)

    return (
        labels.map_blocks(paint, meta=np.empty(0, np.uint8)) if is_lazy(labels) else paint(labels)
    )
