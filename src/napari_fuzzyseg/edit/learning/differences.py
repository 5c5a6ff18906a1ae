"""How two labellings of a frame differ, in groups of objects that overlap."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.overlap import Overlap
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.edit.review import Tally
from napari_fuzzyseg.kernels.objects import connected_groups

_LINKED = 0.3  # of the smaller object


class Fix(StrEnum):
    """What turns the old objects of a difference into the new."""

    ADDED = "added"
    REMOVED = "removed"
    MERGED = "merged"
    SPLIT = "split"
    REDRAWN = "redrawn"


@dataclass(frozen=True)
class Difference:
    """The numbers of some old objects, and of the new ones in their place."""

    old: list[int]
    new: list[int]
    is_slight: bool = False
    """Whether it is one object in both, with an intersection over union above 0.5."""

    @property
    def fix(self) -> Fix:
        if not (self.old and self.new):
            return Fix.REMOVED if self.old else Fix.ADDED
        if len(self.old) == len(self.new):
            return Fix.REDRAWN
        return Fix.MERGED if len(self.old) > len(self.new) else Fix.SPLIT

    @property
    def size(self) -> int:
        return max(len(self.old), len(self.new))


def differences(old: Array, new: Array) -> list[Difference]:
    """Group the objects of two label images by their overlaps."""
    before, after = Runs.of(old), Runs.of(new)
    overlap = Overlap.of(before.dense_labels(), after.dense_labels())
    a, b, shared = overlap.first[overlap.rows], overlap.second[overlap.columns], overlap.counts
    sizes = np.stack([np.bincount(a, shared)[a], np.bincount(b, shared)[b]])
    is_linked = (a > 0) & (b > 0) & (shared > _LINKED * sizes.min(axis=0))
    links = np.column_stack([before.numbers[a[is_linked] - 1], after.numbers[b[is_linked] - 1]])
    same = set(before.numbers[overlap.same_objects()[0] - 1].tolist())
    return [
        Difference(own, other, len(own) == len(other) and same.issuperset(own))
        for own, other in _grouped(before.numbers.tolist(), after.numbers.tolist(), links.tolist())
    ]


def corrections(labels: Array, tally: Tally) -> list[Difference]:
    """Group the objects that a person has made with the machine's objects that they replace."""
    made = tally.corrected
    runs = Runs.of(labels * np.isin(labels, made))
    pixels, links = runs.inner_points(), []
    for each in tally.superseded:
        within = ((pixels >= each.start) & (pixels < each.stop)).all(axis=1)
        heirs = {int(labels[each.pixel]), *runs.numbers[within].tolist()}.intersection(made)
        links += [(each.number, heir) for heir in heirs]
    old = [each.number for each in tally.superseded]
    return [Difference(*group) for group in _grouped(old, made, links)]


def _grouped(
    old: list[int], new: list[int], links: Iterable[tuple[int, int]]
) -> Iterable[tuple[list[int], list[int]]]:
    """Return the connected components of a bipartite graph."""
    nodes = [(side, number) for side, numbers in enumerate((old, new)) for number in numbers]
    index = {node: at for at, node in enumerate(nodes)}
    ends = np.array([(index[0, a], index[1, b]) for a, b in links], np.intp).reshape(-1, 2)
    groups: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for (side, number), group in zip(
        nodes, connected_groups(len(nodes), *ends.T.copy()), strict=True
    ):
        groups[group][side].append(number)
    return groups.values()
