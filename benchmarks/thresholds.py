"""The mixture threshold beside Otsu's, and beside scikit-learn's mixture for speed."""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from skimage import color, data, filters

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from benchmarks.scores import foreground_dice, mean_dice
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.threshold.energy import Histogram

DARK, BRIGHT = 1, 2


def quality(data: Path) -> Iterator[QualityCase]:
    yield QualityCase(
        "blurred tissues, mean Dice",
        [Example(*scenes.blurred_tissues(seed)) for seed in range(10)],
        mean_dice,
        {
            "GMMThreshold": fs.GMMThreshold(n_classes=4),
            "GMMThreshold, automatic k": fs.GMMThreshold(n_classes="auto"),
            **_ablations(4),
            "scikit-image multi-Otsu": _otsu(4),
        },
    )
    for name, foreground in (("dibco", DARK), ("nuclei-dsb2018", BRIGHT)):
        yield QualityCase(
            f"{name}, foreground Dice",
            list(read_set(data / name)),
            lambda labels, truth, found=foreground: foreground_dice(labels == found, truth),
            {"GMMThreshold": fs.GMMThreshold(), **_ablations(2), "scikit-image Otsu": _otsu(2)},
        )


def speed(_: Path) -> Iterator[SpeedCase]:
    from sklearn.mixture import GaussianMixture

    image = np.rint(255 * color.rgb2gray(data.retina())).astype(np.uint8)
    mixture = GaussianMixture(n_components=7, random_state=0)
    yield SpeedCase(
        "GMMThreshold, 2 MP grey",
        lambda: fs.segment(image, fs.GMMThreshold()),
        {"scikit-learn, fit of 7 Gaussians": lambda: mixture.fit(image.reshape(-1, 1))},
    )


def _ablations(n_classes: int) -> dict[str, Callable[[Example], Array]]:
    """The smallest mixture, and two equally wide classes in place of any."""

    def segment(example: Example, n_gaussians: int = 3) -> Array:
        method = fs.GMMThreshold(n_classes=n_classes, n_gaussians=n_gaussians)
        return fs.segment(example.image, method).labels

    def equally_wide(histogram: Histogram, _: object, contrast: float, at: Array) -> Array:
        return histogram.energy(contrast)[at]

    def without_mixture(example: Example) -> Array:
        with mock.patch.object(Histogram, "mixture_energy", equally_wide):
            return segment(example, 7)

    return {f"with {max(3, n_classes)} Gaussians": segment, "without the mixture": without_mixture}


def _otsu(n_classes: int) -> Callable[[Example], Array]:
    def segment(example: Example) -> Array:
        grey = example.image if example.image.ndim == 2 else color.rgb2gray(example.image)
        return np.digitize(grey, filters.threshold_multiotsu(grey, n_classes), right=True) + 1

    return segment
