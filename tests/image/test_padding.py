import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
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
