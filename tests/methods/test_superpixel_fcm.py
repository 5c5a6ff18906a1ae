import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data, measure

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.image import excerpts
from napari_fuzzyseg.image.image import Image
from tests.pictures import discs, error_rate, grey, noisy

PHOTO = data.astronaut()[::3, ::3]


def test_basins_are_connected_and_each_has_one_membership():
    mask = ~discs(PHOTO.shape[:2], [(80, 80)], radius=20)
    result = fs.segment(PHOTO, fs.SuperpixelFCM(n_classes=4), mask=mask)
    basins = result.oversegmentation
    numbers = np.arange(1, basins.max() + 1)
    assert np.array_equal(basins > 0, mask)
    assert measure.label(basins, connectivity=1).max() == len(numbers) > 50
    for plane in result.memberships:
        assert np.array_equal(
            ndi.minimum(plane, basins, numbers), ndi.maximum(plane, basins, numbers)
        )


def test_centres_are_those_of_fcm_on_pixels_flattened_to_their_basins_means():
    image = data.camera()[::3, ::3] / 255
    result = fs.segment(image, fs.SuperpixelFCM(n_classes=3, texture=0, tol=1e-6))
    basins, encoder = result.oversegmentation, result.model.encoder
    flattened = ndi.mean(image, basins, np.arange(1, basins.max() + 1))[basins - 1]
    centres = encoder.low + encoder.span * np.array(result.model.centres)[:, 0]
    closeness = 1 / (flattened - centres[:, None, None]) ** 2
    memberships = closeness / closeness.sum(axis=0)
    np.testing.assert_allclose(result.memberships, memberships, atol=1e-4)
    means = (memberships**2 * flattened).sum(axis=(1, 2)) / (memberships**2).sum(axis=(1, 2))
    np.testing.assert_allclose(centres, means, atol=1e-4)


def test_a_higher_gradient_threshold_gives_fewer_basins():
    methods = [fs.SuperpixelFCM(n_classes=3, flat_share=share) for share in (0, 0.5, 0.9)]
    low, middle, high = (fs.segment(PHOTO, method).oversegmentation.max() for method in methods)
    assert low > middle > high


def test_noise_that_speckles_fcm_is_averaged_away():
    truth = discs((150, 150), [(50, 50), (105, 100)], radius=32)
    image = noisy(truth, 90, 160, noise=25)
    assert error_rate(fs.segment(image, fs.FCM(n_classes=2)), truth) > 0.06
    assert error_rate(fs.segment(image, fs.SuperpixelFCM(n_classes=2)), truth) < 0.02


def test_basins_do_not_leak_through_the_faint_boundaries_of_a_volume():
    rng = np.random.default_rng(0)
    truth = ndi.gaussian_filter(rng.normal(size=(48, 48, 48)), 2.5) > 0
    image = ndi.gaussian_filter(40.0 * truth, 1.5) + rng.normal(0, 8, truth.shape)
    usual = error_rate(fs.segment(image, fs.SuperpixelFCM(n_classes=2)), truth)
    leaky = error_rate(fs.segment(image, fs.SuperpixelFCM(n_classes=2, flat_share=0.5)), truth)
    assert usual < 0.15 < leaky


def test_texture_tells_apart_regions_of_one_mean():
    rough = discs((150, 150), [(75, 75)], radius=55)
    image = 128 + np.random.default_rng(0).normal(0, np.where(rough, 20, 2))
    labels = fs.segment(image, fs.SuperpixelFCM(n_classes=2)).labels
    assert np.mean((labels == labels[75, 75]) == rough) > 0.93


def test_small_strong_objects_keep_their_basins():
    labels = fs.segment(noisy(discs(radius=3)), fs.SuperpixelFCM(n_classes=2)).labels
    assert (labels[discs(radius=2)] == 2).all()
    assert (labels[~discs(radius=5)] == 1).all()


def test_flooding_kept_from_one_fit_is_not_used_by_another_model():
    frames = Image.of(PHOTO).frames()
    fine = fs.SuperpixelFCM(n_classes=3, grain=1).fit(frames)
    fs.SuperpixelFCM(n_classes=3, grain=6).fit(frames)
    expected = fs.segment(PHOTO, fine).oversegmentation
    assert np.array_equal(fine.apply(frames[0]).oversegmentation, expected)


def test_scribbles_count_wherever_they_lie_in_a_large_image(monkeypatch):
    monkeypatch.setattr(excerpts, "_MOST_PIXELS", 4000)
    monkeypatch.setattr(excerpts, "_TILE_PIXELS", 2000)
    image, truth = scenes.patches(5, color=True)
    scribbles = scenes.dabs(truth, per_class=1)
    assert (
        np.mean(fs.segment(image, fs.SuperpixelFCM(), scribbles=scribbles).labels == truth) > 0.98
    )


def test_an_edited_model_is_checked():
    model = fs.fit(grey(), fs.SuperpixelFCM(n_classes=2))
    with pytest.raises(fs.InputError, match="2 rows of 2"):
        model.replace(centres=((0.1,), (0.9,)))
