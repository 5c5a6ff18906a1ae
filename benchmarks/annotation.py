"""A simulated annotator, who corrects `WatershedFCM`'s result with the editor.

`python -m benchmarks.annotation DATA` prints how many gestures it takes for each error.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import ndimage as ndi
from skimage.measure import regionprops

import napari_fuzzyseg as fs
from benchmarks.cases import Example
from benchmarks.editing import click_in, drag_across, examples_of
from benchmarks.faults import Match, by_watershed_fcm
from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import box_of, corner
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.learning.differences import differences

SETS = ("nuclei-dsb2018", "nuclei-u2os", "particles-emps")
GOAL = 0.98
SHARED = 0.3  # the share of a true object from which a label is seen to cover it

KITS = {
    "clicks": {"split": 2, "merge": 2, "add": 2},
    "and drags": {"split": 1, "cut": 1, "merge": 2, "add": 1, "outline": 2},
    "and the brush": {"split": 1, "cut": 1, "merge": 1, "add": 1, "outline": 1, "paint": 1},
}
"""How often each gesture is tried on one true object. A second try aims elsewhere in it."""

Option = tuple[str, int, Callable[[], object]]


def count_errors(labels: Array, truth: Array) -> int:
    """Count a false object, a miss, a wrong outline or an object in pieces as one error each.

    A clump counts as many as it has objects too few, and any other tangle as one.
    """
    tangles = [each for each in differences(labels, truth) if not each.is_slight]
    return sum(max(len(each.new) - len(each.old), 1) for each in tangles)


def f1_of(match: Match) -> float:
    hits = np.count_nonzero(match.iou > 0.5)
    return 2 * hits / (2 * hits + len(match.wrong) + len(match.unmatched))


@dataclass
class Annotator:
    """Sees the truth, and aims loosely. It undoes a gesture that fails, and tries the next."""

    example: Example
    editor: fs.Editor
    kit: dict[str, int]
    rng: np.random.Generator
    gestures: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    _tries: Counter[tuple[str, int]] = field(default_factory=Counter)

    @property
    def match(self) -> Match:
        return Match.of(self.editor.labels, self.example.truth)

    def correct(self) -> bool:
        """Work until F1 reaches the goal or nothing is left to try, and tell which.

        False objects go first, and a second try waits until every error has had its first.
        """
        while f1_of(match := self.match) < GOAL:
            to_redraw = {self._under_middle(true) for true in self._to_outline(match)}
            false = [
                found
                for found in match.wrong
                if 2 * match.shared[found, 0] > match.shared[found].sum()
                and not match.holds[found].any()
                and found not in to_redraw
            ]
            options = [each for each in self._options(match) if self._may_try(*each[:2])]
            if options and not false:
                self._attempt(match, *min(options, key=lambda each: self._tries[each[:2]]))
            elif doomed := [*false, *match.wrong]:
                self.gestures["remove"] += 1
                self.editor.remove(self._click(self.editor.labels == doomed[0]))
            else:
                return False
        return True

    def _may_try(self, name: str, true: int) -> bool:
        return self._tries[name, true] < self.kit.get(name, 0)

    def _options(self, match: Match) -> Iterator[Option]:
        """Yield a gesture, the true object that it is for, and the act, likeliest first."""
        lies_in, wrong = match.lies_in, match.wrong
        covers = match.shared > SHARED * match.shared.sum(axis=0)
        covers[0] = covers[:, 0] = False
        unmatched = self.rng.permutation(match.unmatched)
        clumps = [
            (found, other, true)
            for true in unmatched
            for found in np.flatnonzero(covers[:, true])
            for other in np.flatnonzero(covers[found] | lies_in[found])
            if other != true
        ]
        for found, other, true in clumps:
            yield "split", true, partial(self._by_clicks, "split", (found, other), (found, true))
        for found, other, true in clumps:
            yield "cut", true, partial(self._cut, found, other, true)
        for true in np.flatnonzero(lies_in[wrong].any(axis=0) & (lies_in.sum(axis=0) > 1)):
            pieces = [(found, true) for found in np.flatnonzero(lies_in[:, true])]
            yield "merge", true, partial(self._by_clicks, "merge", *pieces)
        for true in unmatched:
            is_missed = 2 * match.shared[0, true] > match.shared[:, true].sum()
            if is_missed and not lies_in[:, true].any():
                yield "add", true, partial(self._by_clicks, "add", (0, true))
        for true in self._to_outline(match):
            yield "outline", true, partial(self._outline, true)
        for true in unmatched:
            yield "paint", true, partial(self._paint, true)

    def _to_outline(self, match: Match) -> list[int]:
        """Return the true objects that have room, and no right object under their middle."""
        spare, sizes = {0, *match.wrong}, match.shared.sum(axis=0)
        return [
            true
            for true in match.unmatched
            if self._may_try("outline", true)
            and (found := self._under_middle(true)) in spare
            and match.shared[list({0, found}), true].sum() > (1 - SHARED) * sizes[true]
        ]

    def _under_middle(self, true: int) -> int:
        return int(self.editor.labels[self._middles[true]])

    @cached_property
    def _middles(self) -> dict[int, tuple[int, ...]]:
        regions = regionprops(self.example.truth)
        return {each.label: tuple(map(round, each.centroid)) for each in regions}

    def _attempt(self, before: Match, name: str, true: int, act: Callable[[], object]) -> None:
        self._tries[name, true] += 1
        self.gestures[name] += 1
        labels = self.editor.labels.copy()
        with suppress(fs.InputError):
            act()
        if _has_helped(name, before, self.match, true):
            return
        self.failures[name] += 1
        is_changed = labels != self.editor.labels
        # A drag replaces the outline under it, so that one needs no undo.
        will_be_redrawn = name == "add" and self._may_try("outline", true)
        if is_changed.any() and not (will_be_redrawn and is_changed[self._middles[true]]):
            self.gestures["undo"] += 1
            self.editor.undo()

    def _click(self, mask: Mask) -> tuple[int, ...]:
        return click_in(mask, self.rng, self.example.facts.get("spacing"))

    def _shared(self, found: int, true: int) -> Mask:
        return np.asarray((self.editor.labels == found) & (self.example.truth == true))

    def _by_clicks(self, name: str, *pairs: tuple[int, int]) -> None:
        getattr(self.editor, name)(*(self._click(self._shared(*pair)) for pair in pairs))

    def _cut(self, found: int, *pair: int) -> None:
        """Drag a straight line along the pixels that are equally near to two true objects."""
        box = box_of(clump := self.editor.labels == found)
        a, b = (ndi.distance_transform_edt(~self._shared(found, true)[box]) for true in pair)
        gap = np.where(clump[box], np.abs(a - b), np.inf)
        self.editor.cut((drag_across(gap <= gap.min() + 1, self.rng) + corner(box)).tolist())

    def _outline(self, true: int) -> None:
        self.editor.outline(*drag_across(self.example.truth == true, self.rng))

    def _paint(self, true: int) -> None:
        """Stand in for napari's brush or polygon, which is taken to be exact."""
        labels, pixels = self.editor.labels, np.nonzero(self.example.truth == true)
        self.editor.apply(Change.of(labels.shape, pixels, labels[pixels], labels.max() + 1))


def _has_helped(gesture: str, before: Match, after: Match, true: int) -> bool:
    """A new outline must be right. A split, a cut or a merge need only get nearer."""
    least = before.iou[:, true].max() if gesture in {"split", "cut", "merge"} else 0.5
    return bool(after.iou[:, true].max() > least)


def annotate(example: Example, labels: Array, kit: str, seed: int) -> dict[str, float]:
    """Correct one image, and return the counts."""
    editor = fs.Editor(example.image, labels, **example.facts)
    annotator = Annotator(example, editor, KITS[kit], np.random.default_rng(seed))
    has_arrived = annotator.correct()
    return {
        "arrived": has_arrived,
        "mended": count_errors(labels, example.truth) - count_errors(editor.labels, example.truth),
        "gestures": annotator.gestures.total(),
        **annotator.gestures,
        **{f"failed {name}": count for name, count in annotator.failures.items()},
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("sets", nargs=-1)
def main(data: Path, sets: tuple[str, ...]) -> None:
    """Print the gestures for each error mended. Undos count, and so do images that never arrive."""
    names = "add", "outline", "split", "cut", "merge", "remove", "paint"
    columns = "Set", "With", "Never arrive", "Errors", "Gestures for each", "Odd images"
    print("|", " | ".join([*columns, "Median image", *names]), "|")
    print("|---" * 14 + "|")
    for name in sets or SETS:
        examples = examples_of(data / name)
        results = [by_watershed_fcm(each, name, index) for index, each in enumerate(examples)]
        for kit in KITS:
            rows = pd.DataFrame(
                annotate(example, results[index], kit, index)
                for index, example in enumerate(examples)
            )
            total, odd, worked = rows.sum(), rows[1::2].sum(), rows[rows.gestures > 0]
            cells = [
                f"{(~rows.arrived).sum()} of {len(rows)}",
                f"{total.mended:.0f}",
                *(f"{each.gestures / max(each.mended, 1):.2f}" for each in (total, odd)),
                f"{(worked.gestures / worked.mended.clip(lower=1)).median():.2f}",
                *(_uses(total.get(n, 0), total.get(f"failed {n}", 0)) for n in names),
            ]
            print(f"| {name} | {kit} | {' | '.join(cells)} |", flush=True)


def _uses(count: float, failed: float) -> str:
    return f"{count:.0f} ({failed:.0f})" if count else ""


if __name__ == "__main__":
    main()
