"""A drawn image that needs the same kernels as the user's."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import skimage

from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.image import Image

_LARGE = 1 << 19  # pixels, from about which methods sample and shrink
_SHAPES = {2: ((320, 320), (1280, 1280)), 3: ((12, 128, 128), (24, 256, 256))}


@dataclass(frozen=True)
class StandIn:
    """All that decides an image's kernels, but for what it shows. It has one frame."""

    dtype: str
    axes: str = "YX"
    n_channels: int = 1
    is_large: bool = True

    @classmethod
    def like(cls, image: Image) -> Self:
        is_large = math.prod(image.spatial_shape) > _LARGE
        return cls(image.data.dtype.str, image.axes.replace("T", ""), image.n_channels, is_large)

    def draw(self) -> tuple[Image, Array]:
        """Return an image of nuclei, and their labels."""
        axes = spatial_letters(self.axes)
        shape = _SHAPES[len(axes)][self.is_large]
        scene = scenes.ki67_slide() if "S" in self.axes else scenes.touching_nuclei()
        plane = np.ix_(*map(np.mod, map(np.arange, shape[-2:]), scene.truth.shape))
        labels = skimage.measure.label(np.broadcast_to(scene.truth[plane], shape)).astype(np.int32)
        pixels = np.atleast_3d(scene.image[plane]).take(range(self.n_channels), -1, mode="wrap")
        noisy = pixels * 0.95 + 12 * np.random.default_rng(0).random((*shape, self.n_channels))
        data = self._in_its_type(noisy / 256)
        if channels := "".join(set(self.axes) - set(axes)):
            data = np.moveaxis(data, -1, self.axes.index(channels))
        return Image(np.ascontiguousarray(data if channels else data[..., 0]), self.axes), labels

    def _in_its_type(self, fractions: Array) -> Array:
        dtype = np.dtype(self.dtype)
        if dtype.kind == "b":
            return fractions > fractions.mean()
        brightest = 1 if dtype.kind == "f" else min(np.iinfo(dtype).max, 4095)
        return (fractions * brightest).astype(dtype)


USUAL = (StandIn("<u2"), StandIn("|u1"), StandIn("|u1", "YXS", 3))
"""For where no image is chosen yet."""
