"""Redraws an evenly coloured object by a flood, which follows bends and stops at necks."""

import numpy as np
from scipy import ndimage as ndi
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.edit.canvas import Canvas, box_of, corner, placed
from napari_fuzzyseg.edit.coarse import CoarseGrid, depth_in
from napari_fuzzyseg.edit.outline.contrast import Contrast
from napari_fuzzyseg.edit.outline.pixels import one_piece

EVEN = 0.15  # the most noise inside, as a share of the contrast
NECK = 0.8  # the widest neck, as a share of the narrower lobe
_LEAST_LOBE = 0.4  # as a share of the widest
_ALIKE, _MOST_CHANGE = 1.25, 4  # ratios of volumes
_REACH = 1.5  # in lengths of the first outline
_MOST_NODES, _MOST_LOBE_NODES = 40_000, 2000


def flood_if_even(
    canvas: Canvas, window: Window, inside: Mask, click: Array
) -> tuple[Window, Mask] | None:
    """Return a window and the flood in it, if that is enclosed and differs much from an outline."""
    values, free = canvas.values(window), canvas.free(window)
    contrast = Contrast.between(values[inside], values[free & ~inside])
    if contrast is None or contrast.inner_noise > EVEN:
        return None
    wide = canvas.grown(window, _REACH * max(canvas.steps * inside.shape))
    values, labels = canvas.values(wide), canvas.labels[wide]
    grid = CoarseGrid.of(labels.shape, canvas.steps, labels.size / _MOST_NODES)
    alike = contrast.shares(grid.take(values)) > 0.5
    seed = grid.nearest(click - corner(wide))
    unlabelled = grid.take(labels) == 0
    flood = one_piece(alike & unlabelled, unlabelled, seed)
    box, lobe = box_of(flood), np.zeros_like(flood)
    lobe[box] = _lobe(flood[box], seed - corner(box), grid.steps)
    lobe[seed] = True
    growth = lobe.sum() * grid.steps.prod() / (inside.sum() * canvas.steps.prod())
    if not _ALIKE < max(growth, 1 / growth) < _MOST_CHANGE or _leaks(lobe, wide, canvas):
        return None
    box = box_of(ndi.binary_dilation(lobe))
    part, grid = grid.cropped(box)
    near = grid.spread(1.0 * lobe[box] - (flood & ~lobe)[box]) > 0
    near[near] = contrast.shares(values[part][near]) > 0.5
    window = placed(part, wide)
    return window, one_piece(near, canvas.free(window), tuple(click - corner(window)))


def _lobe(shape: Mask, pixel: Array, steps: Array) -> Mask:
    """Return what no neck parts from a pixel, by a watershed from the distance's high peaks."""
    grid = CoarseGrid.of(shape.shape, steps, shape.sum() / _MOST_LOBE_NODES)
    coarse = grid.take(shape)
    depth = depth_in(coarse, grid.steps)
    domes = reconstruction((NECK * depth - grid.steps.min() / 2).clip(0), depth)
    peaks = local_maxima(domes) & (domes > _LEAST_LOBE * domes.max())
    markers, n_lobes = ndi.label(peaks, np.ones((3,) * shape.ndim))
    if n_lobes < 2:
        return shape
    lobes = watershed(-depth, markers, mask=coarse)
    own = lobes[grid.nearest(pixel)]
    others = coarse & (lobes != own)
    return shape & (grid.spread(1.0 * (coarse & ~others) - others) >= 0) if own else shape


def _leaks(flood: Mask, window: Window, canvas: Canvas) -> bool:
    """Tell whether a flood reaches a side of its window that is not the image's border."""
    return any(
        (reached.start == 0 and part.start > 0) or (reached.stop == n_nodes and part.stop < length)
        for reached, n_nodes, part, length in zip(
            box_of(flood), flood.shape, window, canvas.labels.shape, strict=True
        )
    )
