"""Turns a star-convex outline into pixels, which follow the image where that is clear."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, corner
from napari_fuzzyseg.edit.coarse import CoarseGrid
from napari_fuzzyseg.edit.outline.contrast import Contrast
from napari_fuzzyseg.edit.outline.stars import Stars

BAND = 0.3  # how far the image may move the outline, as a share of the radius
CERTAIN = 30.0  # the log odds at which it moves it that far
_RIM = 0.05
_MOST_NODES = 5000


def fill_outline(canvas: Canvas, star: Stars, click: Array) -> tuple[Window, Mask]:
    """Return a window, and in it the free pixels of a shape that are connected to the click."""
    farthest = star.samples(np.log1p([BAND])).reshape(star.ndim, -1).T / canvas.steps
    window = canvas.around(np.vstack([farthest, click]), 1)
    free, seed = canvas.free(window), tuple(click - corner(window))
    grid = CoarseGrid.of(free.shape, canvas.steps, free.size / _MOST_NODES)
    depth = grid.spread(star.depths((grid.pixels + corner(window)) * canvas.steps))
    band = free & (np.abs(depth) < BAND)
    depth[band] += BAND * _votes(canvas.values(window)[band], depth[band])
    inside = depth >= min(depth[seed], 0)
    return window, one_piece(inside, free, seed)


def one_piece(mask: Mask, free: Mask, pixel: tuple[int, ...]) -> Mask:
    """Fill a mask's holes, and return those of its free pixels that are connected to one."""
    gaps, _ = ndi.label(np.pad(~mask, 1, constant_values=True))
    filled = free & (gaps[(slice(1, -1),) * gaps.ndim] != gaps.flat[0])
    filled[pixel] = True
    pieces, _ = ndi.label(filled)
    return np.asarray(pieces == pieces[pixel])


def _votes(values: Array, depth: Array) -> Array:
    """Return from -1 to 1 how clearly pixels near the outline have the colour of its inner side."""
    contrast = Contrast.between(values[depth > 0], values[depth <= 0])
    on_rim = np.abs(depth) < _RIM
    if contrast is None or not on_rim.any():
        return np.zeros(len(values))
    shares = contrast.shares(values)
    level = np.clip(shares[on_rim].mean(), 0.1, 0.9)
    noise = (contrast.inner_noise + contrast.outer_noise) / 2
    return np.asarray(np.clip((shares - level) / (noise**2 + 1e-3) / CERTAIN, -1, 1))
