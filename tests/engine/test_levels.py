import dask.array as da
import numpy as np
import pytest
from napari.components import ViewerModel
from numpy.testing import assert_array_equal

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles.levels import segment_levels
from napari_fuzzyseg.image.image import Image
from tests.engine.test_fitting import counting
from tests.pictures import discs, error_rate, fit, guides, noisy, same_partition

TRUTH = np.tile(discs(radius=8), (6, 4))


def pyramid(image, n_levels=3):
    return [da.from_array(image[:: 2**n, :: 2**n], 100) for n in range(n_levels)]


def test_every_method_applies_at_a_coarser_level(method):
    truth = np.kron(TRUTH[:128, :192], np.ones((2, 2), bool))
    levels = pyramid(noisy(truth), 2)
    model = fit(levels[0], method, truth)
    results = segment_levels(Image.of(levels[0], **guides(model, truth)), model, levels)
    assert error_rate(results[1], truth[::2, ::2]).compute() < 0.02


def test_objects_are_shown_whole_without_labelling_the_whole_image():
    image = noisy(np.tile(discs(radius=8), (2, 60)))
    model = fs.fit(image[:, :500], fs.WatershedFCM())
    lazy, reads = counting(image, (128, 100))
    [result] = segment_levels(Image.of(lazy), model)
    result.labels[:, :100].compute()
    assert len(reads) < lazy.npartitions / 3
    whole = fs.segment(image, model).labels
    seams = np.cumsum(result.labels.chunks[1])[:-1]
    assert (whole[:, seams] * whole[:, seams - 1]).any()
    assert same_partition(result.labels.compute(), whole)


def test_the_object_size_follows_the_level():
    levels = pyramid(noisy(TRUTH))
    model = fs.fit(levels[1], fs.WatershedFCM())
    results = segment_levels(Image.of(levels[1]), model, levels)
    radii = [result.model.appearance.radius / model.appearance.radius for result in results]
    assert radii == pytest.approx([2, 1, 0.5])
    assert len(np.unique(results[0].labels.compute())) - 1 == 5 * 6 * 4


@pytest.mark.parametrize("wrap", [np.asarray, lambda mask: da.from_array(mask, 70)])
def test_the_mask_and_min_size_follow_the_level(wrap):
    levels = pyramid(noisy(TRUTH))
    mask = np.random.default_rng(0).random(levels[1].shape) < 0.9
    model = fs.fit(levels[1], fs.FCM(n_classes=2, min_size=8))
    fine, _, coarse = segment_levels(Image.of(levels[1], mask=wrap(mask)), model, levels)
    assert_array_equal(fine.labels > 0, np.kron(mask, np.ones((2, 2), bool)))
    assert_array_equal(coarse.labels > 0, mask[::2, ::2])
    assert (fine.method.min_size, coarse.method.min_size) == (32, 2)


def test_napari_opens_the_levels_without_reading_the_finest():
    image = noisy(TRUTH)
    finest, reads = counting(image, 100)
    levels = [finest, *pyramid(image)[1:]]
    results = segment_levels(Image.of(finest), fs.fit(image, fs.FCM(n_classes=2)), levels)
    layer = ViewerModel().add_labels([result.labels for result in results], multiscale=True)
    assert layer.get_value((16, 18), world=True) == (2, 2)  # level, class
    assert not reads
