"""Lazy results for a viewer: one for each level of a pyramid, computed only where it is seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Sliceable
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.resampling import Resampled
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.methods.result import Result

_ROUND_DOWN = 1e-6 - 0.5  # a coarse pixel stands for the first of those that it covers


def segment_levels(
    image: Image, model: Model, levels: Sequence[Sliceable] | None = None
) -> list[Result]:
    """Return a result of dask arrays for each of the levels, of which `image` is one.

    Each level is segmented from its own pixels, so an overview does not cost the whole image.
    Objects and basins are named after their position, because counting them would.
    """
    results = []
    for data in [image.data] if levels is None else levels:
        level = _at_level(image, data)
        rescaled = (
            model
            if level.label_shape == image.label_shape
            else model.rescaled(image.spacing, level.spacing)
        )
        results.append(TiledSegmentation(level, rescaled, joined=False).result())
    return results


def _at_level(image: Image, data: Sliceable) -> Image:
    if data.shape == image.data.shape:
        return image.replace(data=data)
    level = image.without_pixels().replace(data=data)

    def stretched(overlay: Sliceable) -> Resampled:
        shape = level.label_shape if "T" in image.overlay_axes(overlay) else level.spatial_shape
        matrix = np.diag([*np.divide(overlay.shape, shape), 1])
        matrix[:-1, -1] = _ROUND_DOWN
        return Resampled(overlay, matrix, shape)

    overlays: dict[str, Any] = {name: stretched(each) for name, each in image.overlays.items()}
    spacing = np.multiply(image.spacing, image.spatial_shape) / level.spatial_shape
    return Image.of(level, spacing=spacing.tolist(), **overlays)
