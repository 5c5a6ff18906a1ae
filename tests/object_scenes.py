"""Seeded pictures of objects, each with its truth."""

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage.segmentation import find_boundaries


def photographed(signal, noise=15, ground=200, seed=0):
    blurred = ndi.gaussian_filter(np.asarray(signal, float), 1) + ground
    return np.random.default_rng(seed).normal(blurred, noise).clip(0).round().astype(np.uint16)


def scattered(radii, length=1, side=384, seed=0):
    """Discs, or rods `length` times as long as wide, that keep apart and off the lowest rows."""
    rng, truth = np.random.default_rng(seed), np.zeros((side, side), int)
    y, x = np.indices(truth.shape)
    for number, radius in enumerate(radii, 1):
        while not (truth == number).any():
            row, column = rng.uniform(length * radius + 2, side - 30 - length * radius, 2)
            turn = rng.uniform(0, np.pi)
            along = (y - row) * np.cos(turn) + (x - column) * np.sin(turn)
            across = (x - column) * np.cos(turn) - (y - row) * np.sin(turn)
            distance = np.hypot((np.abs(along) - (length - 1) * radius).clip(0), across)
            if not truth[distance < radius + 4].any():
                truth[distance < radius] = number
    return truth


def pairs(distance, radius=9, n=6, seed=0):
    """An n × n grid of pairs of discs, whose centres are about `distance` radii apart."""
    rng, pitch = np.random.default_rng(seed), 6 * radius
    y, x = np.indices((pitch, pitch)) - pitch / 2
    cells = []
    for number in range(n * n):
        turn, half = rng.uniform(0, np.pi), radius * rng.normal(distance / 2, 0.03)
        a, b = (np.hypot(y - s * np.sin(turn), x - s * np.cos(turn)) for s in (half, -half))
        cells.append((2 * number + 1 + (b < a)) * (np.minimum(a, b) < radius))
    return np.block([cells[row * n : row * n + n] for row in range(n)])


def sheet(n=90, side=256, texture=0.0, seed=0):
    """Cells that tile the picture, with bright borders of uneven strength and a mottled inside."""
    rng, pixels = np.random.default_rng(seed), np.indices((side, side)).reshape(2, -1)
    sites = rng.uniform(0, side, (n, 2))
    for _ in range(4):
        owners = KDTree(sites).query(pixels.T)[1]
        sites = np.stack([np.bincount(owners, axis) / np.bincount(owners) for axis in pixels], 1)
    truth = owners.reshape(side, side) + 1
    uneven, mottle = (ndi.gaussian_filter(rng.normal(size=truth.shape), s) for s in (12, 1.5))
    borders = find_boundaries(truth) * (1 + 0.15 * uneven / uneven.std())
    return photographed(300 * (borders + texture * mottle / mottle.std()), 8, 400, seed), truth


def slide(haematoxylin, eosin=0, dab=0, seed=0):
    """An RGB picture of amounts of stain, by the Beer-Lambert law."""
    amounts = np.stack(np.broadcast_arrays(haematoxylin, eosin, dab), axis=-1).astype(float)
    vectors = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
    light = 240 * np.exp(-ndi.gaussian_filter(amounts, (1, 1, 0)) @ vectors)
    return np.random.default_rng(seed).normal(light, 2).clip(0, 255).astype(np.uint8)


def matched(labels, truth, share=0.7):
    """How many true objects overlap a found one by more than a share of their union."""
    overlap = np.zeros((int(truth.max()) + 1, int(labels.max()) + 1))
    np.add.at(overlap, (truth, labels), 1)
    union = overlap.sum(0) + overlap.sum(1)[:, None] - overlap
    return np.sum(overlap[1:, 1:] > share * union[1:, 1:])
