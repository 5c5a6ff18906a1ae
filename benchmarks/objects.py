"""Touching objects: `WatershedFCM` and the watershed kernel beside their peers."""

from collections.abc import Callable, Iterator, Sequence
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


def distance_recipe(example: Example, sigma: float, min_distance: int) -> Array:
    """scikit-image's recipe: Otsu's threshold, then a watershed from the distance's peaks."""
    image = example.image
    grey = color.rgb2gray(image) if image.ndim > example.truth.ndim else image
    smooth = filters.gaussian(grey, sigma)
    mask = smooth > filters.threshold_otsu(smooth)
    distance = ndi.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance, exclude_border=False)
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-distance, markers, mask=mask)


def tuned_recipe(examples: Sequence[Example], distances: Sequence[int]) -> Callable[..., Array]:
    """Return the recipe at the setting that scores best on the even-numbered examples."""
    recipes = [
        partial(distance_recipe, sigma=sigma, min_distance=distance)
        for sigma, distance in product((0.5, 1, 2), distances)
    ]
    return max(recipes, key=lambda run: sum(object_f1(run(e), e.truth) for e in examples[::2]))


def quality(data: Path) -> Iterator[QualityCase]:
    ours = {"WatershedFCM": fs.WatershedFCM()}
    for name, target, binary_target, distances in (
        ("nuclei-dsb2018", "0.84", "0.95", (5, 8, 12)),
        ("seeds-sorghum", "0.95", "0.99", (10, 15, 20)),
        ("nuclei3d-synthetic", "above the recipe", "", (2, 3, 4, 6)),
    ):
        examples = list(read_set(data / name))
        recipe = {"scikit-image's distance recipe, tuned": tuned_recipe(examples, distances)}
        yield QualityCase(f"{name}, object F1", target, examples, object_f1, ours | recipe)
        yield QualityCase(
            f"{name} as binary images, object F1",
            binary_target,
            [Example(example.truth > 0, example.truth) for example in examples],
            object_f1,
            ours | {"connected components": lambda example: ndi.label(example.image)[0]},
        )
    coins = samples.coins()
    yield QualityCase(
        "coins, objects counted",
        "24",
        [Example(coins, np.zeros_like(coins))],
        lambda labels, _: float(np.count_nonzero(np.unique(labels))),
        ours
        | {"scikit-image's distance recipe": partial(distance_recipe, sigma=2, min_distance=20)},
    )


def speed(data: Path) -> Iterator[SpeedCase]:
    import diplib
    import SimpleITK

    scenes = [[touching_nuclei(7 * i + j)[0] for j in range(7)] for i in range(7)]
    nuclei = np.ascontiguousarray(np.block(scenes)[:SIDE, :SIDE])
    example = Example(nuclei, np.zeros_like(nuclei))
    yield SpeedCase(
        "WatershedFCM, end to end on 4 MP of nuclei",
        "3×",
        lambda: fs.segment(nuclei, fs.WatershedFCM()),
        {"scikit-image's distance recipe": lambda: distance_recipe(example, 1, 8)},
    )

    photo = transform.resize(color.rgb2gray(samples.retina()), (SIDE, SIDE))
    gradient = filters.sobel(filters.gaussian(photo, 1)).astype(np.float32)
    itk_gradient = SimpleITK.GetImageFromArray(gradient)
    yield SpeedCase(
        "Watershed of a 4 MP gradient",
        "faster than DIPlib",
        lambda: watershed(gradient),
        {
            "DIPlib": lambda: diplib.Watershed(gradient, maxDepth=0, flags={"labels"}),
            "SimpleITK": lambda: SimpleITK.MorphologicalWatershed(itk_gradient, 0, False),
            "scikit-image": lambda: segmentation.watershed(gradient),
        },
    )
