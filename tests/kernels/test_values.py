import numpy as np
import pytest

from napari_fuzzyseg.image.neighbors import local_medians
from napari_fuzzyseg.kernels.clustering import lloyd
from napari_fuzzyseg.kernels.values import count_codes, packed, scaled_planes, sums_by_label


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "f2", "f4", "f8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_scaling_is_the_plain_formula(dtype, order):
    values = np.random.default_rng(0).integers(0, 120, (1000, 3)).astype(dtype, order=order)
    expected = ((values.T.astype(float) - 40) / 30).clip(-1, 2)
    np.testing.assert_allclose(scaled_planes(values, 40, 30, 1), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_counts_are_those_of_bincount(dtype):
    top = np.iinfo(dtype).max
    codes = np.random.default_rng(0).integers(0, top, 10_003, dtype, endpoint=True)[::2]
    assert (count_codes(codes) == np.bincount(codes, minlength=top + 1)).all()


def test_channels_are_packed_from_the_lowest_byte():
    assert packed(np.array([[1, 2, 3], [255, 0, 255]], np.uint8)).tolist() == [0x030201, 0xFF00FF]


def test_local_medians_are_numpys():
    around = np.random.default_rng(0).normal(size=(500, 2, 9))
    assert (local_medians(around) == np.median(around, axis=-1)).all()


def test_lloyd_ends_where_scikit_learn_does():
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(0)
    points = (rng.normal(size=(1500, 2)) + 4 * rng.integers(0, 2, (1500, 2))).astype(np.float32)
    weights, start = rng.uniform(1, 3, 1500).astype(np.float32), points[:4].astype(float)
    peer = KMeans(4, init=start, n_init=1, tol=0).fit(points, sample_weight=weights)
    ours = lloyd(points.T.copy(), weights, start, 300, 1e-9)
    np.testing.assert_allclose(ours, peer.cluster_centers_, atol=1e-4)


def test_sums_by_label_are_those_of_bincount():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 9, 300, np.int32).repeat(3)
    values = rng.random(900, np.float32)
    np.testing.assert_allclose(sums_by_label(labels, 8, values), np.bincount(labels, values)[1:])
    assert (sums_by_label(labels, 8) == np.bincount(labels)[1:]).all()
