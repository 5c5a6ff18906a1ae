"""The Compare methods widget in a real viewer."""

import time

import dask.array as da
import numpy as np
import pytest
from napari.layers import Image
from napari.qt import QtViewer
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress, scenes
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.methods.parameters import parameters_of
from napari_fuzzyseg.methods.registry import comparable_methods
from napari_fuzzyseg.widgets.compare.grid import grid_shape
from napari_fuzzyseg.widgets.compare.lineup import sweepable_parameters, usual_values
from napari_fuzzyseg.widgets.compare.widget import CompareWidget
from napari_fuzzyseg.widgets.method.widget import open_method_widget
from tests import pictures

DISCS = pictures.discs()


@pytest.fixture
def press(wait):
    """Clicks a button, and waits until the work is done and the tiles are drawn."""

    def click(widget, button=None):
        (button or widget.runner.run_button).native.click()
        wait(widget.runner)
        wait(widget.results.grid)

    return click


def tick(widget, *methods):
    for method, box in widget.ticks.boxes.items():
        box.value = method in methods


def captions(widget):
    return [tile.labels.name.replace("\n", " · ") for tile in widget.results.grid.tiles]


def view_of(viewer):
    return (
        [(layer.name, layer.visible) for layer in viewer.layers],
        set(viewer.layers.selection),
        viewer.canvas.grid.model_dump(),
        (viewer.scene.camera.center, viewer.scene.camera.zoom),
        (viewer.dims.point, viewer.dims.ndisplay),
    )


def test_tiles_share_the_image_switch_together_and_leave_no_trace(viewer, dock, press, wait):
    volume = np.stack([pictures.grey(seed) for seed in range(5)])
    image = viewer.add_image(volume, name="v", scale=(3, 1, 1), translate=(1, 2, 3), gamma=0.5)
    viewer.add_points(ndim=3, visible=False)
    viewer.add_points(ndim=3)
    viewer.scene.camera.zoom = 3
    before, widget = view_of(viewer), dock(CompareWidget)
    tick(widget, fs.FCM, fs.Otsu)
    press(widget)

    results, tiles = widget.results, widget.results.grid.tiles
    assert captions(widget) == [
        "Original",
        "Fuzzy c-means · 2 classes",
        "Otsu threshold · 2 classes",
        "Consensus",
        "Disagreement",
    ]
    assert widget.n_classes.number.value == 2
    stage = results.grid.stage.model
    assert view_of(viewer) == before
    cells = stage.canvas.grid.iter_viewboxes(stage.layers)
    assert [[stage.layers[i] for i in cell] for _, cell in cells if cell] == [
        tile.layers for tile in tiles
    ]
    for tile in tiles:
        assert tile.images[0].data is volume
        assert tile.images[0].gamma == 0.5
        assert np.array_equal(tile.labels.extent.world, image.extent.world)
        assert tile.labels.name_overlay.visible
        assert not tile.labels.editable
    assert "Same in\nnoise\n(hint)" in results.table.frame
    assert [tiles[1].labels.get_color(number)[3] for number in (1, 2)] == [0, 1]
    image.contrast_limits = (20, 90)
    assert all(tile.images[0].contrast_limits == [20, 90] for tile in tiles)

    fuzzy, color = results.comparison.results[0], tiles[2].labels.get_color(2)
    results.number.value = 2
    for mode, expected in [
        ("membership", fuzzy.memberships[1]),
        ("uncertainty", fuzzy.uncertainty),
    ]:
        results.mode.value = mode
        wait(results.grid)
        assert np.allclose(tiles[1].labels.data / 100, expected, atol=0.011)
        assert not tiles[2].labels.data.any()
    results.mode.value = "outlines"
    wait(results.grid)
    assert tiles[1].labels.contour
    with pytest.warns(UserWarning, match="Contours are not displayed"):  # napari's own notice
        viewer.dims.ndisplay = 3
    wait(results.grid)
    assert not tiles[1].labels.contour
    assert np.array_equal(tiles[1].labels.data, fuzzy.labels)
    assert np.array_equal(tiles[1].labels.get_color(2), color)

    assert stage.dims.ndisplay == 3

    view = results.grid.stage.view
    (usual,) = set(view.parentWidget().findChildren(QtViewer)) - {view}
    assert (usual.isHidden(), view.isHidden()) == (True, False)
    before = view_of(viewer)
    press(widget, results.leave_button)
    assert (usual.isHidden(), view.isHidden()) == (False, True)
    assert view_of(viewer) == before


def test_other_labels_join_are_scored_and_give_a_consensus(windowless, press, wait, tmp_path):
    viewer = windowless
    viewer.add_image(pictures.grey(), name="grey", scale=(2, 2))
    wrong = DISCS.copy()
    wrong[54:62, 80:92] = True
    theirs = viewer.add_labels(wrong, name="<b>theirs", scale=(2, 2))
    misfit = viewer.add_labels(np.ones((5, 5), int), name="misfit")
    truth = viewer.add_labels(ndi.label(DISCS)[0], scale=(2, 2))
    widget = CompareWidget(viewer)
    tick(widget, fs.Otsu, fs.WatershedFCM)
    widget.truth.value, widget.layers.list.value = truth, [theirs, misfit]
    press(widget)

    results, table = widget.results, widget.results.table.frame
    assert table["Method"].tolist() == [
        "Otsu threshold",
        "Touching objects",
        "<b>theirs",
        "misfit (failed)",
    ]
    assert table["Objects\nright\n(F1)"][:3].tolist() == [1, 1, 0.909]
    assert "5 objects. 0 is background" in results.note.value
    assert "shape" in table["Note"][3]

    press(widget, results.next_button)
    assert results.grid.stage.model.scene.camera.center[1:] == pytest.approx((115, 171))
    results.export(tmp_path / "report.html")
    wait(widget.runner)
    assert "&lt;b&gt;theirs" in (tmp_path / "report.html").read_text("utf-8")

    press(widget, results.consensus_button)
    press(widget, results.disagreement_button)
    consensus, disagreement = viewer.layers[4:]
    assert consensus.editable
    assert np.array_equal(consensus.data == 2, DISCS)
    assert not np.shares_memory(consensus.data, results.comparison.consensus)
    assert disagreement.data[58, 85] == pytest.approx(1 / 3)
    assert tuple(disagreement.scale) == (2, 2)


def test_tiles_start_at_the_users_slice_and_follow_the_axes_beside_a_larger_layer(
    windowless, press
):
    viewer = windowless
    viewer.add_points(ndim=4)
    viewer.add_image(np.stack([pictures.grey(seed) for seed in range(5)]), scale=(3, 1, 1))
    viewer.dims.set_point(1, 9)
    widget = CompareWidget(viewer)
    tick(widget, fs.Otsu)
    press(widget)
    dims = widget.results.grid.stage.model.dims
    assert dims.point[0] == 9
    viewer.dims.order = (0, 2, 1, 3)
    assert dims.order == (1, 0, 2)

    widget.inputs.image.value = viewer.add_image(pictures.colour())
    tick(widget, fs.Otsu)
    press(widget)
    assert (dims.ndim, len(widget.results.grid.stage.model.layers)) == (2, 4)


def test_picking_the_brush_leaves_and_the_tiles_come_back_as_they_were(windowless, press):
    windowless.add_image(pictures.grey())
    labels, widget = windowless.add_labels(DISCS), CompareWidget(windowless)
    tick(widget, fs.Otsu)
    press(widget)
    grid, tiles = widget.results.grid, list(widget.results.grid.tiles)
    labels.mode = "paint"
    assert not grid.is_shown
    press(widget, widget.results.leave_button)
    assert (grid.is_shown, grid.tiles) == (True, tiles)


def test_the_chosen_row_is_shown_class_by_class(windowless, press):
    image, truth = pictures.organs()
    viewer = windowless
    viewer.add_image(image)
    layers = [viewer.add_labels(x) for x in (truth, np.take([0, 1, 2, 4, 3], truth), truth.copy())]
    widget = CompareWidget(viewer)
    tick(widget)
    widget.truth.value, widget.layers.list.value = layers[0], layers[1:]
    press(widget)
    shown = widget.results.per_class
    assert shown.frame["Overlap\n(Dice)"].tolist() == [1, 1, 1, 1]
    widget.results.table.row_clicked.emit(0)
    assert shown.frame["Overlap\n(Dice)"].tolist() == [1, 1, 0, 0]
    widget.truth.value = None
    press(widget)
    assert shown.frame.empty


def test_a_sweep_reuses_the_tiles_and_use_this_opens_the_method(
    viewer, plugin, dock, press, messages
):
    image = viewer.add_image(pictures.colour())
    widget = dock(CompareWidget)
    widget.what.value, widget.sweep.values.value = widget.sweep, "2, 3"
    press(widget)
    layers = list(widget.results.grid.stage.model.layers)
    assert captions(widget)[1:3] == ["Fuzzy c-means, 2 classes", "Fuzzy c-means, 3 classes"]

    widget.sweep.parameter.value = next(p for p in parameters_of(fs.FCM) if p.name == "color_space")
    widget.sweep.values.value = "rgb mauve"
    press(widget)
    assert "mauve" in messages[-1]
    widget.sweep.values.value, widget.n_classes.value = "rgb hsv", 4
    press(widget)
    assert captions(widget)[1:3] == [f"Fuzzy c-means, {x} · 4 classes" for x in ("rgb", "hsv")]
    assert list(widget.results.grid.stage.model.layers) == layers

    widget.results.table.view.selectRow(1)
    press(widget, widget.results.use_button)
    assert list(viewer.layers) == [image]
    assert opened(viewer, fs.FCM).recipe == Recipe(fs.FCM(n_classes=4, color_space="hsv"))


def opened(viewer, method):
    return viewer.window.add_plugin_dock_widget("napari-fuzzyseg", method.title)[1]


def test_find_best_from_painted_strokes(viewer, plugin, dock, press, run, messages):
    viewer.add_image(pictures.colour())
    widget = dock(CompareWidget)
    press(widget, widget.find_button)
    assert "Press Paint" in messages[-1]

    press(widget, widget.paint_button)
    strokes = viewer.layers.selection.active
    assert (strokes.mode, widget.truth.value) == ("paint", strokes)
    strokes.data = scenes.dabs(2 - DISCS)
    widget.seconds.value = 3
    press(widget, widget.find_button)
    best = widget.results.comparison.entries[0]
    assert np.mean((best.labels == 1) == DISCS) > 0.99
    assert "0 is unpainted" in widget.results.note.value

    press(widget, widget.results.use_button)  # the winner's row is chosen already
    method_widget = opened(viewer, best.method)
    run(method_widget)
    assert any(np.array_equal(layer.data, best.result.labels) for layer in viewer.layers[2:])


def test_a_kept_result_joins_and_is_not_scored_on_its_scribbles(viewer, plugin, dock, press, run):
    viewer.add_image(pictures.grey())
    strokes = viewer.add_labels(scenes.dabs(DISCS + 1))
    widget, method_widget = dock(CompareWidget), open_method_widget(viewer, Recipe(fs.FCM()))
    method_widget.inputs.scribbles.value = strokes
    run(method_widget)
    method_widget.results.keep_button.native.click()
    tick(widget)
    widget.truth.value = strokes
    press(widget)
    (entry,) = widget.results.comparison.entries
    assert entry.membership(1) is not None
    assert "Not scored" in widget.results.table.frame["Note"][0]


def test_suggestions_follow_the_image(windowless):
    viewer = windowless
    grey, colour = viewer.add_image(pictures.grey()), viewer.add_image(pictures.colour())
    widget = CompareWidget(viewer)
    for layer, expected in [(colour, fs.PCAFCM()), (grey, fs.WatershedFCM())]:
        widget.inputs.image.value = layer
        assert len(widget.ticks.methods) >= 4
        assert expected in widget.ticks.methods
    assert fs.PCAFCM() not in widget.ticks.methods


@pytest.mark.parametrize("change", ["add a layer", "delete the image", "close the dock"])
def test_the_tiles_give_way_to_the_user(viewer, dock, press, wait, change):
    pyramid = [da.from_array(pictures.grey()), da.from_array(pictures.grey()[::2, ::2])]
    image = viewer.add_image(pyramid, contrast_limits=(0, 255))
    widget = dock(CompareWidget)
    tick(widget, fs.Otsu)
    press(widget)
    assert captions(widget) == ["Original", "Otsu threshold · 2 classes"]
    widget.run()
    if change == "add a layer":
        wait(widget.runner)
        expected = [image, viewer.add_layer(Image(np.eye(4)))]
    elif change == "delete the image":
        viewer.layers.remove(image)
        expected = []
    else:
        viewer.window.remove_dock_widget(widget.native)
        expected = [image]
    wait(widget.runner)
    wait(widget.results.grid)
    assert list(viewer.layers) == expected
    assert all(layer.visible for layer in viewer.layers)
    assert not widget.results.grid.is_shown


def test_tiles_come_one_by_one_and_cancel_keeps_those_that_are_done(
    windowless, press, qtbot, monkeypatch
):
    viewer = windowless

    def endless(*_):
        while True:
            progress.report()
            time.sleep(0.01)

    monkeypatch.setattr(fs.Otsu, "fit", endless)
    viewer.add_image(pictures.grey())
    widget = CompareWidget(viewer)
    tick(widget, fs.KMeans, fs.Otsu)
    widget.run()
    qtbot.waitUntil(
        lambda: captions(widget) == ["Original", "K-means · 2 classes"], timeout=120_000
    )
    assert not widget.results.export_button.enabled
    press(widget, widget.runner.cancel_button)
    assert widget.results.table.frame["Method"].tolist() == ["K-means"]
    assert widget.results.export_button.enabled


@pytest.mark.parametrize("method", comparable_methods().values())
def test_every_proposed_sweep_is_valid(method):
    for parameter in sweepable_parameters(method):
        swept = {method(**{parameter.name: value}) for value in usual_values(parameter).split()}
        assert len(swept) >= 2, parameter.name


def test_the_grid_suits_the_canvas_and_the_image():
    assert grid_shape(9, (700, 700), (10, 10)) == (3, 3)
    assert grid_shape(8, (400, 900), (10, 10)) == (2, 4)
    assert grid_shape(4, (700, 700), (10, 100)) == (4, 1)
