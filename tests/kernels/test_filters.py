import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels import filters

on_grids = pytest.mark.parametrize(
    ("shape", "spacing"),
    [
        ((40, 53), (1, 1)),
        ((90, 2100), (1, 1)),
        ((300, 23), (1, 1)),
        ((9, 30, 21), (3, 1, 1.5)),
        ((1, 7), (1, 1)),
        ((5, 4, 1), (1, 1, 1)),
    ],
)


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
    assert np.array_equal(filters.erode(image, radii), lowest)
    assert np.array_equal(filters.dilate(image, radii), highest)


def test_diffusion_has_the_asked_width_in_physical_units():
    impulse = np.zeros((21, 21, 21), np.float32)
    impulse[10, 10, 10] = 1
    spread = filters.diffuse(impulse, 3, (6, 2, 2))
    variances = [(spread * (grid - 10) ** 2).sum() for grid in np.indices(impulse.shape)]
    np.testing.assert_allclose(variances, [0.25, 2.25, 2.25], rtol=1e-5)
    reach = np.abs(np.argwhere(spread) - 10).max(axis=0)
    assert tuple(reach) == filters.diffusion_radii(3, (6, 2, 2))


def test_diffusion_stops_at_edges_and_at_nan():
    image = np.float32([[0, 0, 1, 1, np.nan, 1.25, 1.25]])
    assert np.array_equal(filters.diffuse(image, 2, (1, 1), edge=0.9), image, equal_nan=True)
    assert filters.diffuse(image, 2, (1, 1))[0, 1] > 0.3


def test_blur_is_a_triangle():
    impulse = np.zeros((1, 13), np.float32)
    impulse[0, 6] = 16
    assert filters.triangle_blur(impulse, (3, 3))[0, 2:11].tolist() == [0, 1, 2, 3, 4, 3, 2, 1, 0]


def test_gradient_matches_numpy_and_keeps_planes_apart():
    planes = random_image((2, 12, 15))
    expected = sum(slope**2 for slope in np.gradient(planes, 3, 1, axis=(1, 2)))
    found = filters.squared_gradient(planes, (1.5, 0.5))
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-6)


def noise(shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@on_grids
@pytest.mark.parametrize("sigma", [0, 0.7, 4])
def test_gaussian_matches_scipy(shape, spacing, sigma):
    expected = ndi.gaussian_filter(
        noise(shape), np.divide(sigma, spacing), mode="nearest", truncate=3
    )
    np.testing.assert_allclose(filters.gaussian(noise(shape), sigma, spacing), expected, atol=1e-6)


@on_grids
@pytest.mark.parametrize("limit", [2.5, 30])
def test_distance_matches_scipy_up_to_the_limit(shape, spacing, limit):
    mask = noise(shape) > np.quantile(noise(shape), 0.005)
    expected = np.minimum(ndi.distance_transform_edt(mask, spacing), limit)
    np.testing.assert_allclose(filters.distance_inside(mask, limit, spacing), expected, rtol=1e-6)


def test_gaussian_keeps_volumes_apart():
    volumes = noise((2, 5, 6, 7))
    expected = [filters.gaussian(volume, 1, (1, 1, 1)) for volume in volumes]
    assert np.array_equal(filters.gaussian(volumes, 1, (1, 1, 1)), expected)


@pytest.mark.parametrize("shape", [(30, 41), (3, 5), (4, 20, 9)])
def test_a_mirrored_gaussian_matches_scipy(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    expected = ndi.gaussian_filter(image, 3, mode="reflect", truncate=3)
    found = filters.gaussian(image, 3, (1,) * len(shape), mirror=True)
    np.testing.assert_allclose(found, expected, atol=1e-5)
