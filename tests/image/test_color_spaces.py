import numpy as np
import pytest
from skimage import color
from sklearn.decomposition import PCA

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.color_spaces import RGB_SPACES
from napari_fuzzyseg.image.encoder import Encoder
from tests.pictures import discs, error_rate, noisy

RGB = np.vstack([np.random.default_rng(0).random((500, 3)), np.eye(3), [[0, 0, 0], [1, 1, 1]]])
LIT = RGB[RGB.sum(axis=1) > 0.15]


def convert(space, rgb):
    encoder = Encoder(n_channels=3, rgb=True, low=0, high=1, color_space=space)
    return encoder.encode(np.asarray(rgb, float)).T


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        ("lab", color.rgb2lab(RGB) / 100),
        ("luv", color.rgb2luv(RGB) / 100),
        ("xyz", color.rgb2xyz(RGB)),
        ("yiq", color.rgb2yiq(RGB)),
        ("yuv", color.rgb2yuv(RGB)),
        ("grey", color.rgb2gray(RGB)[:, None]),
    ],
)
def test_agrees_with_scikit_image(space, expected):
    np.testing.assert_allclose(convert(space, RGB), expected, atol=2e-5)


def test_hsv_agrees_with_scikit_image():
    ours, theirs = convert("hsv", LIT), color.rgb2hsv(LIT)
    np.testing.assert_allclose(ours[:, 2:], theirs[:, 1:], atol=1e-6)
    turn = np.angle((ours[:, 0] + 1j * ours[:, 1]) * np.exp(-2j * np.pi * theirs[:, 0]), deg=True)
    assert np.abs(turn).max() < 1.2  # the hexagon's hue differs this much from the circle's


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        ("i1i2i3", [0.4, 0.3, -0.15]),
        ("normalized_rgb", [2 / 3, 1 / 6, 1 / 6]),
        ("hsi", [0.5, 0, 0.5, 0.4]),
    ],
)
def test_by_hand(space, expected):
    np.testing.assert_allclose(convert(space, [[0.8, 0.2, 0.2]])[0], expected, atol=1e-6)


def test_hues_either_side_of_red_are_neighbours_and_greys_have_none():
    red_359, red_1, grey = convert("hue", [[1, 0, 1 / 60], [1, 1 / 60, 0], [0.5, 0.5, 0.5]])
    assert np.linalg.norm(red_359 - red_1) < 0.02
    assert not grey.any()


def test_principal_components_agree_with_scikit_learn():
    image = np.random.default_rng(0).normal(size=(40, 40, 5)) @ np.triu(np.ones((5, 5)))
    method = fs.KMeans(n_classes=2, color_space="pca", components="PC1, PC2")
    axes = np.array(fs.fit(image, method, channel_axis=-1).encoder.projection)
    expected = PCA(2).fit(image.reshape(-1, 5)).components_
    np.testing.assert_allclose(np.abs(axes @ expected.T), np.eye(2), atol=1e-4)


@pytest.mark.parametrize("space", [*RGB_SPACES, "grey", "Gray", "pca", "balanced"])
def test_every_space_segments(space):
    image = noisy(discs(), (30, 45, 90), (220, 150, 110))
    assert error_rate(fs.segment(image, fs.FCM(n_classes=2, color_space=space)), discs()) == 0


def test_chosen_components_are_the_only_ones_used():
    image = np.stack([noisy(discs(), 100, 130, 2), noisy(discs()[::-1], 0, 250)])
    result = fs.segment(image, fs.FCM(n_classes=2, components=["C1"]), channel_axis=0)
    assert len(np.unique(result.labels[discs()])) == len(np.unique(result.labels[~discs()])) == 1
    with pytest.raises(fs.InputError, match="Choose from C1, C2"):
        fs.segment(image, fs.FCM(components="a"), channel_axis=0)


@pytest.mark.parametrize("row", [(0, 0, 1, 0), (0, 0, 2, 0), (1, 0, 1, 0), (1, -1, 1, 0)])
def test_a_frame_is_projected_whether_or_not_that_picks_one_channel(row):
    pixels, mask = np.random.default_rng(0).random((6, 7, 4)), np.tri(6, 7, dtype=bool)
    frame = fs.Image.of(pixels, channel_axis=-1, mask=mask).frame(())
    encoder = Encoder(n_channels=4, rgb=False, low=0, high=2, projection=(row,))
    np.testing.assert_allclose(encoder.encode_frame(frame)[0], pixels @ row / 2 * mask, atol=1e-6)
