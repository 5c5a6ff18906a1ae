"""Small pictures that every method can segment, and ways to compare labels."""

import numpy as np
from scipy import ndimage as ndi

import napari_fuzzyseg as fs

CENTRES = [(16, 18), (18, 50), (46, 22), (47, 58), (30, 78)]


def discs(shape=(64, 96), centres=CENTRES, radius=9, spacing=None):
    steps = np.reshape(spacing or [1] * len(shape), (-1, *[1] * len(shape)))
    grid = np.indices(shape) * steps
    return np.any(
        [((grid - np.reshape(c, steps.shape)) ** 2).sum(0) <= radius**2 for c in centres], axis=0
    )


def noisy(truth, dark=50, bright=180, noise=5, seed=0):
    """An 8-bit picture of a mask. `dark` and `bright` may be colours."""
    clean = np.array([dark, bright])[truth.astype(int)]
    values = clean + np.random.default_rng(seed).normal(0, noise, clean.shape)
    return values.round().clip(0, 255).astype(np.uint8)


def grey(seed=0):
    return noisy(discs(), seed=seed)


def colour(seed=0):
    return noisy(discs(), (30, 45, 90), (220, 150, 110), seed=seed)


def foreground(result):
    """The bright class of a two-class result, or its objects."""
    return result.labels > (0 if result.method.finds_objects else 1)


def error_rate(result, truth, where=...):
    return np.mean((foreground(result) != truth)[where])


def same_partition(a, b):
    """Whether two label images differ at most in their numbering, 0 staying 0."""
    pairs = np.unique(np.stack([a.ravel(), b.ravel()]), axis=1)
    one_to_one = pairs.shape[1] == len(np.unique(a)) == len(np.unique(b))
    return one_to_one and np.array_equal(a == 0, b == 0)


def smallest_region(labels):
    regions = (ndi.label(labels == number)[0] for number in np.unique(labels[labels > 0]))
    return min(np.bincount(region.ravel())[1:].min() for region in regions)


def organs():
    """A volume with a large organ, a smaller one and a like pair, and its labels."""
    truth = np.zeros((12, 60, 60), np.uint8)
    truth[2:10, 5:30, 5:25], truth[2:10, 5:20, 40:55] = 1, 2
    truth[3:9, 40:52, 10:20], truth[3:9, 40:52, 40:50] = 3, 4
    return 100 * (truth > 0) + np.random.default_rng(0).normal(0, 5, truth.shape), truth


def strokes(truth=None):
    """A lattice of strokes that keeps clear of a mask's edge: 2 inside, and 1 outside."""
    truth = discs() if truth is None else truth
    lattice = (np.indices(truth.shape[-2:]) % 9 == 3).any(axis=0)
    inside, outside = (ndi.minimum_filter(part, 3) for part in (truth, ~truth))
    return (lattice * (outside + 2 * inside)).astype(np.uint8)


def seeds(truth=None):
    """The middle of each blob of a mask, numbered."""
    truth = discs() if truth is None else truth
    depth = ndi.distance_transform_edt(truth, (100, 1, 1)[-truth.ndim :])
    return ndi.label(depth > 0.45 * depth.max())[0].astype(np.uint16)


def segment(image, method, truth=None, **facts):
    """`fs.segment`, with strokes or seeds on this mask or on the discs if the method needs them."""
    return fs.segment(image, method, **guides(method, truth) | facts)


def fit(image, method, truth=None, **facts):
    return fs.fit(image, method, **guides(method, truth) | facts)


def guides(method, truth=None):
    """The keywords that a method or a model needs for a picture of this mask."""
    if getattr(method, "method", method).needs_seeds:
        return {"seeds": seeds(truth)}
    if hasattr(method, "method"):
        needed = method.method.grows_from_scribbles
    else:
        needed = method.needs_scribbles
    return {"scribbles": strokes(truth)} if needed else {}
