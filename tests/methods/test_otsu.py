from itertools import combinations

import numpy as np
import pytest
from skimage import data, filters

import napari_fuzzyseg as fs


@pytest.mark.parametrize("image", [data.camera(), data.coins(), data.page()])
def test_two_classes_agree_with_scikit_image(image):
    expected = 1 + (image > filters.threshold_otsu(image))
    assert np.array_equal(fs.segment(image, fs.Otsu()).labels, expected)


@pytest.mark.parametrize("k", [3, 4, 5])
def test_more_classes_agree_with_trying_every_cut(k):
    image = np.random.default_rng(k).integers(0, 14, (20, 20)) ** 2

    def within(cuts):
        classes = np.digitize(image, cuts)
        return sum(image[classes == n].var() * (classes == n).sum() for n in range(k))

    best = min(combinations(np.unique(image)[1:], k - 1), key=within)
    labels = fs.segment(image, fs.Otsu(n_classes=k)).labels
    assert np.array_equal(labels, 1 + np.digitize(image, best))


def test_thresholds_are_in_the_images_units():
    assert fs.fit(np.array([[-1000, -900], [300, 400]]), fs.Otsu()).thresholds == pytest.approx(
        [-300], abs=1e-3
    )
