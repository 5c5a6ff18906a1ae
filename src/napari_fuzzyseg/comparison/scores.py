"""Scores against a truth."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import Overlap, within
from napari_fuzzyseg.comparison.pairing import Pairing, best_pairing, pair_classes
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.surfaces import surface_scores
from napari_fuzzyseg.comparison.truth import Truth


@dataclass(frozen=True, eq=False)
class Scores:
    """A result's mean scores, and those of each true class. `by_number` is as in `Pairing`."""

    means: Mapping[str, float] = field(default_factory=dict)
    per_class: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    by_number: Collection[int] = ()
    notes: tuple[str, ...] = ()


def score(
    found: Partition,
    truth: Truth,
    loaded: LoadedImage,
    scored: Mask | None,
    users_numbers: Collection[int] = (),
) -> Scores:
    """Return the scores that this truth supports, counting only the `scored` pixels."""
    overlap = Overlap.of(within(truth.classes, scored), within(found.classes, scored))
    pairing = pair_classes(overlap, found, truth, users_numbers)
    classes = overlap.first[overlap.first > 0].tolist()
    per_class = {
        true: {"dice": dice, "iou": dice / (2 - dice)}
        for true, dice in zip(classes, pairing.dice.tolist(), strict=True)
    }
    if not truth.strokes:  # they have neither outlines nor volumes
        true_sizes, sizes = overlap.sizes()
        for true, scores in per_class.items():
            label = pairing.partners.get(true, -1)
            masks = found.classes == label, truth.classes == true
            scores |= surface_scores(*masks, loaded, scored, truth.surface_tolerance)
            excess = sizes.get(label, 0) - true_sizes[true]
            scores["surface_tolerance"] = truth.surface_tolerance
            scores["volume_difference"] = excess * math.prod(loaded.image.spacing)
            scores["volume_difference_percent"] = 100 * excess / true_sizes[true]
    means: dict[str, float] = {
        name: float(np.mean([scores[name] for scores in per_class.values()]))
        for name in ("dice", "iou", "hausdorff95")
        if name in per_class[classes[0]]
    }
    means["misclassification"] = _misclassification(overlap, pairing)
    is_one_class = truth.has_background and len(truth.values) == 1
    if truth.objects or (found.objects is not None and is_one_class):
        objects = found.objects
        if objects is None:
            objects = ndi.label(found.classes == pairing.partners.get(1, -1), loaded.neighbors)[0]
        true = truth.labels if truth.objects else ndi.label(truth.labels, loaded.neighbors)[0]
        means["object_f1"] = object_f1(objects, true, loaded, scored)
    return Scores(means, per_class, pairing.by_number, pairing.notes)


def mean_dice(labels: Array, reference: Array) -> float:
    """Return the Dice of the reference's classes with their matched labels, averaged."""
    return float(best_pairing(Overlap.of(reference, labels)).dice.mean())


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


def _misclassification(overlap: Overlap, pairing: Pairing) -> float:
    """Return the wrong pixels in per cent of a class's area, averaged.

    A class is held against the label that fits it best, or against its partner if numbers count.
    """
    table = overlap.table()
    areas = table.sum(axis=1)
    wrong = np.add.outer(areas, table.sum(axis=0)) - 2 * table
    if pairing.by_number:
        partners = [pairing.partners.get(true, -1) for true in overlap.first.tolist()]
        is_partner = np.equal.outer(partners, overlap.second)
        least = np.where(is_partner.any(axis=1), (wrong * is_partner).sum(axis=1), areas)
    else:
        least = wrong.min(axis=1)
    return float(100 * np.mean((least / areas)[overlap.first > 0]))
