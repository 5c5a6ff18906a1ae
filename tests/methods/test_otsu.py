from itertools import combinations

import numpy as np
import pytest
from skimage import data, filters

import napari_fuzzyseg as fs
from tests.pictures import discs, noisy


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


@pytest.mark.parametrize("noise", [0.4, 15])
def test_says_when_it_cuts_the_noise_and_still_cuts_as_the_textbook_does(noise):
    spots = discs((400, 400), [(50, 60), (300, 220)], radius=3)
    image = noisy(spots, 100, 100 + 8 * noise * (noise > 1), noise)
    with pytest.warns(fs.SegmentationWarning, match="not separated"):
        labels = fs.segment(image, fs.Otsu()).labels
    assert np.array_equal(labels, 1 + (image > filters.threshold_otsu(image)))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", ">i2"])
def test_stored_integers_are_labelled_as_their_floats_are(dtype):
    image = data.camera().astype(int) - 128 * ("i" in dtype)
    model = fs.fit(image.astype(dtype), fs.Otsu(n_classes=4))
    labels = fs.segment(image.astype(dtype), model).labels
    assert np.array_equal(labels, fs.segment(image.astype(np.float32), model).labels)
