import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.comparison.ranking import Example, rank
from tests import pictures

TRUTH = pictures.discs() + 1
EXAMPLES = [Example(pictures.grey(), TRUTH), Example(pictures.colour(), TRUTH)]


def halves(example):
    return 1 + (np.indices(TRUTH.shape)[1] > 47)


def test_methods_and_peers_by_mean_dice():
    contenders = {"halves": halves, "lab": fs.FCM(color_space="lab"), "otsu": fs.Otsu()}
    table = rank(EXAMPLES, contenders).table.set_index("method")
    assert table["dice"]["otsu"] == 1
    assert table["dice"]["lab"] == 0.5  # it fails on grey, which must not flatter it
    assert table["n_failed"].to_dict() == {"otsu": 0, "lab": 1, "halves": 0}
    assert table["dice"].is_monotonic_decreasing


def test_a_score_of_the_callers_own():
    def share_equal(labels, truth):
        return np.mean(labels == truth)

    masked = Example(pictures.grey(), TRUTH, {"mask": halves(None) == 1})
    ranking = rank([EXAMPLES[0], masked], {"otsu": fs.Otsu(), "halves": halves}, score=share_equal)
    peer = share_equal(halves(None), TRUTH)
    assert ranking.scores["score"].tolist() == [1, peer, 0.5, peer]
    assert ranking.table["score"].tolist() == [0.75, peer]


def test_only_methods_without_a_class_count_take_the_shared_one():
    contenders = {"open": fs.KMeans(), "set": fs.KMeans(n_classes=4)}
    assert rank(EXAMPLES[:1], contenders).scores["n_classes"].tolist() == [2, 4]
    assert rank(EXAMPLES[:1], contenders, n_classes=3).scores["n_classes"].tolist() == [3, 4]


def test_an_unusable_truth_is_raised_or_handed_over():
    examples, errors = [Example(pictures.grey(), TRUTH[:5], name="cut"), *EXAMPLES], []
    with pytest.raises(fs.InputError, match="shape"):
        rank(examples, {"otsu": fs.Otsu()})
    ranking = rank(examples, {"otsu": fs.Otsu()}, on_error=lambda e, _: errors.append(e.name))
    assert (errors, len(ranking.scores)) == (["cut"], 2)
