import numpy as np
import pytest

from napari_fuzzyseg.comparison.components import components_of, separation
from napari_fuzzyseg.image.image import Image
from tests.pictures import discs, noisy


def test_separation_by_hand():
    assert separation([np.array([[0.0, 2]]), np.array([[4.0, 6]])]) == pytest.approx(4 / 5)


def test_the_channel_with_the_signal_ranks_above_the_noisy_one():
    image = np.stack([noisy(discs(), 100, 100, 30), noisy(discs(), 100, 140, 2)])
    found = {
        c.name: c.separation for c in components_of(Image.of(image, channel_axis=0).frames(), 2)
    }
    assert set(found) == {"C1", "C2", "PC1", "PC2", "grey"}
    assert found["C2"] > 0.95
    assert found["C1"] == pytest.approx(2 / np.pi, abs=0.02)  # a Gaussian cut at its mean
