import numpy as np
import pytest

from benchmarks.annotation import KITS, annotate, count_errors
from benchmarks.cases import Example
from tests.edit.drawings import box, disc, noisy
from tests.edit.test_doubt import faulty


def test_errors_are_counted_as_the_benchmark_says():
    truth = np.array([[1, 1, 2, 2, 3, 3, 0, 4, 4, 4, 0, 5, 0, 0, 0, 6]])
    labels = np.array([[1, 1, 1, 1, 1, 1, 0, 2, 3, 4, 0, 0, 0, 5, 0, 6]])
    assert count_errors(truth, truth) == 0
    assert count_errors(labels, truth) == 2 + 1 + 1 + 1


@pytest.mark.parametrize("kit", KITS)
def test_one_gesture_mends_each_kind_of_fault(kit):
    image, labels = faulty()
    y, x = np.indices(labels.shape)
    truth = np.select([labels == 10, labels == 11, (labels == 2) & (x > 67)], [5, 0, 12], labels)
    truth[(y - 100) ** 2 + (x - 20) ** 2 <= 64] = 7
    counts = annotate(Example(image, truth), labels, kit, seed=0)
    once = dict.fromkeys(["add", "remove", "merge", "split"], 1)
    assert counts == {"arrived": True, "mended": 4, "gestures": 4, **once}


def test_failed_gestures_and_their_undos_count():
    image, truth = noisy(1.0 * disc(80, 80, 14)), 1 * disc(80, 80, 21)
    clicks, drags = (annotate(Example(image, truth), 0 * truth, kit, 0) for kit in list(KITS)[:2])
    assert (clicks["arrived"], clicks["mended"], clicks["failed add"]) == (False, 0, 2)
    assert (drags["arrived"], drags["failed add"], drags["outline"]) == (True, 1, 1)
    assert (clicks["gestures"], drags["gestures"]) == (4, 2)


def test_the_brush_comes_last():
    cross = box(78, 82, 20, 140) | box(20, 140, 78, 82)
    counts = annotate(Example(np.zeros(cross.shape), 1 * cross), 0 * cross, "and the brush", 0)
    assert counts["arrived"]
    assert [counts[name] for name in ("add", "outline", "undo", "paint")] == [1, 1, 1, 1]
