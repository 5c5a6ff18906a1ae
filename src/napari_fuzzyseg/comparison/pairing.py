"""Decides which label of a result stands for each true class."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.overlap import Overlap
from napari_fuzzyseg.comparison.partition import Partition
from napari_fuzzyseg.comparison.truth import Truth

_NOTABLE_GAIN = 0.2  # of mean Dice


@dataclass(frozen=True, eq=False)
class Pairing:
    """The label of each true class that has one, and the Dice of every true class.

    `by_number` holds the labels that were taken to mean the class of the same number.
    """

    partners: dict[int, int]
    dice: Array
    by_number: Collection[int] = ()
    notes: tuple[str, ...] = ()


def pair_classes(
    overlap: Overlap, found: Partition, truth: Truth, users_numbers: Collection[int]
) -> Pairing:
    """Pair by number the labels that a person numbered as the truth is, and the rest by overlap."""
    by_overlap = best_pairing(overlap, found.background if truth.has_background else None)
    if truth.objects or not users_numbers:
        return by_overlap
    if not _is_numbered_alike(overlap, found, truth, users_numbers):
        note = "Its numbers are not the truth's, so its classes were paired by overlap."
        return Pairing(by_overlap.partners, by_overlap.dice, notes=(note,) * (truth.n_classes > 2))
    paired = best_pairing(overlap, found.background, users_numbers)
    best = by_overlap.dice.mean()
    note = f"Matched by number. With other numbers, its Dice would be {best:.2f}."
    notes = (note,) if best > paired.dice.mean() + _NOTABLE_GAIN else ()
    return Pairing(paired.partners, paired.dice, users_numbers, notes)


def best_pairing(
    overlap: Overlap, unpaired: int | None = None, by_number: Collection[int] = ()
) -> Pairing:
    """Pair each true class with at most one label, for the highest mean Dice (Hungarian method).

    Neither 0 nor the label `unpaired` is paired, but their pixels count against the others. A
    number in `by_number` is paired with itself or not at all.
    """
    true, usable = overlap.first > 0, (overlap.second > 0) & (overlap.second != unpaired)
    classes, labels = overlap.first[true], overlap.second[usable]
    is_fixed = np.logical_or.outer(*(np.isin(each, [*by_number]) for each in (classes, labels)))
    allowed = ~is_fixed | np.equal.outer(classes, labels)
    table = overlap.dice()[np.ix_(true, usable)]
    pairs = np.array(linear_sum_assignment(np.where(allowed, table + is_fixed, 0), maximize=True))
    rows, columns = pairs[:, allowed[tuple(pairs)]]
    dice = np.zeros(len(table))
    dice[rows] = table[rows, columns]
    return Pairing(dict(zip(classes[rows].tolist(), labels[columns].tolist(), strict=True)), dice)


def _is_numbered_alike(
    overlap: Overlap, found: Partition, truth: Truth, numbers: Collection[int]
) -> bool:
    """Tell whether a person's numbers can be the truth's: 0/255 against 0/1 cannot, for one."""
    shared = set(numbers) & set(truth.values.tolist())
    if overlap.first[0] == 0:  # the true background must not bear the number of a true class
        return bool(shared) and overlap.second[overlap.table()[0].argmax()] not in shared
    is_mask = len(numbers) == 1 and found.background is not None
    return bool(shared) and not (is_mask and truth.n_classes == 2)
