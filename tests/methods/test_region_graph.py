"""The graph on which strokes grow, against plain computations."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.measure import label

from napari_fuzzyseg.kernels.graphs import by_node
from napari_fuzzyseg.kernels.interpolation import enlarged_rows
from napari_fuzzyseg.kernels.paths import cheapest_paths, spanning_forest
from napari_fuzzyseg.methods.strokes.regions import Regions


def flooded(first, second, base, extra, misfits, sources):
    """Grow class n from node `sources[n]`."""
    n_nodes = misfits.shape[1]
    starts, targets, links = by_node(np.int32(first), np.int32(second), n_nodes)
    totals, owners = np.full(n_nodes, np.inf, np.float32), np.zeros(n_nodes, np.int32)
    totals[sources], owners[sources] = 0, range(len(sources))
    costs = np.float32(base)[links], np.float32(extra)[links], np.float32(misfits)
    cheapest_paths(starts, targets, *costs, totals == 0, np.array(sources), totals, owners)
    return totals, owners


def test_a_class_cannot_pass_through_what_another_has_won():
    """Nodes 0-1-2 in a row, and 3 hangs on 1. Class 1 would suit 3, but loses 1 by 1 to 2."""
    misfits = np.array([[0, 0, 0, 1], [0, 0, 0, 0]])
    totals, owners = flooded([0, 1, 1], [1, 2, 3], [1, 2, 1], [0, 0, 9], misfits, [0, 2])
    assert (totals.tolist(), owners.tolist()) == ([0, 1, 0, 11], [0, 0, 1, 0])


@pytest.mark.parametrize("seed", range(5))
def test_connectedness_is_the_max_product_closure_of_the_affinities(seed):
    rng, n = np.random.default_rng(seed), 30
    affinity = np.triu(rng.uniform(0.1, 1, (n, n)) * (rng.random((n, n)) < 0.2), 1)
    first, second = np.nonzero(affinity)
    costs = -np.log(affinity[first, second])
    totals, owners = flooded(first, second, costs, 0 * costs, np.zeros((3, n)), [0, 1, 2])
    closure = affinity + affinity.T + np.eye(n)
    for via in range(n):
        closure = np.maximum(closure, np.outer(closure[:, via], closure[via]))
    np.testing.assert_allclose(np.exp(-totals), closure[:3].max(axis=0), rtol=1e-5)
    np.testing.assert_array_equal(owners, closure[:3].argmax(axis=0))


@pytest.mark.parametrize("shape", [(40, 50), (9, 14, 16)])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_regions_are_connected_keep_to_edges_and_know_their_contacts(shape, noise):
    rng = np.random.default_rng(0)
    halves, valid = np.indices(shape).sum(axis=0) > 20, rng.random(shape) > 0.05
    plane = np.float32(halves + rng.normal(0, noise, shape))
    regions = Regions.merged(plane[None], (1,) * len(shape), valid, 300)
    labels, count = regions.labels, len(regions.sizes)
    assert 30 < count <= 300
    assert label(labels, background=-1, connectivity=1).max() == count
    np.testing.assert_array_equal(labels >= 0, valid)
    np.testing.assert_array_equal(regions.sizes, np.bincount(labels[valid]))
    assert np.isin(regions.means(np.float32(halves)[None]), (0, 1)).mean() > 0.98
    contacts = np.zeros((count + 1, count + 1))
    for axis in range(len(shape)):
        along = np.moveaxis(labels, axis, 0)
        np.add.at(contacts, (along[1:], along[:-1]), 1)
    contacts = np.triu(contacts + contacts.T, 1)[:count, :count]
    assert len(regions.areas) == np.count_nonzero(contacts)
    np.testing.assert_array_equal(regions.areas, contacts[regions.first, regions.second])


@pytest.mark.parametrize("steps", [(3, 2), (1, 4, 3)])
def test_enlarging_agrees_with_scipy(steps):
    coarse = np.random.default_rng(0).random((4, 5, 6)[-len(steps) :], np.float32)
    expected = ndi.zoom(coarse, steps, order=1, mode="nearest", grid_mode=True)
    rows = enlarged_rows(coarse[None], steps, expected.shape, 7, expected.size - 5)
    np.testing.assert_allclose(rows[0], expected.ravel()[7:-5], atol=1e-6)


def test_the_spanning_forest_parts_at_the_dearest_link():
    first = np.arange(5, dtype=np.int32)
    starts, targets, links = by_node(first, first + 1, 6)
    costs = np.array([3, 3, 3, 4, 1], np.float32)[links]  # summed costs would part sooner
    owners, free = np.array([0, 1, 1, 1, 0, 1], np.int32), np.isin(range(6), [1, 2, 3, 4])
    spanning_forest(starts, targets, costs, free, np.array([0, 5]), owners)
    assert owners.tolist() == [0, 0, 0, 0, 1, 1]
