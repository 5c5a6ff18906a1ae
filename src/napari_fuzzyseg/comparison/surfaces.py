"""Surface distances: how far each outline pixel of a class lies from the other's outline."""

import math

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.comparison.loaded_image import LoadedImage

_HAUSDORFF_PERCENTILE = 95
_ROUNDING = 1e-6  # a distance of just the tolerance is within it


def surface_scores(
    found: Mask, true: Mask, loaded: LoadedImage, scored: Mask | None, tolerance: float
) -> dict[str, float]:
    """Return HD95, the mean distance and surface Dice, over the pixels of both outlines pooled.

    A frame that lacks either outline has no distances, and counts only against surface Dice.
    """
    box = _bounding_box(found | true)
    outlines = [
        mask[box] & ~ndi.binary_erosion(mask[box], loaded.neighbors) for mask in (found, true)
    ]
    if scored is not None:
        outlines = [outline & scored[box] for outline in outlines]
    parts = []
    for frames in zip(*map(loaded.by_frame, outlines), strict=True):
        one, other = (np.argwhere(frame) * loaded.image.spacing for frame in frames)
        if len(one) and len(other):
            parts += [_nearest_distances(one, other), _nearest_distances(other, one)]
    if not parts:
        return {"hausdorff95": math.inf, "mean_surface_distance": math.inf, "surface_dice": 0}
    distances = np.concatenate(parts)
    near = np.count_nonzero(distances <= tolerance * (1 + _ROUNDING))
    return {
        "hausdorff95": float(np.percentile(distances, _HAUSDORFF_PERCENTILE)),
        "mean_surface_distance": float(distances.mean()),
        "surface_dice": float(near / np.count_nonzero(outlines)),
    }


def _bounding_box(mask: Mask) -> Window:
    axes = range(mask.ndim)
    spans = (np.flatnonzero(mask.any(axis=tuple(set(axes) - {axis}))) for axis in axes)
    return tuple(slice(span[0], span[-1] + 1) for span in spans)


def _nearest_distances(points: Array, targets: Array) -> Array:
    progress.report()
    return KDTree(targets, balanced_tree=False).query(points)[0]
