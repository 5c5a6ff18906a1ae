"""A small field of objects, and the Annotate dock on it."""

import numpy as np

Y, X = np.indices((120, 160))


def disc(y, x, radius=12):
    return np.hypot(Y - y, X - x) <= radius


MISSED, FALSE, HALVED, JOINED = (30, 30), (30, 120), (90, 30), ((90, 100), (90, 122))


def field():
    """Return an image, and labels with one error of each kind."""
    pair = disc(*JOINED[0]) | disc(*JOINED[1])
    noise = np.random.default_rng(0).normal(20, 2, Y.shape)
    image = (150 * (disc(*MISSED) | disc(*HALVED) | pair) + noise).astype(np.uint8)
    labels = disc(*FALSE) * 1 + disc(*HALVED) * (2 + (HALVED[1] < X)) + pair * 7
    return image, labels.astype(np.uint8)


def iou(one, other):
    return (one & other).sum() / (one | other).sum()
