"""A simulated annotator, who corrects `WatershedFCM`'s result with the editor's gestures alone.

`python -m benchmarks.annotation DATA` prints how many gestures it takes for each error.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

import napari_fuzzyseg as fs
from benchmarks.cases import Example
from benchmarks.editing import click_in, examples_of
from benchmarks.faults import Match, by_watershed_fcm
from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.learning.differences import differences

SETS = ("nuclei-dsb2018", "nuclei-u2os", "particles-emps")
GOAL = 0.98
TRIES = 2  # of each gesture on one true object
SHARED = 0.3  # the share of a true object from which a label is seen to cover it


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
    """Sees the truth, and clicks loosely. It undoes a gesture that fails, and tries again."""

    example: Example
    editor: fs.Editor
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
            false = [
                found
                for found in match.wrong
                if 2 * match.shared[found, 0] > match.shared[found].sum()
                and not match.holds[found].any()
            ]
            options = [each for each in self._options(match) if self._tries[each[:2]] < TRIES]
            if options and not false:
                self._attempt(match, *min(options, key=lambda each: self._tries[each[:2]]))
            elif doomed := [*false, *match.wrong]:
                self.gestures["remove"] += 1
                self.editor.remove(self._click(self.editor.labels == doomed[0]))
            else:
                return False
        return True

    def _click(self, mask: Mask) -> tuple[int, ...]:
        return click_in(mask, self.rng, self.example.facts.get("spacing"))

    def _options(self, match: Match) -> Iterator[tuple[str, int, Callable[[], list[Mask]]]]:
        """Yield a gesture, the true object that it is for, and where to click, likeliest first."""
        lies_in, wrong = match.lies_in, match.wrong
        covers = match.shared > SHARED * match.shared.sum(axis=0)
        covers[0] = covers[:, 0] = False
        unmatched = self.rng.permutation(match.unmatched)
        for true in unmatched:
            for found in np.flatnonzero(covers[:, true]):
                for other in np.flatnonzero(covers[found] | lies_in[found]):
                    if other != true:
                        yield "split", true, partial(self._where, (found, other), (found, true))
        for true in np.flatnonzero(lies_in[wrong].any(axis=0) & (lies_in.sum(axis=0) > 1)):
            pieces = [(found, true) for found in np.flatnonzero(lies_in[:, true])]
            yield "merge", true, partial(self._where, *pieces)
        for true in unmatched:
            if (
                2 * match.shared[0, true] > match.shared[:, true].sum()
                and not lies_in[:, true].any()
            ):
                yield "add", true, partial(self._where, (0, true))

    def _where(self, *pairs: tuple[int, int]) -> list[Mask]:
        return [
            (self.editor.labels == found) & (self.example.truth == true) for found, true in pairs
        ]

    def _attempt(
        self, before: Match, name: str, true: int, where: Callable[[], list[Mask]]
    ) -> None:
        self._tries[name, true] += 1
        self.gestures[name] += 1
        try:
            getattr(self.editor, name)(*map(self._click, where()))
        except fs.InputError:
            self.failures[name] += 1
            return
        if not _has_helped(name, before, self.match, true):
            self.failures[name] += 1
            self.gestures["undo"] += 1
            self.editor.undo()


def _has_helped(gesture: str, before: Match, after: Match, true: int) -> bool:
    """An added object must be right. A split or a merge need only get nearer."""
    least = 0.5 if gesture == "add" else before.iou[:, true].max()
    return bool(after.iou[:, true].max() > least)


def annotate(example: Example, labels: Array, seed: int) -> dict[str, float]:
    """Correct one image, and return the counts."""
    editor = fs.Editor(example.image, labels, **example.facts)
    annotator = Annotator(example, editor, np.random.default_rng(seed))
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
    names = "add", "split", "merge", "remove"
    print(
        "| Set | Never arrive | Errors | Gestures for each | Held-out half | Median image |",
        " | ".join(names),
        "|",
    )
    print("|---" * 10 + "|")
    for name in sets or SETS:
        rows = pd.DataFrame(
            annotate(example, by_watershed_fcm(example, name, index), index)
            for index, example in enumerate(examples_of(data / name))
        )
        total, odd, worked = rows.sum(), rows[1::2].sum(), rows[rows.gestures > 0]
        cells = [
            f"{(~rows.arrived).sum()} of {len(rows)}",
            f"{total.mended:.0f}",
            *(f"{each.gestures / max(each.mended, 1):.2f}" for each in (total, odd)),
            f"{(worked.gestures / worked.mended.clip(lower=1)).median():.2f}",
            *(f"{total.get(n, 0):.0f} ({total.get(f'failed {n}', 0):.0f})" for n in names),
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
