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
