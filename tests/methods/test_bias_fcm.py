import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from tests.pictures import discs, error_rate, noisy

TRUTH = np.tile(discs(), (3, 3))
Y, X = np.indices(TRUTH.shape) / np.reshape(TRUTH.shape, (2, 1, 1)) - 0.5
FIELDS = {"ramp": 0.8 + X, "vignette": 1.3 - 1.6 * (X**2 + Y**2)}


@pytest.mark.parametrize("name", FIELDS)
def test_recovers_a_known_field(name):
    flat, field = noisy(TRUTH, 100, 150), FIELDS[name]
    result = fs.segment(flat * field, fs.BiasFCM())
    assert error_rate(fs.segment(flat * field, fs.FCM(n_classes=2)), TRUTH) > 0.05
    assert error_rate(result, TRUTH) < 0.001
    np.testing.assert_allclose(result.maps["bias field"], field / field.mean(), rtol=0.06)
    product = result.maps["corrected"] * result.maps["bias field"]
    np.testing.assert_allclose(product, flat * field, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_taken_for_a_field(seed):
    spots = discs((61, 90), [(20, 20), (40, 60)], radius=3)
    assert error_rate(fs.segment(noisy(spots, 60, 120, seed=seed), fs.BiasFCM()), spots) == 0


def test_each_frame_gets_its_own_field():
    frames = np.stack([noisy(TRUTH, 100, 150) * field for field in FIELDS.values()])
    assert error_rate(fs.segment(frames, fs.BiasFCM(n_classes=2), frame_axis=0), TRUTH) < 0.001


def test_finds_three_tissues_in_a_volume():
    volume, truth = scenes.brain_phantom()
    labels = fs.segment(volume, fs.BiasFCM(), mask=truth > 0).labels
    assert np.mean((labels != truth)[truth > 0]) < 0.01
