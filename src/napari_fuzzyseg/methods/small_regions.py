"""A sieve filter: connected regions under a given size join their neighbours."""

import numpy as np
from skimage import measure

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array

_MIN_REACH = 32  # pixels; enough to cross a field of specks


def absorb_small_regions(labels: Array, min_size: int, protected: Array | None = None) -> Array:
    """Let the regions of at least `min_size` pixels grow over the smaller ones.

    Label 0 neither grows nor is covered. A region that holds a protected pixel counts as large.
    """
    padded = np.pad(labels, 1)
    regions = measure.label(padded, connectivity=1)
    is_small = np.bincount(regions.ravel()) < min_size
    is_small[0] = False
    if protected is not None:
        is_small[regions[np.pad(protected, 1) != 0]] = False
    small = is_small[regions]
    grown = np.where(small, 0, padded).ravel()
    steps = np.array(regions.strides) // regions.itemsize
    offsets = np.concatenate([-steps, steps])[:, None]
    waiting = np.flatnonzero(small)
    for _ in range(_reach(min_size)):
        progress.report()
        around = grown[waiting + offsets]
        reached = around.any(axis=0)
        if not reached.any():
            break
        grown[waiting[reached]] = _commonest(around[:, reached])
        waiting = waiting[~reached]
    grown[waiting] = padded.ravel()[waiting]
    return grown.reshape(padded.shape)[(slice(1, -1),) * labels.ndim].copy()


def small_region_halo(min_size: int) -> int:
    """Return how far away a pixel can bear on the result: growth, then the grower's own size."""
    return _reach(min_size) + min_size if min_size > 1 else 0


def _reach(min_size: int) -> int:
    return max(min_size, _MIN_REACH)


def _commonest(around: Array) -> Array:
    """Return each column's most frequent non-zero label; the lowest of them in a tie."""
    around = np.sort(around, axis=0)
    votes = (around[:, None] == around).sum(axis=1) * (around != 0)
    return np.take_along_axis(around, votes.argmax(axis=0)[None], axis=0)[0]
