"""Seeds as methods take them: each with a number of its own."""

import numpy as np
import skimage

from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method


def with_numbered_seeds(image: Image, method: Method) -> Image:
    """Number the parts of seeds that are a plain mask in memory, in each frame from 1."""
    seeds = image.seeds
    if not method.needs_seeds or not isinstance(seeds, np.ndarray):
        return image
    inside = seeds != 0
    if np.count_nonzero(seeds == seeds.max(initial=0)) != np.count_nonzero(inside):
        return image
    axis = image.label_frame_axis
    if axis is None or seeds.shape == image.spatial_shape:
        parts = skimage.measure.label(inside)
    else:
        parts = np.stack([skimage.measure.label(f) for f in np.moveaxis(inside, axis, 0)], axis)
    return image.replace(seeds=parts) if parts.max() > 1 else image
