"""Generated fields of objects whose signals are known."""

import numpy as np
from skimage.color import rgb_from_hed

_CELL = 12


def grid(n):
    """Return n square objects with background between them."""
    side = max(int(np.ceil(np.sqrt(n))), 1)
    numbers = np.arange(1, side**2 + 1).reshape(side, side)
    return np.kron(numbers * (numbers <= n), np.pad(np.ones((6, 6), int), (_CELL - 6) // 2))


def painted(labels, values):
    return np.append(0, values)[labels]


def fluorescence(*channels, background=100, noise=4):
    """Return labels and an image with channels first, from each object's signal in each."""
    labels = grid(len(channels[0]))
    clean = np.stack([painted(labels, values) for values in channels]) + background
    return labels, clean + np.random.default_rng(1).normal(0, noise, clean.shape)


def brightfield(haematoxylin, dab, *, white=(240, 240, 240), blue=rgb_from_hed[0]):
    """Return labels and an RGB image, from each object's natural optical densities."""
    labels = grid(len(dab))
    density = np.multiply.outer(painted(labels, haematoxylin), blue)
    density += np.multiply.outer(painted(labels, dab), rgb_from_hed[2])
    noisy = white * np.exp(-density) + np.random.default_rng(1).normal(0, 3, density.shape)
    return labels, noisy.clip(0, 255).astype(np.uint8)
