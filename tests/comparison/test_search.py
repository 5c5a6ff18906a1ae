import numpy as np
import pytest

import napari_fuzzyseg as fs
from benchmarks.scores import mean_dice
from napari_fuzzyseg import scenes
from tests import pictures


def test_a_few_dabs_lead_to_a_method_that_sees_through_shadows():
    image, truth = (array[::3, ::3] for array in scenes.shaded_objects())
    dabs = scenes.dabs(truth)
    comparison = fs.find_best(image, dabs, seconds=600, top=3)
    best = comparison.results[0]
    plain = fs.segment(image, fs.FCM(), scribbles=dabs)
    assert mean_dice(best.labels, truth) > 0.95 > mean_dice(plain.labels, truth)
    assert len({type(result.method) for result in comparison.results}) == 3
    assert np.array_equal(best.labels, fs.segment(image, best.method, scribbles=dabs).labels)


def test_true_objects_are_ranked_by_their_f1():
    image, truth = (array[:200, :200] for array in scenes.touching_nuclei())
    table = fs.find_best(image, truth, seconds=600).table
    assert table.method[0].startswith("WatershedFCM")
    assert table.object_f1.is_monotonic_decreasing


def test_the_search_stops_when_time_is_up_but_never_empty_handed():
    comparison = fs.find_best(pictures.colour(), scenes.dabs(pictures.discs() + 1), seconds=1e-9)
    assert comparison.table.method.tolist() == ["PCAFCM"]
    assert "Cross-validated by stroke. Time ran out after 1 of" in comparison.table.notes[0]


def test_a_budget_of_nothing_is_refused():
    with pytest.raises(fs.InputError, match="above 0"):
        fs.find_best(pictures.grey(), pictures.discs(), seconds=0)
