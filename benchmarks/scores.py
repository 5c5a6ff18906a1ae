"""The scores that the benchmarks report. Each takes labels and truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import rand_score
from sklearn.metrics.cluster import contingency_matrix

from napari_fuzzyseg.arrays import Array


def mean_dice(labels: Array, truth: Array) -> float:
    """Dice, averaged over the true classes after matching. Truth 0 is not scored."""
    counts = contingency_matrix(truth[truth > 0], labels[truth > 0])
    dice = 2 * counts / np.add.outer(counts.sum(axis=1), counts.sum(axis=0))
    return dice[linear_sum_assignment(dice, maximize=True)].sum() / len(dice)


def object_f1(labels: Array, truth: Array) -> float:
    """F1 of the objects, where a pair with IoU above 0.5 is a hit."""
    counts = contingency_matrix(truth.ravel(), labels.ravel())
    iou = counts / (np.add.outer(counts.sum(axis=1), counts.sum(axis=0)) - counts)
    iou = iou[np.ix_(np.unique(truth) > 0, np.unique(labels) > 0)]
    return 2 * np.count_nonzero(iou > 0.5) / sum(iou.shape)


def misclassification(labels: Array, truth: Array) -> float:
    """Wrong pixels in per cent of the target's area, for the label that fits it best."""
    outside, inside = contingency_matrix(truth.ravel() > 0, labels.ravel())
    return 100 * (1 + (outside - inside).min() / inside.sum())


def foreground_dice(found: Array, truth: Array) -> float:
    """Dice of the non-zero pixels."""
    both = np.count_nonzero(np.logical_and(found, truth))
    return 2 * both / (np.count_nonzero(found) + np.count_nonzero(truth))


def rand_index(labels: Array, truths: Array) -> float:
    """The Rand index, averaged over a stack of several people's segmentations."""
    return np.mean([rand_score(truth.ravel(), labels.ravel()) for truth in truths])
