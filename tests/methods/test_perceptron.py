import numpy as np
import pytest
from scipy.special import softmax

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.perceptron import Perceptron


def test_prediction_matches_the_formula():
    rng = np.random.default_rng(0)
    centres, gains = rng.normal(size=(2, 7))
    perceptron = Perceptron.untrained(centres, gains, 5, 3, rng)
    features = rng.normal(0, 9, (7, 600)).astype(np.float32)
    x = (features.T - centres) * gains
    first, second = np.array(perceptron.hidden), np.array(perceptron.output)
    hidden = (x / np.sqrt(1 + abs(x)) @ first[:, :-1].T + first[:, -1]).clip(0)
    expected = softmax(hidden @ second[:, :-1].T + second[:, -1], axis=1)
    np.testing.assert_allclose(perceptron.predictor()(features).T, expected, atol=1e-5)


def test_it_learns_what_no_line_can_part():
    rng = np.random.default_rng(0)

    def batch():
        features = rng.normal(size=(2, 256)).astype(np.float32)
        return features, (features.prod(axis=0) > 0).astype(int)

    untrained = Perceptron.untrained(np.zeros(2), np.ones(2), 16, 2, rng)
    features, classes = batch()
    found = untrained.trained(batch, 200, rng).predictor()(features).argmax(axis=0)
    assert np.mean(found == classes) > 0.93


@pytest.mark.parametrize(
    "change",
    [{"gains": (1.0,)}, {"hidden": ((1.0, 1.0),)}, {"output": ((1.0,),)}, {"gains": (1, 1e99)}],
)
def test_weights_are_checked(change):
    perceptron = Perceptron.untrained(np.zeros(2), np.ones(2), 4, 2, np.random.default_rng(0))
    with pytest.raises(fs.InputError, match="Perceptron"):
        perceptron.replace(**change)
