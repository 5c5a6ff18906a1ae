import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.image.padding import find_padding, without_padding
from tests.pictures import colour, discs, grey


def padding_of(image):
    return find_padding(fs.Image.of(image).frames())


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (np.pad(grey(), 8), (0,)),
        (np.pad(colour(), ((0, 30), (0, 0), (0, 0)), constant_values=255), (255, 255, 255)),
        (ndi.rotate(grey(), 20, order=1), (0,)),
        (np.stack([np.pad(grey(), 8, constant_values=3)] * 5), (3,)),
        (grey(), None),
        (grey() * discs(), None),
        (grey() * discs(centres=[(32, 48)], radius=28), None),
        (np.pad(np.ones((40, 40)), 10), None),
    ],
    ids=["frame", "strip", "corners", "stack", "none", "cut-out-discs", "one-disc", "flat-square"],
)
def test_padding_is_told_from_a_blank_background(image, expected):
    assert padding_of(image) == expected


def test_only_patches_and_their_seams_are_left_out():
    image = np.pad(grey(), 8)
    image[30, 30] = 0
    valid = without_padding(fs.Image.of(image).frame(), (0,))
    assert np.array_equal(valid, np.pad(np.ones((60, 92), bool), 10))


def through_a_round_stop(image, surround, radius=1.0):
    y, x = np.indices(image.shape[:2])
    height, width = image.shape[:2]
    field = np.hypot(y - height / 2, x - width / 2) < radius * min(height, width) / 2
    return np.where(field, image, surround), field


@pytest.mark.parametrize("radius", [0.95, 1.15], ids=["whole", "cut-by-the-border"])
@pytest.mark.parametrize("method", [fs.Otsu(), fs.FCM()], ids=["otsu", "fcm"])
def test_the_surround_of_a_round_field_is_no_class(method, radius):
    picture = scenes.touching_nuclei().image.astype(np.int16)
    image, field = through_a_round_stop(picture, -3024, radius)  # as in a CT
    masked = fs.segment(picture, method, mask=field).labels
    assert np.mean((fs.segment(image, method).labels == masked)[field]) > 0.99


def test_a_cut_out_object_that_fills_the_image_is_no_round_field():
    y, x = np.indices((200, 200)) - 100
    noise = np.random.default_rng(0).uniform(50, 99, y.shape)
    assert padding_of(noise * (np.hypot(y / 98, x / 85) < 1)) is None
