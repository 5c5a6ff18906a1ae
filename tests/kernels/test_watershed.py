import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import morphology, segmentation

from napari_fuzzyseg.kernels import threads
from napari_fuzzyseg.kernels.watershed import watershed
from tests.pictures import same_partition


def hills(shape, seed=0):
    return ndi.gaussian_filter(np.random.default_rng(seed).random(shape), 1.5).astype(np.float32)


@pytest.mark.parametrize("shape", [(50, 70), (12, 20, 25), (1, 30), (30, 1), (9, 9, 1)])
@pytest.mark.parametrize("masked", [False, True])
def test_agrees_with_flooding_where_nothing_ties(shape, masked):
    relief = hills(shape).argsort(axis=None).argsort().reshape(shape).astype(np.float32)
    mask = hills(shape, 1) > 0.48 if masked else np.ones(shape, bool)
    minima, expected = ndi.label(
        morphology.local_minima(np.where(mask, relief, 1e9), connectivity=1)
    )
    labels, count = watershed(np.where(mask, relief, np.nan), mask if masked else None)
    assert count == expected
    assert same_partition(labels, segmentation.watershed(relief, minima, mask=mask))
    assert (np.diff(np.unique(labels[mask], return_index=True)[1]) > 0).all()


@pytest.mark.parametrize("shape", [(60, 60), (14, 20, 20)])
def test_terraces_give_one_connected_basin_per_minimum(shape):
    relief = np.round(hills(shape) * 25)
    labels, count = watershed(relief)
    minima, expected = ndi.label(morphology.local_minima(relief, connectivity=1))
    assert count == expected
    assert same_partition(labels[minima > 0], minima[minima > 0])
    assert labels.min() == 1
    assert all(ndi.label(labels == label)[1] == 1 for label in range(1, count + 1))


def test_a_plateau_is_shared_between_its_outlets():
    labels, _ = watershed(np.array([[0, 5, 5, 5, 5, 5, 5, 1, 1]], np.float32))
    assert labels.tolist() == [[1, 1, 1, 1, 2, 2, 2, 2, 2]]


def test_slopes_use_the_spacing():
    relief = np.array([[9, 0], [3, 5]], np.float32)
    assert watershed(relief)[0][1, 1] == 1
    assert watershed(relief, spacing=(5, 1))[0][1, 1] == 2


def test_water_runs_diagonally_if_asked_but_not_past_the_mask():
    relief = np.array([[0, 9, 9], [9, 8, 7]], np.float32)
    assert watershed(relief)[0][1, 1] == 2
    assert watershed(relief, diagonal=True)[0][1, 1] == 1
    assert watershed(relief, relief != 9, diagonal=True)[0].tolist() == [[1, 0, 0], [0, 2, 2]]


def test_a_flat_image_is_one_basin_and_an_empty_mask_none():
    flat = np.zeros((4, 5), np.float32)
    assert watershed(flat)[0].tolist() == np.ones((4, 5)).tolist()
    assert watershed(flat, flat > 0)[1] == 0


def test_windows_and_threads_do_not_matter(monkeypatch):
    relief = np.round(hills((600, 600)) * 40)
    monkeypatch.setattr(threads, "n_threads", 5)
    whole, _ = watershed(relief)
    window, _ = watershed(relief[150:350, 101:301])
    assert same_partition(window[50:-50, 50:-50], whole[200:300, 151:251])
    monkeypatch.setattr(threads, "n_threads", 1)
    assert np.array_equal(watershed(relief)[0], whole)
