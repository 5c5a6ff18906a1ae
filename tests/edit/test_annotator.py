import numpy as np

from benchmarks.annotation import annotate, count_errors
from benchmarks.cases import Example
from tests.edit.test_doubt import faulty


def test_errors_are_counted_as_the_benchmark_says():
    truth = np.array([[1, 1, 2, 2, 3, 3, 0, 4, 4, 4, 0, 5, 0, 0, 0, 6]])
    labels = np.array([[1, 1, 1, 1, 1, 1, 0, 2, 3, 4, 0, 0, 0, 5, 0, 6]])
    assert count_errors(truth, truth) == 0
    assert count_errors(labels, truth) == 2 + 1 + 1 + 1


def test_one_gesture_mends_each_kind_of_fault():
    image, labels = faulty()
    y, x = np.indices(labels.shape)
    truth = np.select([labels == 10, labels == 11, (labels == 2) & (x > 67)], [5, 0, 12], labels)
    truth[(y - 100) ** 2 + (x - 20) ** 2 <= 64] = 7
    counts = annotate(Example(image, truth), labels, seed=0)
    once = dict.fromkeys(["add", "remove", "merge", "split"], 1)
    assert counts == {"arrived": True, "mended": 4, "gestures": 4, **once}
