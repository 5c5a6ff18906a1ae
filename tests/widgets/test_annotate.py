"""The gestures of the Annotate dock, by Qt's own mouse and key events."""

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtCore import Qt

from napari_fuzzyseg.widgets.layers.viewer_hooks import watch_viewer
from tests.widgets.annotating import FALSE, HALVED, JOINED, MISSED, X, Y, disc, field, iou
from tests.widgets.mouse import PLAIN, RIGHT, SHIFT, arc, canvas_of, click, drag, press

ACROSS = [(90, 24), (90, 30), (90, 36)]
CUT = [(74, 111), (90, 111), (106, 111)]


@pytest.fixture
def layer(viewer):
    image, labels = field()
    viewer.add_image(image, name="field")
    return viewer.add_labels(labels)


def assert_all_fixed(labels):
    assert labels[FALSE] == 0
    for centre in (MISSED, HALVED, *JOINED):
        assert iou(labels == labels[centre], disc(*centre)) > 0.8


def test_each_tool_has_its_key_and_each_gesture_is_one_undo_step(viewer, layer, annotate):
    widget, states = annotate(), [layer.data.copy()]
    viewer.layers.selection.active = viewer.layers["field"]
    layer.preserve_labels, centre = True, viewer.scene.camera.center
    for key, strokes in [
        ("A", [[MISSED]]),
        ("D", [[FALSE]]),
        ("G", [ACROSS]),
        ("S", [[JOINED[0]], [JOINED[1]]]),
    ]:
        press(viewer, key)
        assert widget.tools.buttons[widget.tools.tool].text.endswith(f"({key})")
        for points in strokes:
            drag(viewer, layer, points)
        states.append(layer.data.copy())
    assert_all_fixed(layer.data)
    assert viewer.scene.camera.center == centre
    assert layer.get_value(MISSED) == layer.data[MISSED]
    for state in states[-2::-1]:
        press(viewer, "Ctrl+Z")
        np.testing.assert_array_equal(layer.data, state)
    press(viewer, "Ctrl+Shift+Z")
    np.testing.assert_array_equal(layer.data, states[1])


def test_one_tool_makes_every_fix_and_leaves_panning_at_hand(viewer, layer, annotate, qtbot):
    annotate()
    camera, before = viewer.scene.camera, layer.data.copy()
    press(viewer, "Q")
    centre = camera.center
    drag(viewer, layer, [(60, 70), (60, 72), (60, 76)])
    assert camera.center != centre
    centre = camera.center
    qtbot.keyPress(canvas_of(viewer), Qt.Key.Key_Space)
    drag(viewer, layer, ACROSS)
    qtbot.keyRelease(canvas_of(viewer), Qt.Key.Key_Space)
    assert camera.center != centre
    np.testing.assert_array_equal(layer.data, before)
    viewer.reset_view()
    view = camera.center, camera.zoom
    click(viewer, layer, MISSED)
    click(viewer, layer, FALSE, RIGHT)
    drag(viewer, layer, ACROSS)
    drag(viewer, layer, CUT, RIGHT)
    assert_all_fixed(layer.data)
    assert (camera.center, camera.zoom, camera.mouse_pan) == (*view, True)


@pytest.mark.parametrize(("key", "modifier"), [("A", PLAIN), ("Q", SHIFT)])
def test_a_drag_outlines_a_missed_object_or_redraws_one(viewer, layer, annotate, key, modifier):
    widget, camera = annotate(), viewer.scene.camera
    press(viewer, key)
    view, before = (camera.center, camera.zoom), layer.data.copy()
    drag(viewer, layer, arc(MISSED, 12), modifier=modifier)
    assert iou(layer.data == 8, disc(*MISSED)) > 0.85
    drag(viewer, layer, [(78, 100), (90, 100), (102, 100)], modifier=modifier)
    assert widget.message.value == "Outlined object 7."
    assert iou(layer.data == 7, disc(*JOINED[0])) > 0.8
    assert (camera.center, camera.zoom) == view
    press(viewer, "Ctrl+Z")
    press(viewer, "Ctrl+Z")
    np.testing.assert_array_equal(layer.data, before)


def test_gestures_mix_with_the_brush(viewer, layer, annotate, qtbot):
    widget, edits = annotate(), []
    widget.controller.edited.connect(lambda: edits.append(layer.data.copy()))
    press(viewer, "A")
    click(viewer, layer, MISSED)
    qtbot.wait(5)
    press(viewer, "P")
    assert widget.tools.tool is None
    qtbot.keyPress(canvas_of(viewer), Qt.Key.Key_Space)
    assert layer.mode == "pan_zoom"
    qtbot.keyRelease(canvas_of(viewer), Qt.Key.Key_Space)
    click(viewer, layer, (30, 44))
    qtbot.wait(5)
    assert layer.data[30, 44] == layer.data[MISSED] != 0
    press(viewer, "D")
    click(viewer, layer, MISSED)
    qtbot.wait(5)
    assert not layer.data[:60, :60].any()
    for step in (1, 0):
        press(viewer, "Ctrl+Z")
        qtbot.wait(5)
        np.testing.assert_array_equal(edits[-1], edits[step])
    assert len(edits) == 5
    press(viewer, "Esc")
    click(viewer, layer, FALSE)
    assert layer.data[FALSE]


def test_a_refusal_says_why_and_a_full_type_is_widened(viewer, layer, annotate):
    layer.data[0, :] = np.arange(1, 161)
    layer.data[1, :95] = np.arange(161, 256)
    widget, before = annotate(), layer.data.copy()
    press(viewer, "D")
    click(viewer, layer, MISSED)
    assert "no object" in widget.message.value
    layer.visible = False
    press(viewer, "A")
    click(viewer, layer, MISSED)
    assert (layer.data[MISSED], layer.visible) == (256, True)
    assert widget.message.value == "Added object 256."
    press(viewer, "Ctrl+Z")
    np.testing.assert_array_equal(layer.data, before)


def test_class_tools(viewer, annotate):
    whole = np.ones((9, *X.shape), np.uint8)
    whole[:, disc(60, 50, 25)] = 2
    labels = whole.copy()
    labels[1:8] = 1
    labels[0, disc(60, 50, 4)], labels[0, disc(20, 120, 5) | disc(90, 120, 5)] = 1, 2
    labels[0, 60, 76:80] = 2
    viewer.add_image(np.where((X > 100) & (Y > 100), 200, whole * 20).astype(np.uint8))
    layer = viewer.add_labels(labels)
    viewer.dims.set_current_step(0, 0)
    widget = annotate()
    assert widget.layers.kind.current_choice == "classes"
    shown = [tool.title for tool, each in widget.tools.buttons.items() if each.native.isVisible()]
    assert "Between slices" in shown
    assert "Merge" not in shown
    for key, point in [("D", (20, 120)), ("H", (60, 35)), ("S", (60, 35))]:
        before = layer.data.copy()
        press(viewer, key)
        click(viewer, layer, point, modifier=SHIFT)
        assert (layer.data != before).any()
    assert layer.data[0, 60, 78] == 1
    press(viewer, "I")
    click(viewer, layer, (60, 50))
    press(viewer, "K")
    click(viewer, layer, (60, 50))
    assert iou(layer.data == 2, whole == 2) > 0.98
    press(viewer, "A")
    click(viewer, layer, (60, 50), RIGHT)
    assert widget.tools.class_choice.number.value == 2
    press(viewer, "=")
    click(viewer, layer, (110, 140))
    assert iou(layer.data[0] == 3, (X > 100) & (Y > 100)) > 0.4
    assert not (layer.data[:, :, :98] == 3).any()


def test_no_key_is_one_of_naparis_and_closing_leaves_nothing(viewer, layer, annotate):
    def hooks():
        owners = viewer.dims, viewer.layers, viewer.layers.selection, *viewer.layers
        events = [event for each in owners for event in each.events.emitters.values()]
        lists = viewer.keymap, layer.keymap, viewer.mouse_drag_callbacks, viewer.scene.overlays
        ours = [
            (type(callback[0]()).__name__, callback[1])
            for event in events
            for callback in event.callbacks
            if isinstance(callback, tuple) and "fuzzyseg" in type(callback[0]()).__module__
        ]
        return [*map(list, lists), ours]

    viewer.bind_key("A", mine := lambda _: None)
    watch_viewer(viewer)
    before = hooks()
    widget = annotate()
    press(viewer, "A")
    assert len(hooks()[-1]) > len(before[-1])
    taken = {
        *viewer.class_keymap,
        *ViewerModel.class_keymap,
        *Labels.class_keymap,
        *Image.class_keymap,
    }
    alike = set(map(coerce_keybinding, ["Space", "Escape", "Control-Z", "Control-Shift-Z"]))
    assert set(viewer.keymap) & taken == alike
    viewer.window.remove_dock_widget(widget.native)
    assert hooks() == before
    assert viewer.keymap[coerce_keybinding("A")] is mine
    click(viewer, layer, MISSED)
    assert not layer.data[MISSED]


def test_another_labels_layer_keeps_its_clicks_and_its_brush(viewer, layer, annotate, qtbot):
    widget = annotate()
    widget.controller.picker.pick(layer)
    press(viewer, "D")
    other = viewer.add_labels(np.zeros(X.shape, np.uint8), name="strokes")
    click(viewer, layer, FALSE)
    assert "“strokes” is selected" in widget.message.value
    other.mode, layer.data = "paint", layer.data.copy()
    qtbot.wait(5)
    click(viewer, layer, FALSE)
    assert layer.data[FALSE] == other.data[FALSE] == 1
    press(viewer, "D")
    click(viewer, layer, FALSE)
    assert not layer.data[FALSE]


def test_an_undo_on_a_hidden_layer_is_announced(viewer, layer, annotate, qtbot):
    controller, edits = annotate().controller, []
    press(viewer, "D")
    click(viewer, layer, FALSE)
    controller.flush()
    controller.edited.connect(lambda: edits.append(layer.data[FALSE]))
    layer.visible = False
    press(viewer, "Ctrl+Z")
    controller.flush()
    assert edits == [1]
