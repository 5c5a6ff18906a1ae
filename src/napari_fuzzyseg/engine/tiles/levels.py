"""Lazy results for a viewer: one for each level of a pyramid, computed only where it is seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, Sliceable
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.engine.tiles.tiling import Shape
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.methods.result import Result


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
    shapes = {len(shape): shape for shape in (level.spatial_shape, level.label_shape)}
    overlays: dict[str, Any] = {
        name: _Resampled(overlay, shapes[len(overlay.shape)])
        for name, overlay in image.overlays.items()
    }
    spacing = np.multiply(image.spacing, image.spatial_shape) / level.spatial_shape
    return Image.of(level, spacing=spacing.tolist(), **overlays)


@dataclass(frozen=True, eq=False)
class _Resampled:
    """An array seen at another shape, by nearest neighbours, a box at a time."""

    source: Sliceable
    shape: Shape

    @property
    def dtype(self) -> Any:
        return self.source.dtype

    def __getitem__(self, box: tuple[slice, ...]) -> Array:
        strided, picks = [], []
        for part, own, theirs in zip(box, self.shape, self.source.shape, strict=True):
            step = max(theirs // own, 1)
            rows = np.arange(part.start, part.stop) * theirs // (own * step)
            strided.append(slice(int(rows[0]) * step, int(rows[-1]) * step + 1, step))
            picks.append(rows - rows[0])
        return np.asarray(self.source[tuple(strided)])[np.ix_(*picks)]
