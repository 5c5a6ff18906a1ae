import json

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.edit.review import Review


def three_squares():
    labels = np.zeros((20, 40), np.uint16)
    labels[2:10, 2:10], labels[2:10, 10:18], labels[12:18, 25:35] = 1, 2, 7
    return labels


def editor_of(labels, **keywords):
    return fs.Editor((labels > 0) * 1.0, labels, **keywords)


def state(editor, frame=0):
    review, labels = editor.review, editor.labels
    return review.statuses(labels, frame), [each.number for each in review.removed(labels, frame)]


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (13, 17), (5, 6, 7)])
def test_runs_describe_the_objects(shape):
    labels = np.random.default_rng(0).choice([0, 0, -4, 3, 2**40], shape)
    runs = Runs.of(labels)
    assert np.array_equal(np.r_[0, runs.numbers][runs.dense_labels()], labels)
    assert np.array_equal(labels[tuple(runs.inner_points().T)], runs.numbers)
    for number, start, stop in zip(runs.numbers, *runs.boxes(), strict=True):
        pixels = np.argwhere(labels == number)
        assert (start.tolist(), stop.tolist()) == (list(pixels.min(0)), list(pixels.max(0) + 1))


def test_any_one_pixel_changes_the_fingerprints_of_just_its_objects():
    labels = np.random.default_rng(1).integers(4, size=(9, 11))
    before = Runs.of(labels).fingerprints()
    for pixel in np.ndindex(labels.shape):
        painted = labels.copy()
        painted[pixel] = (labels[pixel] + 1) % 4
        after = Runs.of(painted).fingerprints()
        assert {n for n in before if before[n] != after[n]} == {labels[pixel], painted[pixel]} - {0}


def test_a_stored_review_stays_valid():
    stored = {
        "version": 1,
        "shape": [2, 3],
        "frames": [{"machine": [[5, 40285532783851, [0, 1], [0, 1], [1, 3], 0, None]]}],
    }
    labels = np.array([[0, 5, 5], [0, 0, 0]])
    assert Review.from_data(stored).statuses(labels) == {5: "machine"}


def test_statuses_follow_gestures_and_undo():
    editor = editor_of(three_squares())
    untouched = {1: "machine", 2: "machine", 7: "machine"}, []
    assert state(editor) == untouched
    editor.merge((5, 5), (5, 12))
    assert state(editor) == ({1: "changed", 7: "machine"}, [])
    editor.remove((15, 30))
    assert state(editor) == ({1: "changed"}, [7])
    editor.undo(), editor.undo()
    assert state(editor) == untouched


def test_the_brush_is_noticed_and_an_acceptance_comes_back_with_its_pixels():
    editor = editor_of(three_squares())
    assert editor.accept((5, 5)) == 1
    assert state(editor)[0][1] == "accepted"
    editor.labels[1, 4], editor.labels[15:18, 2:5] = 1, 9
    assert state(editor)[0] == {1: "changed", 2: "machine", 7: "machine", 9: "added"}
    editor.labels[1, 4] = 0
    assert state(editor)[0][1] == "accepted"


def test_a_number_used_again_elsewhere_is_a_removal_and_an_addition():
    editor = editor_of(three_squares())
    editor.remove((15, 30))
    editor.labels[15:18, 2:5] = 7
    assert state(editor) == ({1: "machine", 2: "machine", 7: "added"}, [7])
    counts = {"machine": 2, "accepted": 0, "changed": 0, "added": 1, "removed": 1}
    assert editor.review.counts(editor.labels) == counts


def test_frames_are_reviewed_apart_and_survive_json():
    labels = np.stack([three_squares()] * 2, axis=1)
    editor = editor_of(labels, frame_axis=1)
    editor.accept((5, 1, 5)), editor.remove((15, 0, 30)), editor.accept((19, 1, 0))
    review = Review.from_data(json.loads(json.dumps(editor.review.to_data())))
    assert review == editor.review
    resumed = editor_of(editor.labels, frame_axis=1, review=review)
    assert state(resumed, 0) == ({1: "machine", 2: "machine"}, [7])
    assert state(resumed, 1) == ({1: "accepted", 2: "machine", 7: "machine"}, [])
    assert [frame.dismissed for frame in review.frames] == [(), ((19, 0),)]


def test_a_new_draft_is_the_machines_and_so_is_the_old_one_after_an_undo():
    first = three_squares()
    review = Review.of(first).frames[0]
    first[first == 7] = 0
    second = np.where(first == 2, 0, first)
    second[15:18, 2:5] = 8
    review = review.redrafted(first, second)
    for labels, numbers in (second, [1, 8]), (first, [1, 2]):
        tally = review.tally(labels)
        assert tally.statuses == dict.fromkeys(numbers, "machine")
        assert [each.number for each in tally.removed] == [7]
    assert [each.number for each in review.tally(second * (second != 8)).removed] == [7, 8]


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"shape": [5, 5]},
        {"shape": [20, 40, 3]},
        {"frame_axis": 4},
        {"frames": []},
        {"frames": [{"machine": [[1, 2]]}]},
        {"frames": [{"machine": [], "dismissed": [[-1, 0]]}]},
        {"colour": "red"},
    ],
)
def test_damaged_data_is_refused(damage):
    with pytest.raises(fs.InputError):
        Review.from_data(Review.of(three_squares()).to_data() | damage)


def test_what_is_not_this_images_review_is_refused():
    review = Review.of(three_squares())
    with pytest.raises(fs.InputError, match="stored review"):
        Review.from_data([])
    with pytest.raises(fs.InputError, match="from_data"):
        editor_of(three_squares(), review=review.to_data())
    with pytest.raises(fs.InputError, match="shape"):
        editor_of(three_squares().T, review=review)
    with pytest.raises(fs.InputError, match="no frame 1"):
        editor_of(three_squares()).places(1)


def test_undoing_a_draft_that_only_added_is_no_removal():
    editor = editor_of(three_squares())
    untouched, more = state(editor), three_squares()
    more[15:18, 2:5] = 8
    editor.start_from(more)
    assert state(editor) == ({**untouched[0], 8: "machine"}, [])
    editor.undo()
    assert state(editor) == untouched
    editor.redo()
    editor.remove((16, 3))
    assert state(editor) == (untouched[0], [8])
