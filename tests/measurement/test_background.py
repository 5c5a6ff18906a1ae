import numpy as np

from napari_fuzzyseg.measurement.background import background_class


def test_the_background_holds_the_border_however_small_it_is():
    assert background_class(np.pad(np.ones((2, 20, 20), int), 1, constant_values=3)) == 3


def test_halves_and_masked_images_have_no_background():
    assert background_class(np.repeat([[1, 2]] * 8, 4, axis=1)) is None
    assert background_class(np.pad(np.ones((9, 9), int), 1)) is None
