"""Seeded properties of every method, on pictures noisy enough to have doubtful pixels."""

import numpy as np
import pytest

from napari_fuzzyseg.kernels import threads
from tests.pictures import discs, foreground, guides, noisy, segment

TIES = 3e-3  # the share of pixels that ties and rounding may move


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def truth(rng):
    return discs(centres=rng.uniform((8, 8), (56, 88), (6, 2)))


@pytest.fixture
def image(rng, truth):
    colours = [(60, 180), ((40, 60, 110), (210, 150, 100))][rng.integers(2)]
    return noisy(truth, *colours, noise=18, seed=rng.integers(1000))


def test_memberships_sum_to_one(method, image, truth):
    if not method.fuzzy:
        pytest.skip("is a hard method")
    np.testing.assert_allclose(segment(image, method, truth).memberships.sum(axis=0), 1, atol=1e-5)


def test_rescaling_changes_no_label(method, image, truth, rng):
    rescaled = image * 10 ** rng.uniform(-4, 4)
    assert np.array_equal(
        segment(rescaled, method, truth).labels, segment(image, method, truth).labels
    )


@pytest.mark.parametrize("move", [lambda a: a[::-1], lambda a: a.swapaxes(0, 1)], ids=["flip", "T"])
def test_labels_move_with_the_image(method, image, truth, move):
    painted = {name: move(each) for name, each in guides(method, truth).items()}
    moved, original = segment(move(image), method, **painted), segment(image, method, truth)
    assert np.mean(foreground(moved) != move(foreground(original))) < TIES
    assert moved.labels.max() == original.labels.max()


def test_masked_pixels_have_no_influence(method, image, truth, rng):
    mask = ~discs(centres=rng.uniform((0, 0), (64, 96), (3, 2)), radius=12)
    image = image.astype(float)
    spoiled = image.copy()
    spoiled[~mask] = rng.normal(0, 1e6, spoiled[~mask].shape)
    a, b = segment(image, method, truth, mask=mask), segment(spoiled, method, truth, mask=mask)
    assert np.array_equal(a.labels, b.labels)
    assert np.array_equal(a.memberships, b.memberships)


def test_one_thread_and_many_agree(method, monkeypatch):
    image = noisy(np.tile(discs(), (6, 5)), (40, 60, 110), (210, 150, 100), noise=18)
    results = []
    for n_threads in (1, 5):
        monkeypatch.setattr(threads, "n_threads", n_threads)
        results.append(segment(image, method, np.tile(discs(), (6, 5))))
    assert np.array_equal(results[0].labels, results[1].labels)
    assert np.array_equal(results[0].memberships, results[1].memberships)
