"""Scores against a truth."""

import math

import numpy as np
from scipy import ndimage as ndi
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import Overlap, within
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.truth import Truth

_HAUSDORFF_PERCENTILE = 95


def score(
    found: Partition, truth: Truth, loaded: LoadedImage, scored: Mask | None
) -> dict[str, float]:
    """Return the scores that this truth supports, counting only the `scored` pixels."""
    overlap = Overlap.of(within(truth.classes, scored), within(found.classes, scored))
    unmatched = found.background if truth.has_background else None
    partners, dice = match_classes(overlap, unmatched)
    scores = {
        "dice": float(dice.mean()),
        "iou": float(np.mean(dice / (2 - dice))),
        "misclassification": _misclassification(overlap),
    }
    if truth.strokes:  # they have neither outlines nor whole objects
        return scores
    distances = [
        hausdorff95(found.classes == partners[true], truth.classes == true, loaded, scored)
        if true in partners
        else math.inf
        for true in overlap.first[overlap.first > 0].tolist()
    ]
    scores["hausdorff95"] = float(np.mean(distances))
    if truth.objects or (found.objects is not None and len(truth.values) == 1):
        objects = found.objects
        if objects is None:
            objects = ndi.label(found.classes == partners.get(1, -1), loaded.neighbors)[0]
        true = truth.labels if truth.objects else ndi.label(truth.labels, loaded.neighbors)[0]
        scores["object_f1"] = object_f1(objects, true, loaded, scored)
    return scores


def match_classes(overlap: Overlap, unmatched: int | None = None) -> tuple[dict[int, int], Array]:
    """Pair each true class with at most one label, for the highest mean Dice.

    Returns the label of each class that has one, and the Dice of every class. Neither 0 nor the
    label `unmatched` is paired, but their pixels count against the others.
    """
    true, usable = overlap.first > 0, (overlap.second > 0) & (overlap.second != unmatched)
    table = overlap.dice()[np.ix_(true, usable)]
    rows, columns = linear_sum_assignment(table, maximize=True)
    dice = np.zeros(len(table))
    dice[rows] = table[rows, columns]
    classes, labels = overlap.first[true][rows], overlap.second[usable][columns]
    return dict(zip(classes.tolist(), labels.tolist(), strict=True)), dice


def mean_dice(labels: Array, reference: Array) -> float:
    """Return the Dice of the reference's classes with their matched labels, averaged."""
    return float(match_classes(Overlap.of(reference, labels))[1].mean())


def object_f1(found: Array, true: Array, loaded: LoadedImage, scored: Mask | None = None) -> float:
    """Return the F1 score of objects, where two match if their IoU is above 0.5."""
    if scored is not None:
        found, true = found * scored, true * scored
    hits = objects = 0
    for frames in zip(loaded.by_frame(found), loaded.by_frame(true), strict=True):
        overlap = Overlap.of(*frames)
        hits += len(overlap.same_objects()[0])
        objects += int(np.count_nonzero(overlap.first) + np.count_nonzero(overlap.second))
    return 2 * hits / objects if objects else 1.0


def hausdorff95(found: Mask, true: Mask, loaded: LoadedImage, scored: Mask | None = None) -> float:
    """Return the 95th percentile of the distances from each outline to the other, pooled.

    Frames that lack either outline have no distances; if all do, the result is infinite.
    """
    outlines = [mask & ~ndi.binary_erosion(mask, loaded.neighbors) for mask in (found, true)]
    if scored is not None:
        outlines = [outline & scored for outline in outlines]
    distances = []
    for frames in zip(*map(loaded.by_frame, outlines), strict=True):
        one, other = (np.argwhere(frame) * loaded.image.spacing for frame in frames)
        if len(one) and len(other):
            distances += [_nearest_distances(one, other), _nearest_distances(other, one)]
    if not distances:
        return math.inf
    return float(np.percentile(np.concatenate(distances), _HAUSDORFF_PERCENTILE))


def _nearest_distances(points: Array, targets: Array) -> Array:
    progress.report()
    return KDTree(targets, balanced_tree=False).query(points)[0]


def _misclassification(overlap: Overlap) -> float:
    """Return the wrong pixels in per cent of a class's area, for its best label, averaged."""
    table = overlap.table()
    areas = table.sum(axis=1)
    wrong = np.add.outer(areas, table.sum(axis=0)) - 2 * table
    return float(100 * np.mean((wrong.min(axis=1) / areas)[overlap.first > 0]))
