"""`CellsFromNuclei`: on generated stains beside a seeded watershed, and on phase contrast."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from scipy import ndimage as ndi
from skimage import filters, segmentation

import napari_fuzzyseg as fs
from benchmarks.cases import Contender, Example, QualityCase, SpeedCase, read_set
from benchmarks.examples import off_the_examples, outlined, unseen_f1
from benchmarks.scores import object_f1
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array

Stain = Literal["cytoplasm", "membrane"]
STAINS = get_args(Stain)


def varied(stain: Stain, seed: int) -> Example:
    """Draw every property of a scene at random."""
    rng = np.random.default_rng([seed, stain == "membrane"])
    radius, size = 5 * 3 ** rng.random(), rng.uniform(1.7, 3.5)
    drawn: dict[str, Any] = {
        "radius": radius,
        "size": size,
        "shape": (int(min(14 * radius * size, 480)),) * 2,
        "crowding": rng.choice([0.8, 1, 1.2, 3]),
        "elongation": rng.uniform(1, 3),
        "off_centre": rng.uniform(0, 0.6),
        "variation": rng.choice([1.2, 2, 5]),
        "interior": rng.choice([0, 0.3, 1, 1.5] if stain == "cytoplasm" else [0, 0, 0.15, 0.4]),
        "seams": rng.choice([0, 0.2, 0.5]),
        "dome": rng.choice([0, 0.3, 0.6]),
        "gaps": rng.choice([0, 0.1, 0.25]),
        "texture": rng.uniform(0, 0.2),
        "lighting": rng.uniform(0, 0.5),
        "blur": rng.uniform(0.6, 2),
        "noise": 0.03 * 8 ** rng.random(),
    }
    image, truth, nuclei = scenes.stained_cells(stain, seed, **drawn)
    return Example(image, truth, {"seeds": nuclei, "channel_axis": 0}, str(drawn))


def mean_iou(labels: Array, truth: Array) -> float:
    """The intersection over union of each true cell and the cell of its number."""
    sizes = [np.bincount(a, minlength=truth.max() + 1)[1:] for a in (labels.ravel(), truth.ravel())]
    both = np.bincount(truth[labels == truth], minlength=truth.max() + 1)[1:]
    return float(np.mean(both / (sizes[0] + sizes[1] - both)))


def seeded_watershed(stain: Stain, example: Example) -> Array:
    """scikit-image's, told the channel and the stain, and set up to suit it."""
    seeds = example.facts["seeds"]
    smooth = filters.gaussian(example.image[1], 1.5)
    if stain == "cytoplasm":
        cells = (smooth > filters.threshold_li(smooth[::4, ::4])) | (seeds > 0)
        return segmentation.watershed(ndi.distance_transform_edt(seeds == 0), seeds, mask=cells)
    gaps, outside = ndi.distance_transform_edt(seeds == 0), seeds.max() + 1
    radius = np.sqrt(np.count_nonzero(seeds) / seeds.max() / np.pi)
    labels = segmentation.watershed(smooth, np.where(gaps > 3 * radius, outside, seeds))
    return labels * (labels != outside)


def from_examples(method: fs.CellsFromNuclei, example: Example) -> Array:
    return off_the_examples(fs.segment(example.image, method, **example.facts).labels, example)


def quality(data: Path) -> Iterator[QualityCase]:
    for stain in STAINS:
        examples = [varied(stain, seed) for seed in range(60)]
        contenders: dict[str, Contender] = {
            "CellsFromNuclei": fs.CellsFromNuclei(),
            "scikit-image's seeded watershed": partial(seeded_watershed, stain),
            "by a distance": fs.CellsFromNuclei(stain="none"),
        }
        yield QualityCase(f"generated {stain}, F1", examples, object_f1, contenders)
        yield QualityCase(f"generated {stain}, mean IoU", examples, mean_iou, contenders)
    images = list(read_set(data / "cells-phase"))
    nuclei = [fs.segment(e.image, fs.WatershedFCM(channel=0), channel_axis=-1) for e in images]
    for draw in range(3):
        examples = [outlined(e.image, e.truth, draw) for e in images]
        examples = [
            replace(e, facts={**e.facts, "seeds": found.labels})
            for e, found in zip(examples, nuclei, strict=True)
        ]
        contenders = {
            "from examples": partial(from_examples, fs.CellsFromNuclei()),
            "by a distance": partial(from_examples, fs.CellsFromNuclei(stain="none")),
        }
        name = f"cells-phase, F1 of the others, draw {draw}"
        yield QualityCase(name, examples, unseen_f1, contenders)


def speed(data: Path) -> Iterator[SpeedCase]:
    for stain, radius in product(STAINS, (5, 10)):
        image, _, nuclei = scenes.stained_cells(stain, shape=(1000, 1000), radius=radius)
        example = Example(image, facts={"seeds": nuclei, "channel_axis": 0})
        yield SpeedCase(
            f"CellsFromNuclei, 1 MP {stain}, nuclei of radius {radius}",
            partial(fs.segment, image, fs.CellsFromNuclei(), **example.facts),
            {"scikit-image's seeded watershed": partial(seeded_watershed, stain, example)},
        )
