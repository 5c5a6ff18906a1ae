import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from tests.methods import reference
from tests.pictures import discs, error_rate, noisy


@pytest.mark.parametrize("share", [0, 0.1, 0.2])
def test_impulses_are_outvoted(share):
    image, truth = scenes.marbled_meat()
    result = fs.segment(scenes.with_impulses(image, share), fs.RIFCM(n_classes=2))
    assert result.model.encoder.color_space == "hue"
    assert np.sum(result.labels != truth) / np.sum(truth == 2) < 0.01


def test_thin_lines_survive_in_a_clean_image():
    truth = np.zeros((60, 60), bool)
    truth[::7], truth[:, 20] = True, True
    result = fs.segment(noisy(truth), fs.RIFCM(n_classes=2))
    assert result.model.strength == 0
    assert error_rate(result, truth) == 0


def test_classes_of_one_hue_are_told_apart_by_lightness():
    result = fs.segment(noisy(discs(), (60, 60, 60), (190, 190, 190)), fs.RIFCM())
    assert error_rate(result, discs()) < 0.001


@pytest.mark.parametrize(
    ("shape", "spacing", "window"), [((30, 41), None, (7, 7)), ((6, 20, 21), (2, 1, 1), (3, 5, 5))]
)
def test_memberships_agree_with_numpy(shape, spacing, window):
    image = np.random.default_rng(0).random(shape)
    result = fs.segment(
        image, fs.RIFCM(n_classes=2, strength=1, max_iter=3, tol=0), spacing=spacing
    )
    centres = reference.centres_in_image_units(result.model)
    u = reference.memberships(image.reshape(-1, 1), centres).reshape(2, *shape)
    blended = (u + 0.05) ** 0.2 * ndi.uniform_filter(u, (1, *window), mode="constant") ** 4
    np.testing.assert_allclose(result.memberships, blended / blended.sum(axis=0), atol=1e-4)
