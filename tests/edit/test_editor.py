"""The editor's interface: history, numbers, frames and refusals."""

import numpy as np
import pytest

import napari_fuzzyseg as fs


def squares(dtype=np.int32):
    labels = np.zeros((40, 60), dtype)
    labels[5:15, 5:15], labels[5:15, 16:26], labels[25:35, 10:40] = 3, 7, 9
    image = (labels > 0).astype(float)
    image[8:18, 42:52] = 1
    return image, labels


GESTURES = {
    "add": lambda editor: editor.add((12, 46)),
    "remove": lambda editor: editor.remove((6, 6)),
    "merge": lambda editor: editor.merge((6, 6), (6, 20)),
    "merge_along": lambda editor: editor.merge_along([(6, -5), (6, 30)]),
    "split": lambda editor: editor.split((30, 15), (30, 35)),
    "cut": lambda editor: editor.cut([(20, 20), (45, 20)]),
}
every_gesture = pytest.mark.parametrize("gesture", GESTURES.values(), ids=GESTURES)


@every_gesture
def test_a_gesture_is_undone_and_redone_and_leaves_the_input_alone(gesture):
    image, labels = squares()
    editor = fs.Editor(image, labels)
    gesture(editor)
    edited = editor.labels.copy()
    assert (edited != labels).any()
    assert np.array_equal(labels, squares()[1])
    assert editor.undo()
    assert np.array_equal(editor.labels, labels)
    assert not editor.undo()
    assert editor.redo()
    assert np.array_equal(editor.labels, edited)
    assert not editor.redo()


@every_gesture
def test_in_place_the_owner_makes_the_change(gesture):
    image, labels = squares()
    changes, copying = [], fs.Editor(image, labels)
    gesture(fs.Editor.in_place(fs.Image(image), lambda: labels, changes.append))
    gesture(copying)
    assert np.array_equal(labels, squares()[1])
    (change,) = changes
    labels[change.indices] = change.after
    assert np.array_equal(labels, copying.labels)


@every_gesture
@pytest.mark.parametrize("frame_axis", [0, 2])
def test_a_gesture_acts_on_its_frame_and_takes_a_number_that_no_frame_has(gesture, frame_axis):
    image, labels = squares()
    series = np.stack([labels, labels, 20 * labels], frame_axis)
    editor, single = (
        fs.Editor(np.stack([image] * 3, frame_axis), series, frame_axis=frame_axis),
        fs.Editor(image, labels),
    )

    class InFrame:
        def __getattr__(self, name):
            return lambda *points: getattr(editor, name)(
                *(np.insert(each, frame_axis, 1, axis=-1) for each in points)
            )

    gesture(InFrame())
    gesture(single)
    expected = [labels, np.where(single.labels == 10, 181, single.labels), 20 * labels]
    assert np.array_equal(editor.labels, np.stack(expected, frame_axis))


@every_gesture
@pytest.mark.parametrize(("dtype", "factor"), [(np.int32, 2**27), (np.uint64, 2**60), ("f4", 1)])
def test_any_numbers_give_the_same_objects(gesture, dtype, factor):
    image, labels = squares()
    plain, other = fs.Editor(image, labels), fs.Editor(image, labels.astype(dtype) * factor)
    gesture(plain)
    gesture(other)
    numbers = np.array([n * factor for n in range(10)] + [9 * factor + 1], np.uint64)
    assert np.array_equal(other.labels.astype(np.uint64), numbers[plain.labels])


def test_a_type_without_a_next_number_uses_a_gap_and_then_widens():
    image, labels = squares(np.uint8)
    labels[36:40].flat[:240] = np.arange(16, 256)
    labels[0, :15] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 13, 14, 15]
    editor = fs.Editor(image, labels)
    assert (editor.add((12, 46)), editor.labels.dtype) == (12, np.uint8)
    assert editor.split((30, 15), (30, 35)) == 256
    assert editor.labels[30, 35] == 256
    assert editor.undo()
    assert editor.undo()
    assert np.array_equal(editor.labels, labels)


def test_in_place_sees_what_was_painted_meanwhile():
    image, labels = squares()
    changes = []
    editor = fs.Editor.in_place(fs.Image(image), lambda: labels, changes.append)
    assert editor.add((12, 46)) == 10
    labels[8:18, 50:52] = 40
    assert editor.add((12, 46)) == 41
    assert not changes[-1].before.any()


REFUSALS = {
    "outside the image": lambda editor: editor.add((-1, 5)),
    "index along each": lambda editor: editor.remove((1, 2, 3)),
    "points are": lambda editor: editor.add((np.nan, 3)),
    "Object 3 is at": lambda editor: editor.add((6, 6)),
    r"no object at \(0, 0\)": lambda editor: editor.remove((0, 0)),
    "different objects, 3 and 7": lambda editor: editor.split((6, 6), (6, 20)),
    "one pixel": lambda editor: editor.split((6, 6), (6, 6)),
    "only object 3": lambda editor: editor.merge((6, 6), (7, 7)),
    "touches no object": lambda editor: editor.merge_along([(0, 0), (0, 50)]),
    "crosses no object": lambda editor: editor.cut([(0, 0), (0, 50)]),
    "does not divide": lambda editor: editor.cut([(25, 0), (25, 50)]),
    "depth_axis": lambda editor: editor.cut([(20, 20), (45, 20)], depth_axis=5),
}


@pytest.mark.parametrize(("cause", "gesture"), REFUSALS.items(), ids=REFUSALS)
def test_an_impossible_gesture_names_its_cause_and_changes_nothing(cause, gesture):
    image, labels = squares()
    editor = fs.Editor(image, labels)
    with pytest.raises(fs.InputError, match=cause):
        gesture(editor)
    assert np.array_equal(editor.labels, labels)
    assert not editor.undo()


def test_points_in_two_frames_are_refused():
    editor = fs.Editor(np.zeros((2, 9, 9)), np.ones((2, 9, 9), int), frame_axis=0)
    with pytest.raises(fs.InputError, match=r"frames \[0, 1\]"):
        editor.split((0, 2, 2), (1, 6, 6))


@pytest.mark.parametrize(
    ("labels", "cause"), [(np.zeros((4, 6)), "shape"), (np.full((40, 60), 0.5), "whole numbers")]
)
def test_unusable_labels_are_refused(labels, cause):
    with pytest.raises(fs.InputError, match=cause):
        fs.Editor(squares()[0], labels)


@pytest.mark.parametrize("value", [True, np.uint8(255)])
def test_each_piece_of_a_mask_is_an_object(value):
    image, labels = squares()
    editor = fs.Editor(image, (labels > 0) * value)
    editor.remove((6, 6))
    assert np.array_equal(editor.labels > 0, labels > 3)
    editor.undo()
    merged = editor.merge_along([(6, 6), (6, 20)])
    assert np.array_equal(np.argwhere(editor.labels == merged)[[0, -1]], [(5, 5), (14, 25)])
    assert (editor.labels[labels == 9] == value).all()


def test_a_click_takes_the_crumbs_of_an_object_and_not_its_namesake_far_away():
    image, labels = squares()
    labels[2, 2] = labels[30:39, 50:59] = 3
    editor = fs.Editor(image, labels)
    editor.remove((6, 6))
    assert np.array_equal(np.argwhere(editor.labels == 3)[[0, -1]], [(30, 50), (38, 58)])
    editor.undo()
    assert editor.merge((6, 20), (6, 6)) == editor.labels[2, 2] == 7
    assert editor.labels[30, 50] == 3


def test_a_number_in_many_like_pieces_loses_only_the_clicked_one():
    labels = np.zeros((20, 40), int)
    labels[2:8, np.arange(40) % 8 < 6], labels[12:18, 2:8] = 1, 2
    editor = fs.Editor(labels * 1.0, labels)
    editor.remove((4, 10))
    assert np.array_equal(np.argwhere(editor.labels != labels)[[0, -1]], [(2, 8), (7, 13)])
