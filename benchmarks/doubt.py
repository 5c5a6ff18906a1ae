"""How well doubt ranks wrong objects above right ones, and how often a probable miss is one.

`python -m benchmarks.doubt table DATA` scores it, and `weights DATA` fits and ablates the cues.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd
from skimage import measure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import napari_fuzzyseg as fs
from benchmarks.cases import Example
from benchmarks.editing import examples_of
from benchmarks.faults import SOURCES, Match
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.doubt.cues import OFFSET, WEIGHTS, measure_cues
from napari_fuzzyseg.edit.doubt.scene import Scene
from napari_fuzzyseg.edit.fingerprints import Runs

TUNED_ON = ("nuclei-dsb2018", "nuclei-u2os", "particles-emps")
OTHERS = (
    "nuclei-monuseg",
    "nuclei-ki67",
    "cells-cornea",
    "seeds-sorghum",
    "bacteria-ecoli",
    "nuclei3d-synthetic",
)
OWN_WEIGHT = 3  # in the fit, of WatershedFCM's faults against other sources'
LIKELY = 0.3  # the doubt from which a miss counts as probable

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))


def labelled(data: Path, name: str, step: int = 1) -> Iterator[tuple[dict, Example, Array]]:
    """Yield a description, an example and labels of it, for each image and source of labels."""
    for index, example in list(enumerate(examples_of(data / name)))[::step]:
        for source, make in SOURCES.items():
            if (labels := make(example, name, index)).any():
                yield {"set": name, "source": source, "image": index}, example, labels


def places_of(example: Example, labels: Array) -> pd.DataFrame:
    """List the places with their verdicts, and the true objects that lack both label and place."""
    match = Match.of(labels, example.truth)
    wrong, stand_in = set(match.wrong), size_and_solidity(labels)
    missed = set(np.flatnonzero(2 * match.shared[0] > match.shared.sum(axis=0))) - {0}
    rows = []
    for place in fs.Editor(example.image, labels, **example.facts).places():
        row = {"kind": place.kind.value, "doubt": place.doubt}
        if number := place.number:
            row |= {"wrong": number in wrong, "stand-in": stand_in[number]}
            row["named"] = number in wrong and match.fault(number) == place.kind
        elif place.doubt >= LIKELY:
            row["wrong"] = example.truth[place.point] in missed
            missed.discard(example.truth[place.point])
        else:
            continue
        rows.append(row)
    return pd.DataFrame(rows + [{"kind": "overlooked", "wrong": True}] * len(missed))


def size_and_solidity(labels: Array) -> dict[int, float]:
    """The stand-in: how far the size is from the median, and what the convex hull adds."""
    regions = measure.regionprops(labels)
    median = np.median([region.area for region in regions])
    return {
        region.label: abs(np.log(region.area / median))
        + (5 * (1 - region.solidity) if labels.ndim == 2 else 0)
        for region in regions
    }


def auc(objects: pd.DataFrame, score: str = "doubt") -> float:
    return roc_auc_score(objects.wrong, objects[score]) if objects.wrong.nunique() > 1 else np.nan


def both_aucs(objects: pd.DataFrame, score: str = "doubt") -> Array:
    """Return the AUC of all objects, and its mean over the images that have both kinds."""
    per_image = pd.Series([auc(own, score) for _, own in objects.groupby("image")], dtype=float)
    return np.array([auc(objects, score), per_image.mean()])


@click.group()
def main() -> None:
    """Measure the doubt in objects."""


@main.command()
@data_argument
@click.argument("sets", nargs=-1)
def table(data: Path, sets: tuple[str, ...]) -> None:
    """Print the pooled / per-image AUC, and the precision and recall of the probable misses."""
    print("| Set | Labels | Wrong | Held-out half | All | Stand-in | Named | Misses | Recall |")
    print("|---" * 9 + "|")
    for name in sets or (*TUNED_ON, *OTHERS):
        places = pd.concat(
            places_of(*case).assign(**about) for about, *case in labelled(data, name)
        )
        for source, own in places.groupby("source", sort=False):
            objects, misses = own.dropna(subset="stand-in"), own[own.kind == "missed"]
            n_wrong, n_hits = objects.wrong.sum(), misses.wrong.sum()
            aucs = both_aucs(objects[objects.image % 2 == 1]), both_aucs(objects)
            cells = [
                f"{n_wrong} of {len(objects)}",
                *("{:.3f} / {:.3f}".format(*each) for each in aucs),
                "{:.2f} / {:.2f}".format(*both_aucs(objects, "stand-in")),
                f"{objects.named.sum() / max(n_wrong, 1):.0%}",
                f"{n_hits} of {len(misses)}",
                f"{n_hits} of {n_hits + (own.kind == 'overlooked').sum()}",
            ]
            print(f"| {name} | {source} | {' | '.join(cells)} |", flush=True)


@main.command()
@data_argument
def weights(data: Path) -> None:
    """Fit the cues on the even-numbered images, then again without each, and print the AUCs."""
    cases = (case for name in TUNED_ON for case in labelled(data, name, step=2))
    objects = pd.concat(_cues_of(*case).assign(**about) for about, *case in cases)
    print(
        "| Cue | Weight | Fitted | AUC without it | With all merges as wrong |\n" + "|---" * 5 + "|"
    )
    model, aucs = _fit(objects, list(WEIGHTS))
    cells = "{:.3f} / {:.3f} | {:.3f} / {:.3f}".format
    print(f"| offset | {OFFSET} | {model.intercept_[0]:.1f} | {cells(*aucs)} |")
    for (cue, weight), fitted in zip(WEIGHTS.items(), model.coef_[0], strict=True):
        _, aucs = _fit(objects, [other for other in WEIGHTS if other != cue])
        print(f"| {cue} | {weight} | {fitted:.1f} | {cells(*aucs)} |")


def _cues_of(example: Example, labels: Array) -> pd.DataFrame:
    runs, match = Runs.of(labels), Match.of(labels, example.truth)
    scene = Scene.of(fs.Image.of(example.image, **example.facts).frame(), runs)
    wrong, merged = np.isin(runs.numbers, match.wrong), match.holds.sum(axis=1)[runs.numbers] > 1
    # The larger of two merged objects may be matched, but the merge still needs correcting.
    return pd.DataFrame(measure_cues(scene))[1:].assign(wrong=wrong, faulty=wrong | merged)


def _fit(objects: pd.DataFrame, cues: Sequence[str]) -> tuple[LogisticRegression, Array]:
    """Return a regression, and its mean AUCs for wrong and for faulty objects."""
    by_image = objects.groupby(["set", "source", "image"]).wrong
    crowd = by_image.transform("size") ** 0.5
    shares = crowd.mean() / crowd * ~by_image.transform("all")
    shares *= np.where(objects.faulty == objects.wrong, 1, 0.5)
    shares *= np.where(objects.source == next(iter(SOURCES)), OWN_WEIGHT, 1)
    model = LogisticRegression().fit(objects[cues], objects.faulty, shares)
    scored = objects.assign(doubt=model.decision_function(objects[cues]))
    groups = [own for _, own in scored.groupby(["set", "source"])]
    aucs = [[*both_aucs(own), *both_aucs(own.assign(wrong=own.faulty))] for own in groups]
    return model, np.average(aucs, axis=0, weights=[own.image.nunique() for own in groups])


if __name__ == "__main__":
    main()
