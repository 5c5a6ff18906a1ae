"""Which images are labels."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data

from napari_fuzzyseg import Image
from napari_fuzzyseg.io.files import holds_labels, to_labels

RNG = np.random.default_rng(0)
ORGANS = np.kron(RNG.integers(0, 118, (4, 12, 12)), np.ones((2, 5, 5), int))
LABELS = {
    "organs": ORGANS,
    "floats": ORGANS.astype("f4"),
    "nearly whole": ORGANS * 1.00002,
    "NaN outside": np.where(ORGANS > 50, 1, np.nan),
    "sparse numbers": ORGANS * 17,
    "0 and 255": (ORGANS > 50).astype("u1") * 255,
    "classes from 1": ORGANS % 3 + 1,
    "many objects": ndi.label(ndi.gaussian_filter(RNG.normal(size=(400, 400)), 2) > 0.15)[0],
}
INTENSITIES = {
    "photograph": data.camera(),
    "dim photograph": data.camera() // 16,
    "padded": np.pad(data.coins() // 2, 300),
    "saturated": data.camera().clip(0, 60),
    "smooth": ndi.gaussian_filter(data.camera() - 0.0, 12).astype("u1") // 4,
    "few photons": RNG.poisson(2, (200, 200)),
    "CT": ORGANS - 1000,
    "fractions": ORGANS / 117,
    "tiny": ORGANS * 1e-6,
    "two greys": (ORGANS > 50) * 180 + 20,
    "blank": np.zeros((8, 8), "u1"),
    "RGB": np.dstack([ORGANS[0] % 2] * 3),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_are_told_and_become_integers(name):
    assert holds_labels(Image(LABELS[name]))
    labels = to_labels(Image(LABELS[name])).data
    assert labels.dtype.kind in "ui"
    np.testing.assert_array_equal(labels, np.rint(np.nan_to_num(LABELS[name])))


@pytest.mark.parametrize("name", INTENSITIES)
def test_intensities_are_not_labels(name):
    assert not holds_labels(Image(INTENSITIES[name]))
