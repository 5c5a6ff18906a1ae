"""`WatershedFCM` from examples: beside the unaided method, with ablations, and carried over."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import ndimage as ndi
from skimage import feature, future, segmentation

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from benchmarks.scores import object_f1
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.watershed.examples import training
from napari_fuzzyseg.methods.watershed.examples.complement import Complement
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters

SETS = (
    "nuclei-u2os",
    "nuclei-monuseg",
    "nuclei-ki67",
    "particles-emps",
    "cells-cornea",
    "bacteria-ecoli",
    "cells-phase",
    "nuclei-dsb2018",
    "seeds-sorghum",
)
SIDE = 1000  # of the 1 MP image


def outlined(image: Array, truth: Array, seed: int, count: int = 3) -> Example:
    """Outline up to half of the true objects, and dab the background. The truth is the others."""
    n_objects = np.count_nonzero(np.unique(truth))
    examples = scenes.outlines(truth, seed, count=min(count, max(n_objects // 2, 1)))
    facts: dict[str, Any] = {"examples": examples}
    if np.mean(truth == 0) > 0.02:
        facts["background"] = scenes.dabs(truth == 0, seed, per_class=24)
    if image.ndim > truth.ndim:
        facts["channel_axis"] = -1
    return Example(image, truth * (examples == 0), facts)


def unseen(example: Example, without: Sequence[str] = ()) -> Array:
    """Segment without some of the facts, and leave out what lies mostly on the examples."""
    facts = {name: value for name, value in example.facts.items() if name not in without}
    return off_the_examples(fs.segment(example.image, fs.WatershedFCM(), **facts).labels, example)


def off_the_examples(labels: Array, example: Example) -> Array:
    """Leave out the objects that lie mostly on the examples."""
    on_examples = np.bincount(labels.ravel(), example.facts["examples"].ravel() > 0)
    return labels * (2 * on_examples <= np.bincount(labels.ravel()))[labels]


def unseen_f1(labels: Array, truth: Array) -> float:
    """Object F1, which is 1 if there is nothing left to find and nothing is found."""
    return object_f1(labels, truth) if labels.any() or truth.any() else 1.0


def learned_alone(example: Example, without: Sequence[str] = ()) -> Array:
    """Segment without the complement, which would hide what an ablation costs."""
    with patch.object(Complement, "fit", lambda *_: None):
        return unseen(example, without)


def with_fixed_clusters(example: Example) -> Array:
    with (
        patch.object(training, "anchored_priors", lambda *_: Clusters.around(0)),
        patch.object(training, "FIRMNESS", 1e9),
    ):
        return learned_alone(example)


def without_self_training(example: Example) -> Array:
    with patch.object(training, "found_pixels", lambda *_: {}):
        return learned_alone(example)


CONTENDERS: dict[str, Callable[[Example], Array]] = {
    "from examples": unseen,
    "unaided": partial(unseen, without=("examples", "background")),
    "learned alone": learned_alone,
    "without strokes": partial(learned_alone, without=("background",)),
    "without self-training": without_self_training,
    "with fixed clusters": with_fixed_clusters,
}


def quality(data: Path) -> Iterator[QualityCase]:
    for name in SETS:
        examples = [
            outlined(e.image, e.truth, seed) for seed, e in enumerate(read_set(data / name))
        ]
        yield QualityCase(f"{name}, F1 of the others", examples, unseen_f1, CONTENDERS)
    examples = [outlined(*scenes.dividing_cells(seed), seed) for seed in range(10)]
    yield QualityCase("dividing cells, F1 of the others", examples, unseen_f1, CONTENDERS)
    for name in ("nuclei-u2os", "cells-cornea", "bacteria-ecoli"):
        first, *others = read_set(data / name)
        facts = outlined(first.image, first.truth, 0, count=10).facts
        model = fs.fit(first.image, fs.WatershedFCM(), **facts)
        yield QualityCase(
            f"{name}, the other images",
            others,
            object_f1,
            {"ten examples on the first": model},
        )


def speed(data: Path) -> Iterator[SpeedCase]:
    for name, scene in (
        ("grey", scenes.touching_nuclei()),
        ("RGB", _first(data, "nuclei-monuseg")),
    ):
        example = outlined(*_tiled(*scene), 0)
        yield SpeedCase(
            f"WatershedFCM from three examples, 1 MP {name}",
            partial(fs.segment, example.image, fs.WatershedFCM(), **example.facts),
            {"scikit-image's trainable segmentation and watershed": partial(_forest, example)},
        )


def _first(data: Path, name: str) -> tuple[Array, Array]:
    example = next(read_set(data / name))
    return example.image, example.truth


def _tiled(image: Array, truth: Array) -> tuple[Array, Array]:
    """Repeat a scene up to 1 MP, with a number for each object."""
    rows, columns = (np.arange(SIDE) for _ in range(2))
    at = np.ix_(rows % truth.shape[0], columns % truth.shape[1])
    copies = np.add.outer(10 * (rows // truth.shape[0]), columns // truth.shape[1])
    return image[at], (truth[at] + copies * int(truth.max())) * (truth[at] > 0)


def _forest(example: Example) -> Array:
    """A random forest of background, rim and interior, then a watershed from the interiors."""
    from sklearn.ensemble import RandomForestClassifier

    outlines, axis = example.facts["examples"], example.facts.get("channel_axis")
    zones = np.select(
        [segmentation.find_boundaries(outlines), outlines > 0, example.facts["background"] > 0],
        [2, 3, 1],
    )
    features = feature.multiscale_basic_features(example.image, sigma_max=8, channel_axis=axis)
    forest = future.fit_segmenter(zones, features, RandomForestClassifier(50, random_state=0))
    zones = future.predict_segmenter(features, forest)
    return segmentation.watershed(-zones, ndi.label(zones == 3)[0], mask=zones > 1)
