"""The clustering formulas in plain double-precision NumPy, on points of shape (pixel, feature)."""

import numpy as np


def memberships(points, centres, m=2.0):
    squared = ((points[None] - centres[:, None]) ** 2).sum(axis=-1)
    affinity = np.maximum(squared, 1e-30) ** (-1 / (m - 1))
    return affinity / affinity.sum(axis=0)


def hesitation(u, alpha):
    return 1 - u - (1 - u**alpha) ** (1 / alpha)


def c_means(points, centres, n_iter, m=2.0, alpha=1.0):
    for _ in range(n_iter):
        u = memberships(points, centres, m)
        weights = (u + hesitation(u, alpha).clip(0)) ** m
        centres = weights @ points / weights.sum(axis=1, keepdims=True)
    return centres


def centres_in_image_units(model):
    return model.encoder.low + model.encoder.span * np.array(model.centres)
