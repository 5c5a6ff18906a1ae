"""Shapes whose pixels are known, for the gestures' tests."""

import numpy as np

Y, X = np.mgrid[:160, :160]


def disc(y, x, radius):
    return (Y - y) ** 2 + (X - x) ** 2 <= radius**2


def box(top, bottom, left, right):
    return (top <= Y) & (bottom > Y) & (left <= X) & (right > X)


def ball(shape, spacing, centre, radius):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    return (offsets**2).sum(axis=-1) <= radius**2


def noisy(image, noise=0.08):
    return image + noise * np.random.default_rng(0).standard_normal(image.shape)


def iou(one, other):
    return (one & other).sum() / (one | other).sum()
