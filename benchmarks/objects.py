"""Touching objects: `WatershedFCM` and the watershed kernel beside their peers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from skimage import color, feature, filters, segmentation, transform
from skimage import data as samples

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from benchmarks.scores import object_f1
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.scenes import touching_nuclei

SIDE = 2000  # of the 4 MP images
SETS = {  # for the recipe: the distances to try and whether the objects are dark
    "nuclei-dsb2018": ((5, 8, 12), False),
    "nuclei-u2os": ((25, 40), False),
    "nuclei-monuseg": ((6, 10), True),
    "nuclei-ki67": ((8, 12), True),
    "particles-emps": ((15, 40), True),
    "cells-cornea": ((4, 7), False),
    "bacteria-ecoli": ((5, 12), True),
    "cells-phase": ((10, 20), False),
    "seeds-sorghum": ((10, 15, 20), False),
    "nuclei3d-synthetic": ((2, 3, 4, 6), False),
    "nuclei3d-embryo": ((3, 6), False),
}
AS_BINARY = ("nuclei-dsb2018", "seeds-sorghum", "nuclei3d-synthetic")


def distance_recipe(example: Example, sigma: float, min_distance: int, dark: bool = False) -> Array:
    """scikit-image's recipe: Otsu's threshold, then a watershed from the distance's peaks."""
    image = example.image
    grey = color.rgb2gray(image) if image.ndim > example.truth.ndim else image
    smooth = filters.gaussian(grey, sigma)
    mask = (smooth > filters.threshold_otsu(smooth)) != dark
    distance = ndi.distance_transform_edt(mask, example.facts.get("spacing"))
    peaks = feature.peak_local_max(distance, min_distance, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


def tuned_recipe(
    examples: Sequence[Example], distances: Sequence[int], dark: bool
) -> Callable[..., Array]:
    """Return the recipe at the setting that scores best on the even-numbered examples."""
    recipes = [
        partial(distance_recipe, sigma=sigma, min_distance=distance, dark=dark)
        for sigma, distance in product((0.5, 1, 2), distances)
    ]
    return max(recipes, key=lambda run: sum(object_f1(run(e), e.truth) for e in examples[::2]))


def with_prior_clusters(example: Example) -> Array:
    """The ablation of fuzzy c-means: the same model, with its clusters left at their priors."""
    model = fs.fit(example.image, fs.WatershedFCM(), **example.facts)
    fixed = model.replace(clusters=model.appearance.prior_clusters)
    return fs.segment(example.image, fixed, **example.facts).labels


def examples_of(folder: Path) -> list[Example]:
    examples = list(read_set(folder))
    if folder.name == "cells-phase":  # its other channel shows the nuclei
        return [replace(example, image=example.image[..., 1]) for example in examples]
    if folder.name == "nuclei3d-embryo":
        return [replace(example, facts={"spacing": (2.18, 1, 1)}) for example in examples]
    return examples


def quality(data: Path) -> Iterator[QualityCase]:
    ours = {"WatershedFCM": fs.WatershedFCM()}
    for name, (distances, dark) in SETS.items():
        examples = examples_of(data / name)
        others = {
            "with the clusters at their priors": with_prior_clusters,
            "scikit-image's distance recipe, tuned": tuned_recipe(examples, distances, dark),
        }
        yield QualityCase(f"{name}, object F1", examples, object_f1, ours | others)
        if name in AS_BINARY:
            yield QualityCase(
                f"{name} as binary images, object F1",
                [Example(example.truth > 0, example.truth) for example in examples],
                object_f1,
                ours | {"connected components": lambda example: ndi.label(example.image)[0]},
            )
    coins = samples.coins()
    yield QualityCase(
        "coins, objects counted",
        [Example(coins, np.zeros_like(coins))],
        lambda labels, _: float(np.count_nonzero(np.unique(labels))),
        ours
        | {"scikit-image's distance recipe": partial(distance_recipe, sigma=2, min_distance=20)},
    )


def speed(data: Path) -> Iterator[SpeedCase]:
    scenes = [[touching_nuclei(7 * i + j)[0] for j in range(7)] for i in range(7)]
    for size, side in (("4 MP", SIDE), ("0.5 MP", 707)):
        nuclei = np.ascontiguousarray(np.block(scenes)[:side, :side])
        yield SpeedCase(
            f"WatershedFCM, end to end on {size} of nuclei",
            partial(fs.segment, nuclei, fs.WatershedFCM()),
            {
                "scikit-image's distance recipe": partial(
                    distance_recipe, Example(nuclei, nuclei), 1, 8
                )
            },
        )

    import diplib
    import SimpleITK

    photo = transform.resize(color.rgb2gray(samples.retina()), (SIDE, SIDE))
    gradient = filters.sobel(filters.gaussian(photo, 1)).astype(np.float32)
    itk_gradient = SimpleITK.GetImageFromArray(gradient)
    yield SpeedCase(
        "Watershed of a 4 MP gradient",
        lambda: watershed(gradient),
        {
            "DIPlib": lambda: diplib.Watershed(gradient, maxDepth=0, flags={"labels"}),
            "SimpleITK": lambda: SimpleITK.MorphologicalWatershed(itk_gradient, 0, False),
            "scikit-image": lambda: segmentation.watershed(gradient),
        },
    )
