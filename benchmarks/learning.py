"""Learning from corrections: F1 of the unreviewed objects and of the next image, before and after.

`python -m benchmarks.learning DATA` prints the table for the odd-numbered images.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

import napari_fuzzyseg as fs
from benchmarks.cases import Example
from benchmarks.editing import examples_of
from benchmarks.examples import unseen_f1
from benchmarks.faults import Match, by_scikit_image, by_watershed_fcm
from benchmarks.scores import object_f1
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.learning.lesson import suits
from napari_fuzzyseg.edit.places import Place

SETS = (
    "nuclei-dsb2018",
    "nuclei-u2os",
    "particles-emps",
    "nuclei-monuseg",
    "nuclei-ki67",
    "cells-cornea",
    "bacteria-ecoli",
)
PLACES = 10  # that are reviewed, or a third as many as there are objects


def review(editor: fs.Editor, truth: Array, *, accepts: bool) -> None:
    """Go through the most doubtful places, and paint the truth over those that are wrong."""
    n_places, seen = min(max(len(np.unique(truth)) // 3, 1), PLACES), set()
    for _ in range(n_places):
        place = next((each for each in editor.places() if each.point not in seen), None)
        if place is None:
            return
        seen.add(place.point)
        if not _repaint(editor.labels, truth, place) and accepts:
            editor.accept(place.point)


def _repaint(labels: Array, truth: Array, place: Place) -> bool:
    """Correct a place as with the brush, and tell whether it needed that."""
    match, number = Match.of(labels, truth), place.number
    if number:
        concerned = np.flatnonzero(match.holds[number] | match.lies_in[number])
        if number not in match.wrong and len(concerned) < 2:
            return False
        labels[labels == number] = 0
    else:
        true = truth[place.point]
        if not true or 2 * match.shared[0, true] <= match.shared[:, true].sum():
            return False
        concerned = np.array([true])
    for fresh, true in enumerate(concerned, len(match.shared)):
        labels[np.isin(labels, np.flatnonzero(match.lies_in[:, true]))] = 0
        labels[(truth == true) & (labels == 0)] = fresh
    return True


def unreviewed_f1(labels: Array, truth: Array, reviewed: Array) -> float:
    """Score what lies mostly beside the reviewed objects."""

    def others(objects: Array) -> Array:
        return objects * ~Match.of(objects, reviewed).lies_in.any(axis=1)[objects]

    return unseen_f1(others(labels), others(truth))


def trial(example: Example, labels: Array, following: Example, accepts: bool) -> dict[str, float]:
    """Review an image and learn. Return the scores, or none if there was nothing to learn from."""
    editor, truth = fs.Editor(example.image, labels, **example.facts), example.truth
    review(editor, truth, accepts=accepts)
    before = editor.labels.copy()
    reviewed = before * ~np.isin(before, editor.doubtful())
    try:
        model = editor.learn()
    except fs.InputError:
        return {}
    plain = fs.segment(editor.image, fs.WatershedFCM(), examples=reviewed).labels
    results = {"before": before, "after": editor.labels, "plain": plain}
    scores = {name: unreviewed_f1(each, truth, reviewed > 0) for name, each in results.items()}
    image = fs.Image.of(following.image, **following.facts)
    if model is not None and image.n_channels == editor.image.n_channels:
        unaided, carried = (
            object_f1(fs.segment(image, each).labels, following.truth)
            for each in (model.method, model)
        )
        scores |= {"unaided": unaided, "carried": carried}
        scores["next"] = carried if suits(model, image) else unaided
    return scores


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("sets", nargs=-1)
@click.option("--accepts/--fixes-only", default=True, help="Whether right objects are accepted.")
@click.option("--scikit-image", is_flag=True, help="Start from its labels, not WatershedFCM's.")
@click.option("--even", is_flag=True, help="Use the images on which the constants were tuned.")
def main(data: Path, sets: tuple[str, ...], accepts: bool, scikit_image: bool, even: bool) -> None:
    """Print the mean F1, and in brackets the worst change on any image."""
    print(
        "| Set | Images | Before | After | Examples alone | Models | Unaided | Next | Unchecked |"
    )
    print("|---" * 9 + "|")
    label = by_scikit_image if scikit_image else by_watershed_fcm
    for name in sets or SETS:
        examples = examples_of(data / name)
        trials = (
            trial(each, label(each, name, i), examples[(i + 1) % len(examples)], accepts)
            for i, each in list(enumerate(examples))[not even :: 2]
        )
        rows = pd.DataFrame(list(filter(None, trials)))
        first, second = (
            _cells(rows, "before", "after", "plain"),
            _cells(rows, "unaided", "next", "carried"),
        )
        print(f"| {name} | {first} | {second} |", flush=True)


def _cells(rows: pd.DataFrame, base: str, *others: str) -> str:
    if base not in rows:
        return "0" + " |" * (len(others) + 1)
    changes = (f"{rows[n].mean():.3f} ({(rows[n] - rows[base]).min():+.2f})" for n in others)
    return " | ".join([str(rows[base].count()), f"{rows[base].mean():.3f}", *changes])


if __name__ == "__main__":
    main()
