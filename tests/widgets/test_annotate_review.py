"""Review and learning in the Annotate dock."""

import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.widgets.methods import WatershedFCMWidget
from tests.widgets.mouse import click, press

IMAGE, TRUTH = scenes.touching_nuclei()


@pytest.fixture
def step(viewer, wait):
    """Presses a key, and returns the place that the review is then on."""

    def press_and_wait(widget, key):
        press(viewer, key)
        widget.controller.flush()
        wait(widget.review.runner)
        return widget.review.place

    return press_and_wait


def marks(viewer):
    overlays = viewer.scene.overlays.items()
    return [np.array(each.vertices) for key, each in overlays if "mark" in key and each.visible]


def test_a_false_object_is_found_in_its_frame_marked_and_removed(viewer, annotate, step):
    labels = np.stack([TRUTH] * 3).astype(np.int32)
    free = ndi.distance_transform_edt(np.pad(TRUTH == 0, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(free.argmax(), free.shape)
    labels[2, y - 9 : y + 10, x - 3 : x + 4] = 99
    place = {"scale": (1, 2, 2), "translate": (0, 50, -70), "axis_labels": tuple("tyx")}
    viewer.add_image(np.stack([IMAGE] * 3), **place)
    layer = viewer.add_labels(labels, **place)
    widget, zoom = annotate(), viewer.scene.camera.zoom
    assert step(widget, "W").number == 99
    world = layer.data_to_world((2, y, x))
    assert (viewer.dims.point[0], *viewer.scene.camera.center[1:]) == pytest.approx(world)
    assert viewer.scene.camera.zoom > 2 * zoom
    assert widget.review.suspicion.value.startswith("Object 99 may be")
    [box] = marks(viewer)
    assert box[:4].mean(axis=0) == pytest.approx(world[:0:-1])
    viewer.dims.set_current_step(0, 1)
    assert not marks(viewer)
    viewer.dims.set_current_step(0, 2)
    press(viewer, "D")
    click(viewer, layer, (y, x))
    assert step(widget, "D") is None
    assert not marks(viewer)
    assert widget.review.progress.value.startswith(f"1 reviewed, {3 * TRUTH.max()} left")
    assert step(widget, "Shift+W").number == 99


def test_next_passes_over_and_accept_strikes_off(viewer, annotate, step):
    viewer.add_image(IMAGE)
    viewer.add_labels(TRUTH.copy())
    widget = annotate()
    editor = widget.controller.target.editor
    first, second, third, *_ = editor.places()
    went = [step(widget, key) for key in ("W", "W", "Shift+W", "R", "R")]
    assert went == [first, second, first, second, third]
    assert editor.places()[0] == third
    for place in editor.places()[1:]:
        editor.accept(place.point)
    assert step(widget, "W") == third
    assert step(widget, "R") is None
    assert widget.review.suspicion.value == "Nothing is left to review."
    assert widget.review.progress.value == f"{TRUTH.max()} reviewed, 0 left, 0 doubtful places"


def test_a_rerun_spares_a_result_that_was_only_accepted(viewer, dock, run, annotate, step, qtbot):
    viewer.add_image(IMAGE)
    run(method := dock(WatershedFCMWidget))
    widget, layer = annotate(), method.results.layers["labels"]
    step(widget, "W")
    step(widget, "R")
    review = widget.controller.target.editor.review
    run(method)
    qtbot.wait(10)
    assert method.results.layers["labels"] is not layer
    viewer.window.remove_dock_widget(widget.native)
    assert annotate().controller.target.editor.review is review


def test_learning_can_be_cancelled_and_is_one_undo_step(viewer, annotate, wait, tmp_path):
    viewer.add_image(IMAGE)
    layer = viewer.add_labels(TRUTH * (TRUTH % 3 > 0))
    widget, recipes = annotate(), []
    widget.controller.learned.connect(recipes.append)
    press(viewer, "U")
    assert widget.message.value
    assert not widget.learning.busy
    press(viewer, "A")
    for centre in ndi.center_of_mass(TRUTH > 0, TRUTH, [3, 6, 9, 12]):
        click(viewer, layer, centre)
    corrected = layer.data.copy()
    press(viewer, "U")
    widget.learning.cancel_button.native.click()
    assert (widget.learning.busy, recipes) == (False, [])
    press(viewer, "U")
    wait(widget.learning)
    assert len(np.unique(layer.data)) > len(np.unique(corrected)) + 5
    added = (corrected > 0) & (TRUTH % 3 == 0)
    np.testing.assert_array_equal(layer.data[added], corrected[added])
    widget.learning.save(tmp_path / "learned.json")
    assert fs.load_recipe(tmp_path / "learned.json").method == recipes[0].method
    press(viewer, "Ctrl+Z")
    np.testing.assert_array_equal(layer.data, corrected)
