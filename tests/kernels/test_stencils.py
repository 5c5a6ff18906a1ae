import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels import stencils


def random_image(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize(
    ("shape", "radii"),
    [((30, 41), (5, 12)), ((6, 9, 7), (0, 20, 2)), ((1, 5), (3, 1)), ((700, 500), (9, 2))],
)
def test_erosion_and_dilation_match_scipy_and_skip_nan(shape, radii):
    image = random_image(shape)
    image[image < 0.1] = np.nan
    size = 2 * np.array(radii) + 1
    lowest = ndi.minimum_filter(np.nan_to_num(image, nan=np.inf), size, mode="nearest")
    highest = ndi.maximum_filter(np.nan_to_num(image, nan=-np.inf), size, mode="nearest")
    assert np.array_equal(stencils.erode(image, radii), lowest)
    assert np.array_equal(stencils.dilate(image, radii), highest)


def test_smoothing_has_the_asked_width_in_physical_units():
    impulse = np.zeros((21, 21, 21), np.float32)
    impulse[10, 10, 10] = 1
    spread = stencils.smooth(impulse, 1.5, (6, 2, 2))
    variances = [(spread * (grid - 10) ** 2).sum() for grid in np.indices(impulse.shape)]
    np.testing.assert_allclose(variances, [0.25, 2.25, 2.25], rtol=1e-5)
    reach = np.abs(np.argwhere(spread) - 10).max(axis=0)
    assert tuple(reach) == stencils.smoothing_reach(1.5, (6, 2, 2))


def test_smoothing_stops_at_edges_and_at_nan():
    image = np.float32([[0, 0, 1, 1, np.nan, 1.25, 1.25]])
    assert np.array_equal(stencils.smooth(image, 2, (1, 1), edge=0.9), image, equal_nan=True)
    assert stencils.smooth(image, 2, (1, 1))[0, 1] > 0.3


def test_blur_is_a_triangle():
    impulse = np.zeros((1, 13), np.float32)
    impulse[0, 6] = 16
    assert stencils.blur(impulse, (3, 3))[0, 2:11].tolist() == [0, 1, 2, 3, 4, 3, 2, 1, 0]


def test_gradient_matches_numpy_and_keeps_planes_apart():
    planes = random_image((2, 12, 15))
    expected = sum(slope**2 for slope in np.gradient(planes, 3, 1, axis=(1, 2)))
    found = stencils.squared_gradient(planes, (1.5, 0.5))
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-6)
