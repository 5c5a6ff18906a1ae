"""The methods that need strokes, in comparisons."""

import numpy as np

import napari_fuzzyseg as fs
from tests.pictures import discs, grey, strokes

NEEDING = {fs.TextureFCM(), fs.FuzzyConnectedness()}


def test_they_are_suggested_only_with_strokes_and_a_painted_truth_guides_them():
    assert not NEEDING & {entry.method for entry in fs.compare(grey(), stability=False).entries}
    for given in ({"scribbles": strokes()}, {"truth": strokes(), "truth_zero": "unpainted"}):
        entries = fs.compare(grey(), stability=False, **given).entries
        own = [entry for entry in entries if entry.method in NEEDING]
        assert len(own) == 2
        assert all(np.mean((entry.result.labels == 2) != discs()) < 0.01 for entry in own)
    assert all(any("cross-validated" in note.lower() for note in entry.notes) for entry in own)


def test_find_best_grows_one_of_two_like_structures():
    left, right = (discs(centres=[(32, x)], radius=18) for x in (24, 72))
    image = np.random.default_rng(0).normal(100 * (left | right), 5)
    painted = np.zeros(image.shape, np.uint8)
    painted[[24, 32, 40], 14:34], painted[[24, 32, 40], 62:82], painted[[2, 6, 60], 5:90] = 2, 3, 1
    assert fs.find_best(image, painted, top=1).entries[0].method == fs.FuzzyConnectedness()
