"""Annotate on layers of every shape and place, and beside the other docks."""

import dask.array as da
import numpy as np
import pytest
from qtpy.QtTest import QTest

import napari_fuzzyseg as fs
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.methods import SuperpixelFCMWidget, WatershedFCMWidget
from tests.widgets import scans
from tests.widgets.annotating import FALSE, JOINED, MISSED, X, disc, field, iou
from tests.widgets.mouse import LEFT, canvas_of, click, drag, press

IMAGE, LABELS = field()
PLACE = {"scale": (0.5, 2), "translate": (-40, 300)}


def placed(viewer):
    viewer.add_image(IMAGE, **PLACE)
    layer = viewer.add_labels(LABELS.astype(np.int64), **PLACE)
    viewer.dims.transpose()
    return layer, ()


def coloured(viewer):
    viewer.add_image(np.dstack([IMAGE, IMAGE // 2, IMAGE // 3]))
    return viewer.add_labels(LABELS.copy()), ()


def finer_and_lazy(viewer):
    fine = da.from_array(np.kron(IMAGE, np.ones((2, 2), np.uint8)), 100)
    viewer.add_image(fine, scale=(0.5, 0.5), translate=(-0.25, -0.25))
    return viewer.add_labels(LABELS.copy()), ()


def series_with_channels(viewer):
    viewer.add_image(np.tile(IMAGE, (3, 2, 1, 1)), axis_labels=tuple("tcyx"))
    viewer.dims.current_step = (1, 0, 0, 0)
    return viewer.add_labels(np.tile(LABELS, (3, 1, 1, 1))), (1, 0)


def channels_first(viewer):
    viewer.add_image(np.stack([IMAGE, IMAGE]), axis_labels=tuple("cyx"))
    viewer.dims.current_step = (1, 0, 0)
    return viewer.add_labels(np.stack([0 * LABELS, LABELS])), (1,)


@pytest.mark.parametrize(
    "make", [placed, coloured, finer_and_lazy, series_with_channels, channels_first]
)
def test_a_click_lands_on_its_pixel(viewer, annotate, make):
    layer, plane = make(viewer)
    expected = layer.data.copy()
    annotate()
    press(viewer, "A")
    click(viewer, layer, (*plane, *MISSED))
    press(viewer, "D")
    click(viewer, layer, (*plane, *FALSE))
    assert iou(layer.data[plane] == 8, disc(*MISSED)) > 0.8
    expected[plane][disc(*FALSE)] = 0
    np.testing.assert_array_equal(np.where(layer.data == 8, 0, layer.data), expected)
    assert np.count_nonzero(layer.data == 8) == np.count_nonzero(layer.data[plane] == 8)
    shown = layer._slice.image.view.copy()
    layer.refresh()
    np.testing.assert_array_equal(layer._slice.image.view, shown)


def test_a_cut_in_a_rolled_volume_goes_along_the_view(viewer, annotate):
    viewer.add_image(np.repeat(IMAGE[:, None], 5, axis=1), scale=(1, 3, 1))
    layer = viewer.add_labels(np.repeat(LABELS[:, None], 5, axis=1), scale=(1, 3, 1))
    viewer.dims.order, layer.n_edit_dimensions = (1, 0, 2), 3
    widget = annotate()
    press(viewer, "S")
    drag(viewer, layer, [(74, 2, 111), (90, 2, 111), (106, 2, 111)])
    for y, x in JOINED:
        assert iou(layer.data == layer.data[y, 2, x], np.stack([disc(y, x)] * 5, 1)) > 0.9
    viewer.dims.ndisplay = 3
    QTest.mouseClick(canvas_of(viewer), LEFT)
    assert "3D view" in widget.message.value


def test_a_scan_is_edited_in_the_order_of_its_file(viewer, annotate, plugin, tmp_path):
    for name, values in ("ct", scans.ct()), ("organs", scans.organs()):
        path = scans.save(tmp_path / f"{name}.nii", values, "PIL")
        [layer] = viewer.open(path, plugin="napari-fuzzyseg")
    widget, point = annotate(), np.argwhere(layer.data == 2).mean(axis=0).round()
    viewer.dims.point = layer.data_to_world(point)
    press(viewer, "D")
    click(viewer, layer, point)
    stored = fs.read(path).data
    np.testing.assert_array_equal(widget.controller.target.editor.labels, stored * (stored == 1))


def test_split_channels_are_one_image(windowless):
    first, second = windowless.add_image(np.stack([0 * IMAGE, IMAGE]), channel_axis=0)
    layer = windowless.add_labels(LABELS.copy())
    controller = AnnotateWidget(windowless).controller
    controller.picker.inputs.image.value, controller.picker.inputs.channels.value = first, [second]
    controller.flush()
    number = controller.target.editor.add(MISSED)
    assert iou(layer.data == number, disc(*MISSED)) > 0.8


def read_only(labels):
    labels = labels.copy()
    labels.flags.writeable = False
    return labels


@pytest.mark.parametrize("kept", [da.from_array, read_only, lambda a: [a, a[::2, ::2]]])
def test_read_only_labels_get_an_editable_copy(windowless, wait, kept):
    windowless.add_image(IMAGE, **PLACE)
    windowless.add_labels(kept(LABELS), name="theirs", **PLACE)
    widget = AnnotateWidget(windowless)
    assert "read-only" in widget.layers.obstacle.value
    widget.layers.copier.run_button.native.click()
    wait(widget.layers.copier)
    widget.controller.target.editor.remove(FALSE)
    copy = windowless.layers["theirs corrected"]
    np.testing.assert_array_equal(copy.data, LABELS * (LABELS > 1))
    assert tuple(copy.translate) == PLACE["translate"]


def test_no_labels_labels_alone_and_labels_of_another_image(windowless, qtbot):
    widget = AnnotateWidget(windowless)
    assert "no Labels layer" in widget.layers.obstacle.value
    layer = windowless.add_labels(LABELS.copy())
    qtbot.wait(10)
    widget.controller.target.editor.remove(FALSE)
    assert not layer.data[FALSE]
    windowless.add_image(np.zeros((3, 50, 50)))
    qtbot.wait(10)
    assert widget.controller.target is None
    assert "shape" in widget.layers.obstacle.value


def test_negative_labels_are_refused_in_the_dock(windowless):
    windowless.add_image(IMAGE)
    windowless.add_labels(np.where(LABELS == 1, -1, LABELS.astype(int)))
    assert "from 0 up" in AnnotateWidget(windowless).layers.obstacle.value


def test_a_panel_opens_layers_with_their_review(windowless):
    controller = AnnotateWidget(windowless).controller
    image, layer = windowless.add_image(IMAGE), windowless.add_labels(LABELS * (LABELS > 1))
    windowless.add_image(IMAGE.T)
    windowless.add_labels(LABELS.T)
    controller.open(image, layer, Review.of(LABELS))
    editor = controller.target.editor
    assert editor.review.counts(editor.labels)["removed"] == 1
    assert editor.image.data is image.data


def test_a_rerun_spares_a_correction_and_measure_follows(viewer, dock, run, annotate, qtbot):
    viewer.add_image(IMAGE)
    run(method := dock(WatershedFCMWidget))
    widget, layer = annotate(), method.results.layers["labels"]
    run(method)
    assert method.results.layers["labels"] is layer
    run(measure := dock(MeasureWidget))
    qtbot.wait(50)
    number, count = layer.data[MISSED], len(layer.features)
    press(viewer, "D")
    click(viewer, layer, MISSED)
    assert layer.features.set_index("index").area.isna()[number]
    qtbot.waitUntil(lambda: len(measure.table.frame) == count - 1)
    assert number not in set(layer.features["index"])
    corrected = layer.data.copy()
    run(method)
    qtbot.wait(10)
    np.testing.assert_array_equal(layer.data, corrected)
    assert widget.controller.target.layer is layer is not method.results.layers["labels"]
    layer.undo()
    qtbot.waitUntil(lambda: number in set(layer.features["index"]))


def test_a_new_object_does_not_get_the_typed_features_of_a_removed_one(windowless):
    windowless.add_image(IMAGE)
    notes = {"index": [1, 2, 3, 4], "note": ["a", "b", "c", "mitotic"]}
    layer = windowless.add_labels(LABELS.clip(max=4), features=notes)
    editor = AnnotateWidget(windowless).controller.target.editor
    assert editor.remove(JOINED[0]) == editor.add(MISSED) == 4
    editor.merge((90, 24), (90, 36))
    assert layer.features["index"].tolist() == [1, 2, 3, -4]


def test_a_masked_class_result_keeps_its_outside_and_lends_its_basins(viewer, dock, run, annotate):
    viewer.add_image(IMAGE, name="field")
    viewer.add_labels((X > 26).astype(np.uint8), name="mask (field)")
    method = dock(SuperpixelFCMWidget)
    method.inputs.mask.value = viewer.layers[-1]
    run(method)
    widget, layer = annotate(), method.results.layers["labels"]
    assert widget.controller.target.layer is layer
    press(viewer, "D")
    click(viewer, layer, MISSED)
    np.testing.assert_array_equal(layer.data[:60], X[:60] > 26)
    layer.selected_label = 9
    press(viewer, "A")
    click(viewer, layer, (10, 70))
    basins = method.results.layers["over-segmentation"].data
    np.testing.assert_array_equal(layer.data == 9, basins == basins[10, 70])


def test_a_mask_that_is_taken_for_objects_gets_a_number_for_each(viewer, annotate):
    image = field()[0]
    viewer.add_image(image)
    layer = viewer.add_labels(image > 100)
    widget = annotate()
    widget.layers.kind.value = True
    assert np.array_equal(layer.data > 0, image > 100)
    assert sorted(widget.controller.target.editor.doubtful()) == [1, 2, 3]
    layer.undo()
    assert layer.data.max() == 1
