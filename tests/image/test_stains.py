import numpy as np
import pytest
from skimage import color, data

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.image.stains import haematoxylin_and_eosin, stain_amounts, stains_in
from tests.object_scenes import slide
from tests.pictures import discs


def amounts_of(picture):
    return stain_amounts((picture.reshape(-1, 3).T / 255).astype(np.float32))


def test_the_stains_follow_those_of_scikit_image():
    picture = data.immunohistochemistry()[::8, ::8]
    theirs = color.rgb2hed(picture).reshape(-1, 3).T
    for index in (0, 2):
        seen = theirs[index] > 0  # it clips the others
        assert np.corrcoef(amounts_of(picture)[index, seen], theirs[index, seen])[0, 1] > 0.99


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (slide(discs(), 0.6 * (np.arange(96) > 20)), ("haematoxylin", "eosin")),
        (data.immunohistochemistry(), ("haematoxylin", "DAB")),
        (data.hubble_deep_field()[::4, ::4], ()),
        (np.dstack([data.coins()] * 3), ()),
    ],
)
def test_a_slide_is_told_by_its_colours(picture, expected):
    assert stains_in(amounts_of(picture)) == expected


def test_a_slides_own_vectors_separate_what_the_standard_ones_mix():
    rng = np.random.default_rng(0)
    true = rng.uniform(0.3, 1, (2, 5000)) * (rng.random((2, 5000)) < 0.5)
    light = np.exp(-np.array([[0.55, 0.78, 0.3], [0.25, 0.85, 0.45]]).T @ true)
    amounts = stain_amounts(light.astype(np.float32))
    own = haematoxylin_and_eosin(amounts) @ amounts
    assert np.corrcoef(own, true).diagonal(2).min() > 0.995 > np.corrcoef(amounts[0], true[0])[0, 1]


def test_a_class_method_takes_one_stain():
    picture = slide(1.0 * discs(), dab=1.0 * discs()[::-1])
    labels = fs.segment(picture, fs.FCM(n_classes=2, color_space="stains", components="DAB")).labels
    assert np.mean((labels == 1) != discs()[::-1]) < 0.02


def test_a_black_scale_bar_does_not_turn_a_slides_vectors():
    rng = np.random.default_rng(0)
    true = rng.uniform(0.3, 1, (2, 5000)) * (rng.random((2, 5000)) < 0.5)
    light = np.exp(-np.array([[0.55, 0.78, 0.3], [0.25, 0.85, 0.45]]).T @ true).astype(np.float32)
    with_bar = np.pad(light, ((0, 0), (0, 100)))
    clean, barred = (haematoxylin_and_eosin(stain_amounts(each)) for each in (light, with_bar))
    assert np.allclose(barred, clean, atol=0.01)


def test_weak_dab_over_haematoxylin_is_no_eosin():
    share = np.linspace(0, 1, 200)
    amounts = np.column_stack([0.6 * (share > 0.2), 1.2 * (share - 0.3).clip(0)])
    light = np.exp(-amounts @ color.rgb_from_hed[::2]).T.astype(np.float32)
    assert stains_in(stain_amounts(light)) == ("haematoxylin", "DAB")


def test_uneven_light_does_not_hide_the_stains():
    picture = scenes.ki67_slide().image
    shaded = picture * np.linspace(0.6, 1, picture.shape[1])[:, None]
    assert stains_in(amounts_of(shaded)) == ("haematoxylin", "DAB")
