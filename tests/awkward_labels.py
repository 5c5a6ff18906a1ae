"""Seeded labels with all that outlines find hard."""

import numpy as np
from scipy import ndimage as ndi


def awkward(seed, shape=(37, 45)):
    """Holes, islands in holes, diagonal contacts, single pixels, borders and unused numbers."""
    rng = np.random.default_rng(seed)
    field = ndi.gaussian_filter(rng.normal(size=shape), (0, 0.7, 1.5)[seed % 3])
    labels = np.array([3, 0, 1, 300])[np.digitize(field, np.quantile(field, [0.15, 0.35, 0.9]))]
    for depth, value in enumerate([7, 0, 7, 1, 7]):
        labels[..., 2 + depth : 11 - depth, 2 + depth : 11 - depth] = value
    labels[..., 12:16, :4] = np.indices((4, 4)).sum(axis=0) % 2 * 8
    labels[..., 17:20, :3] = [[9, 9, 0], [9, 0, 9], [9, 9, 9]]  # a hole that touches the outside
    labels[..., -1, -1] = 10
    labels[..., 0, 20:24] = labels[..., 1, 20] = 11
    return labels.astype(np.uint16)
