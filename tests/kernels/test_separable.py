import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels.separable import blur, dilate, distance_inside, erode

pytestmark = pytest.mark.parametrize(
    ("shape", "spacing"),
    [((40, 53), (1, 1)), ((9, 30, 21), (3, 1, 1.5)), ((1, 7), (1, 1)), ((5, 4, 1), (1, 1, 1))],
)


def noise(shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("sigma", [0, 0.7, 4])
def test_blur_matches_scipy(shape, spacing, sigma):
    expected = ndi.gaussian_filter(
        noise(shape), np.divide(sigma, spacing), mode="nearest", truncate=3
    )
    np.testing.assert_allclose(blur(noise(shape), sigma, spacing), expected, atol=1e-6)


def test_erosion_and_dilation_match_scipy(shape, spacing):
    image, size = noise(shape) - 5, [2 * round(6 / step) + 1 for step in spacing]
    assert np.array_equal(erode(image, 6, spacing), ndi.minimum_filter(image, size, mode="nearest"))
    assert np.array_equal(
        dilate(image, 6, spacing), ndi.maximum_filter(image, size, mode="nearest")
    )


@pytest.mark.parametrize("limit", [2.5, 30])
def test_distance_matches_scipy_up_to_the_limit(shape, spacing, limit):
    mask = noise(shape) > np.quantile(noise(shape), 0.005)
    expected = np.minimum(ndi.distance_transform_edt(mask, spacing), limit)
    np.testing.assert_allclose(distance_inside(mask, limit, spacing), expected, rtol=1e-6)
