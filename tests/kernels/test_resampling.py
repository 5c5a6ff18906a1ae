import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.sparse import coo_array, csgraph

from napari_fuzzyseg.kernels.objects import connected_groups
from napari_fuzzyseg.kernels.resampling import resample, resample_labels


@pytest.mark.parametrize("axis", range(3))
def test_agrees_with_a_strided_correlation(axis):
    image = np.random.default_rng(0).random((2, 9, 12), np.float32)
    weights = np.arange(7, dtype=np.float32)
    firsts = np.arange(0, image.shape[axis], 2)
    expected = ndi.correlate1d(image, weights, axis, mode="reflect").take(firsts, axis)
    np.testing.assert_allclose(resample(image, axis, firsts - 3, weights[None]), expected, 1e-5)


def test_labels_go_to_the_nearest_point_that_has_one():
    rows = np.zeros(1, np.intp), np.zeros(1, np.float32)
    columns = np.array([0, 0, 1, 1, 1]), np.float32([0.4, 0.6, 0.3, 0.9, 0.9])
    inside = np.array([[1, 1, 1, 1, 0]], bool)
    labels = resample_labels(np.int32([[5, 7, 0]]), [rows, columns], inside)
    assert labels.tolist() == [[5, 7, 7, 7, 0]]


def test_connected_groups_agree_with_scipy():
    first, second = np.random.default_rng(0).integers(0, 200, (2, 120))
    links = coo_array((np.ones(120), (first, second)), shape=(200, 200))
    expected = csgraph.connected_components(links, directed=False)[1]
    assert np.array_equal(connected_groups(200, first, second), expected)
