"""One plane of an image with labels or a map over it, as plain RGB pixels."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import PIL.Image
from PIL.ImageColor import getrgb
from skimage.segmentation import find_boundaries

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image

Palette = Callable[[Array], Array]
"""Gives the colours of label values, as RGB or RGBA in 0..1 along a new last axis."""

LABEL_OPACITY = 0.45
DISAGREEMENT_COLORMAP = "inferno"
_CONTRAST_PERCENTILES = (0.1, 99.9)
_HEX_COLORS = (
    *("#0072b2", "#f0e442", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"),  # Okabe-Ito
    *("#7f3fbf", "#8fd744", "#e6194b", "#46f0d8", "#a0622d", "#f032e6"),
)
_COLORS = np.array([getrgb(color) for color in _HEX_COLORS]) / 255


def class_colors(labels: Array) -> Array:
    """The default palette. Its first seven colours suit colour-blind readers."""
    return _COLORS[(labels.astype(np.int64) - 1) % len(_COLORS)]


@dataclass(frozen=True, eq=False)
class DisplayPlane:
    """A plane of an image, resampled to square pixels. `key` finds it in any of its results."""

    rgb: Floats
    key: tuple[int | Array, ...]
    caption: str
    palette: Palette = class_colors

    @classmethod
    def of(cls, image: Image, size: int | None = None, palette: Palette = class_colors) -> Self:
        """Take the middle frame and slice of what is segmented, `size` pixels along its long side.

        Without a size, the image keeps its finest resolution.
        """
        index, frame = _middle_frame(image)
        depth = () if len(frame.shape) == 2 else (_middle_slice(frame),)
        rows, columns = _square_grid(frame.shape[-2:], frame.spacing[-2:], size)
        key: list[int | Array] = [*depth, rows, columns]
        rgb = _display_colors(frame.pixels[tuple(key)], frame.rgb)
        places = [f"slice {at}" for at in depth]
        if image.label_frame_axis is not None:
            key.insert(image.label_frame_axis, index)
            places.insert(0, f"frame {index}")
        return cls(rgb, tuple(key), ", ".join(places), palette)

    def picture(self) -> Array:
        """Return the plane alone, as 8-bit RGB."""
        return _to_bytes(self.rgb)

    def with_labels(
        self, labels: Array, opacity: float = LABEL_OPACITY, clear: int | None = None
    ) -> Array:
        """Return the plane tinted by labels, with solid outlines. The class `clear` is left out."""
        plane = np.asarray(labels)[self.key]
        alpha = np.where(find_boundaries(plane, mode="inner"), 0.5 + opacity / 2, opacity)
        return self._blended(self.palette(plane), alpha * ((plane > 0) & (plane != clear)))

    def with_disagreement(self, disagreement: Floats) -> Array:
        """Return the plane in grey, glowing where the methods disagree."""
        from matplotlib import colormaps  # slow, and most comparisons are not drawn

        plane = disagreement[self.key] / (disagreement.max() or 1)
        glow = colormaps[DISAGREEMENT_COLORMAP](plane)[..., :3]
        return _to_bytes(0.35 * self.rgb.mean(axis=-1, keepdims=True) + glow)

    def _blended(self, colors: Array, alpha: Array) -> Array:
        return _to_bytes(self.rgb + alpha[..., np.newaxis] * (colors[..., :3] - self.rgb))


def encoded(picture: Array, file_format: str = "png") -> bytes:
    """Return 8-bit RGB pixels as the bytes of a PNG or JPEG file."""
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, file_format, quality=88, subsampling=0)
    return file.getvalue()


def _middle_frame(image: Image) -> tuple[int, Frame]:
    for index in sorted(range(image.n_frames), key=lambda at: abs(at - image.n_frames // 2)):
        if (frame := image.frame(index)).n_valid:
            break
    return index, frame


def _middle_slice(frame: Frame) -> int:
    if frame.valid is None or not frame.n_valid:
        return frame.shape[0] // 2
    return int(np.searchsorted(np.cumsum(frame.valid.sum(axis=(1, 2))), frame.n_valid / 2))


def _square_grid(
    shape: tuple[int, ...], spacing: tuple[float, ...], size: int | None
) -> tuple[Array, ...]:
    extents = np.multiply(shape, spacing)
    step = min(spacing) if size is None else extents.max() / size
    counts = np.maximum(1, np.round(extents / step)).astype(int)
    along = (
        ((np.arange(n) + 0.5) * old / n).astype(int) for n, old in zip(counts, shape, strict=True)
    )
    return np.ix_(*along)


def _display_colors(pixels: Array, rgb: bool) -> Floats:
    if rgb and pixels.dtype == np.uint8:
        return np.divide(pixels, 255, dtype=np.float32)
    values = pixels.astype(float)
    finite = np.isfinite(values).all(axis=-1)
    values[~finite] = 0
    if not rgb:
        values = values.mean(axis=-1, keepdims=True)
    low, high = np.percentile(values[finite], _CONTRAST_PERCENTILES) if finite.any() else (0, 0)
    scaled = ((values - low) / (high - low or 1)).clip(0, 1) * finite[..., np.newaxis]
    return np.broadcast_to(scaled, (*finite.shape, 3)).astype(np.float32)


def _to_bytes(rgb: Array) -> Array:
    return (255 * rgb.clip(0, 1)).round().astype(np.uint8)
