"""A drag along an object outlines it."""

import numpy as np
import pytest

import napari_fuzzyseg as fs
from tests.edit.drawings import X, Y, ball, box, disc, iou, noisy
from tests.edit.test_add import ALL, LOOKS, NONE, OTHERS, TARGET, with_and_without_others

ENDS = (90, 66), (91, 95)


def outlined(image, labels, a, b, **keywords):
    editor = fs.Editor(image, labels, **keywords)
    number = editor.outline(a, b)
    assert np.array_equal(editor.labels[labels > 0], labels[labels > 0])
    return editor.labels == number


@with_and_without_others
@pytest.mark.parametrize("image", LOOKS.values(), ids=LOOKS)
def test_an_object_is_found_whatever_it_looks_like(image, labels):
    assert iou(outlined(image, labels, *ENDS), TARGET) > 0.88


@pytest.mark.parametrize("width", [6, 15, 30, 50])
def test_the_image_gives_the_width(width):
    oval = np.hypot((X + Y - 160) / 50, (X - Y) / width) <= 2**0.5
    assert iou(outlined(noisy(1.0 * oval), NONE, (46, 44), (114, 116)), oval) > 0.9


@pytest.mark.parametrize("radius", [5, 14, 40])
def test_the_length_says_which_of_nested_objects_is_meant(radius):
    image = noisy(1.0 * disc(80, 80, 5) + disc(80, 80, 14) + disc(80, 80, 40))
    new = outlined(image, NONE, (80 - radius, 80), (80 + radius, 80))
    assert iou(new, disc(80, 80, radius)) > 0.85


def test_where_the_image_shows_nothing_the_drag_alone_counts():
    new = outlined(np.zeros(X.shape), NONE, (80, 60), (80, 100))
    assert iou(new, disc(80, 80, 20)) > 0.6


@pytest.mark.parametrize("wrong", [disc(90, 80, 4), disc(90, 80, 30) | box(150, 155, 150, 155)])
def test_the_object_under_the_middle_is_redrawn_in_one_step(wrong):
    labels = OTHERS + 9 * wrong
    editor = fs.Editor(noisy(1.0 * ALL), labels)
    assert editor.outline(*ENDS) == 9
    assert iou(editor.labels == 9, TARGET) > 0.9
    assert np.array_equal(editor.labels * (editor.labels != 9), OTHERS)
    editor.undo()
    assert np.array_equal(editor.labels, labels)


def test_it_acts_on_one_frame():
    labels = np.stack([9 * disc(90, 80, 30)] * 2)
    editor = fs.Editor(noisy(np.stack([1.0 * ALL] * 2)), labels, frame_axis=0)
    editor.outline(*((1, *end) for end in ENDS))
    assert np.array_equal(editor.labels[0], labels[0])
    assert iou(editor.labels[1] == 9, TARGET) > 0.9


def test_a_drag_may_leave_the_image():
    cut = disc(80, 5, 20)
    assert iou(outlined(noisy(1.0 * cut), NONE, (80, 25), (80, -15)), cut) > 0.7


@pytest.mark.parametrize(("depth", "step"), [(40, 1), (14, 3), (1, 1)])
def test_a_drag_in_one_slice_gives_the_volume(depth, step):
    shape, spacing, z = (depth, 60, 60), (step, 1, 1), depth // 2
    target = ball(shape, spacing, (z, 30, 25), 12)
    new = outlined(noisy(1.0 * target), 0 * target, (z, 30, 13), (z, 30, 37), spacing=spacing)
    assert iou(new, target) > 0.85


@pytest.mark.parametrize("ends", [((5, 5), (5, 5)), ((-9, 5), (-30, 5)), ((-9, 5), (-9, 50))])
def test_a_drag_without_a_length_in_the_image_is_refused(ends):
    with pytest.raises(fs.InputError, match="no length"):
        outlined(noisy(1.0 * ALL), NONE, *ends)


def test_a_flat_object_in_a_volume_keeps_its_width():
    target = ball((30, 70, 70), (3, 1, 1), (15, 35, 35), 24)
    assert iou(outlined(noisy(1.0 * target), 0 * target, (15, 35, 11), (15, 35, 59)), target) > 0.8
