"""Surface distances: how far each outline pixel of a class lies from the other's outline."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Mask, Window
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.kernels.nearest import nearest_distances

_HAUSDORFF_PERCENTILE = 95
_ROUNDING = 1e-6  # a distance of just the tolerance is within it


def surface_scores(
    found: Mask, true: Mask, loaded: LoadedImage, scored: Mask | None, tolerance: float
) -> dict[str, float]:
    """Return HD95, the mean distance and surface Dice, over the pixels of both outlines pooled.

    A frame that lacks either outline has no distances, and counts only against surface Dice.
    """
    box = _bounding_box(found | true)
    outlines = [_outline(mask[box], loaded.image.label_frame_axis) for mask in (found, true)]
    if scored is not None:
        outlines = [outline & scored[box] for outline in outlines]
    parts, spacing = [], loaded.image.spacing
    for one, other in zip(*map(loaded.by_frame, outlines), strict=True):
        if one.any() and other.any():
            parts.append(nearest_distances(one, other, spacing))
            parts.append(nearest_distances(other, one, spacing))
    if not parts:
        return {"hausdorff95": math.inf, "mean_surface_distance": math.inf, "surface_dice": 0}
    distances = np.concatenate(parts)
    near = np.count_nonzero(distances <= tolerance * (1 + _ROUNDING))
    return {
        "hausdorff95": float(np.percentile(distances, _HAUSDORFF_PERCENTILE)),
        "mean_surface_distance": float(distances.mean()),
        "surface_dice": float(near / sum(map(np.count_nonzero, outlines))),
    }


def _bounding_box(mask: Mask) -> Window:
    axes = range(mask.ndim)
    spans = (np.flatnonzero(mask.any(axis=tuple(set(axes) - {axis}))) for axis in axes)
    return tuple(slice(span[0], span[-1] + 1) for span in spans)


def _outline(mask: Mask, frame_axis: int | None) -> Mask:
    """Return the pixels that lack a neighbour. Shifted slices are far faster than an erosion."""
    inner = mask.copy()
    for axis in set(range(mask.ndim)) - {frame_axis}:
        kept, beside = np.moveaxis(inner, axis, 0), np.moveaxis(mask, axis, 0)
        kept[1:] &= beside[:-1]
        kept[:-1] &= beside[1:]
        kept[0] = kept[-1] = False
    return mask ^ inner
