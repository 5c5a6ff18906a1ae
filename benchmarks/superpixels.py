"""Superpixel FCM on photographs, beside clustering the pixels themselves."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from skimage import color

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, read_set
from benchmarks.scores import rand_index
from napari_fuzzyseg.arrays import Array

CLASS_COUNTS = range(2, 7)


def quality(data: Path) -> Iterator[QualityCase]:
    yield QualityCase(
        "bsds500, Rand index at the best k of 2 to 6",
        list(read_set(data / "bsds500")),
        lambda stack, truths: max(rand_index(labels, truths) for labels in stack),
        {
            "SuperpixelFCM": _at_each_k(_superpixel_fcm),
            "scikit-learn k-means in Lab": _at_each_k(_k_means),
        },
    )


def _at_each_k(segment: Callable[[Array, int], Array]) -> Callable[[Example], Array]:
    return lambda example: np.stack([segment(example.image, k) for k in CLASS_COUNTS])


def _superpixel_fcm(image: Array, n_classes: int) -> Array:
    return fs.segment(image, fs.SuperpixelFCM(n_classes=n_classes)).labels


def _k_means(image: Array, n_classes: int) -> Array:
    from sklearn.cluster import KMeans

    pixels = color.rgb2lab(image).reshape(-1, 3)
    return KMeans(n_classes, random_state=0).fit_predict(pixels).reshape(image.shape[:2])
