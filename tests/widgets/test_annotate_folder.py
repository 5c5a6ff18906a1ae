"""The Folder panel of the Annotate dock, by Qt's own mouse and key events."""

import errno
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import Qt

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget
from napari_fuzzyseg.widgets.layers.features import class_names_of, name_classes
from napari_fuzzyseg.widgets.methods import OtsuWidget
from tests import pictures
from tests.batch import wells
from tests.batch.annotation.worklists import column, states, stored
from tests.batch.folders import fill
from tests.widgets import scans
from tests.widgets.conftest import PATIENCE_MS
from tests.widgets.mouse import RIGHT, click, press

DISC = pictures.CENTRES[0]


@pytest.fixture
def images(tmp_path):
    return fill(tmp_path / "images")


@pytest.fixture
def out(images):
    return images / "results"


@pytest.fixture
def start(annotate, wait):
    """Opens the dock, chooses the images and presses Start. The folder is closed afterwards."""
    panels = []

    def begin(images, method=None):
        widget = annotate()
        panels.append(panel := widget.folder)
        panel.choice.folders.images.value = images
        if method:
            panel.choice.recipe.source.value = method.title
        panel.choice.runner.run_button.native.click()
        wait(panel)
        return widget

    yield begin
    for panel in panels:
        panel.close_folder()


@pytest.fixture
def full_disk(monkeypatch):
    """No labels can be saved until its `undo`."""

    def refuse(path, image):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("napari_fuzzyseg.batch.annotation.open_image.write_image", refuse)
    return monkeypatch


def listed(panel):
    return panel.browser.list.frame["State"].tolist()


def dab(panel, number=300):
    layer = panel.browser.layers.labels
    layer.brush_size = 3
    layer.paint((2,) * layer.ndim, number)


def click_row(qtbot, panel, row):
    view = panel.browser.list.view
    place = view.visualRect(view.model().index(row, 0)).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=place)


def test_one_key_goes_through_a_folder(viewer, start, images, out, wait, qtbot):
    widget = start(images)
    panel = widget.folder
    assert panel.browser.next_button.text == "Save and next (N)"
    qtbot.waitUntil((out / "01_labels.tif").exists, timeout=PATIENCE_MS)
    press(viewer, "Q")
    for number in range(3):
        assert [layer.name for layer in viewer.layers] == [f"0{number}.tif", f"0{number}_labels"]
        click(viewer, panel.browser.layers.labels, DISC, RIGHT)
        press(viewer, "N")
        wait(panel)
        assert stored(out, f"0{number}")[DISC] == 0
        assert listed(panel) == ["done"] * (number + 1) + ["new"] * (2 - number)
    qtbot.waitUntil(
        lambda: panel.browser.status.value == "3 of 3 done. Saved.", timeout=PATIENCE_MS
    )
    assert panel.browser.message.value == "No other image is left to do."
    panel.browser.close_button.native.click()
    assert not viewer.layers
    assert len(column(out, "review", "02.tif")) == 4


def test_edits_are_saved_unasked_and_the_next_day_goes_on(viewer, start, images, out, wait, qtbot):
    widget = start(images)
    panel = widget.folder
    press(viewer, "Shift+N")
    wait(panel)
    dab(panel)
    qtbot.waitUntil(lambda: stored(out, "01")[2, 2] == 300, timeout=PATIENCE_MS)
    press(viewer, "Ctrl+Z")
    qtbot.waitUntil(lambda: stored(out, "01")[2, 2] == 0, timeout=PATIENCE_MS)
    press(viewer, "W")
    qtbot.waitUntil(lambda: widget.review.place is not None, timeout=PATIENCE_MS)
    number = widget.review.place.number
    press(viewer, "R")
    record = out / "01_labels.review.json"
    qtbot.waitUntil(
        lambda: json.loads(record.read_text())["objects"][0]["accepted"] == [number],
        timeout=PATIENCE_MS,
    )
    dab(panel)
    viewer.window.remove_dock_widget(widget.native)

    again = start(images)
    assert listed(again.folder) == ["new", "in progress", "new"]
    editor = again.controller.target.editor
    statuses = editor.review.statuses(editor.labels)
    assert (statuses[number], statuses[300]) == ("accepted", "added")


@pytest.mark.parametrize("leaving", ["row", "layer", "window", "viewer"])
def test_leaving_saves_first(viewer, start, images, out, wait, qtbot, leaving):
    panel = start(images).folder
    dab(panel)
    if leaving == "row":
        click_row(qtbot, panel, 2)
        wait(panel)
        assert viewer.layers[0].name == "02.tif"
    elif leaving == "layer":
        viewer.layers.remove("00_labels")
        AnnotationFolder(out).take(0).close()
    elif leaving == "viewer":
        viewer.layers.clear()
    else:
        window = viewer.window._qt_window
        window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        assert window.close()
    assert stored(out)[2, 2] == 300
    assert states(out)[0] == "in progress"


def test_a_failed_save_is_shown_and_holds_the_image(
    viewer, start, images, out, wait, qtbot, full_disk, messages
):
    panel = start(images).folder
    layer = panel.browser.layers.labels
    dab(panel)
    press(viewer, "N")
    wait(panel)
    assert "Not saved: No space left on device." in panel.browser.status.value
    assert any("No space left" in message for message in messages)
    panel.browser.close_button.native.click()
    assert not viewer.window._qt_window.close()
    viewer.layers.remove(layer)
    qtbot.waitUntil(lambda: layer in viewer.layers)
    assert panel.browser.layers.labels is layer
    full_disk.undo()
    qtbot.waitUntil(lambda: panel.browser.status.value.endswith("Saved."), timeout=PATIENCE_MS)
    assert stored(out)[2, 2] == 300
    assert listed(panel)[0] == "in progress"


def test_the_layer_outlives_a_dock_that_could_not_save(viewer, start, images, full_disk, messages):
    widget = start(images)
    dab(widget.folder)
    viewer.window.remove_dock_widget(widget.native)
    assert viewer.layers["00_labels"].data[2, 2] == 300
    assert any("only in the layer" in message for message in messages)


def test_a_second_dock_takes_another_image(start, images, out, wait, qtbot, viewer):
    (images / "0.tif").write_bytes(b"broken")
    first = start(images).folder
    assert first.browser.message.value.startswith("0.tif: It is truncated")
    assert listed(first) == ["failed", "new", "new", "new"]
    widget = AnnotateWidget(viewer)
    viewer.window.add_dock_widget(widget, name="second")
    second = widget.folder
    second.choice.folders.images.value = out
    assert second.choice.runner.run_button.text == "Resume"
    second.choice.runner.run_button.native.click()
    wait(second)
    second.browser.list.row_clicked.emit(1)
    wait(second)
    assert second.browser.message.value == "00.tif: It is open in another window."
    dab(first, 7)
    dab(second, 8)
    first.close_folder()
    second.close_folder()
    assert (stored(out)[2, 2], stored(out, "01")[2, 2]) == (7, 8)


def test_what_was_learned_redoes_the_image_ahead(viewer, start, images, out, wait, qtbot):
    widget = start(images, fs.Otsu)
    qtbot.waitUntil((out / "01_labels.tif").exists, timeout=PATIENCE_MS)
    learned = Recipe.of(fs.fit([pictures.grey()], fs.WatershedFCM()))
    widget.controller.learned.emit(learned)
    press(viewer, "N")
    wait(widget.folder)
    assert widget.controller.target.recipe == learned
    assert (stored(out).max(), widget.folder.browser.layers.labels.data.max()) == (2, 5)


def test_a_transposed_scan_is_saved_on_its_own_grid_with_its_names(viewer, start, tmp_path, wait):
    (tmp_path / "scans").mkdir()
    scans.save(path := tmp_path / "scans" / "ct.nii.gz", scans.ct(), order="SRA")
    panel = start(path.parent, fs.Otsu).folder
    layer, image = panel.browser.layers.labels, fs.read(path)
    assert layer.data.shape != image.data.shape
    darkest = viewer.layers[0].data == image.data.min()
    layer.data_setitem(np.nonzero(darkest), 9)
    name_classes(layer, {9: "air"})
    panel.close_folder()
    saved = fs.read(path.parent / "results" / "ct_labels.nii.gz")
    np.testing.assert_array_equal(saved.data == 9, image.data == image.data.min())
    np.testing.assert_allclose(saved.affine, image.affine, atol=1e-5)
    panel.choice.runner.run_button.native.click()
    wait(panel)
    assert class_names_of(panel.browser.layers.labels) == {9: "air"}


def test_gestures_reach_a_frame_of_a_series_with_channels_and_a_zarr(viewer, start, tmp_path, wait):
    movie = np.stack([[pictures.grey(n), pictures.grey(n + 5)] for n in range(3)])
    (images := tmp_path / "images").mkdir()
    tifffile.imwrite(images / "a.tif", movie, imagej=True, metadata={"axes": "TCYX"})
    fs.write(images / "b.ome.zarr", fs.Image(pictures.grey()))
    panel = start(images).folder
    press(viewer, "D")
    viewer.dims.set_current_step(1, 2)
    for point in [(2, *DISC), DISC]:
        click(viewer, panel.browser.layers.labels, point)
        press(viewer, "N")
        wait(panel)
    assert (stored(images / "results", "a")[:, DISC[0], DISC[1]] > 0).tolist() == [1, 1, 0]
    assert len(np.unique(np.asarray(fs.read(images / "results" / "b_labels.ome.zarr")))) == 5


def test_the_steps_of_a_recipe_are_corrected_in_turn(viewer, start, tmp_path, wait):
    images = wells.fill(tmp_path / "images")
    fs.run(images, wells.STEPS[:2], images / "results", channels=wells.PATTERN)
    widget = start(images / "results")
    panel, nucleus = widget.folder, wells.CENTRES[0]
    assert (panel.step.choices, panel.step.value) == (("nuclei", "cells"), "cells")
    assert widget.controller.target.editor.image.seeds[nucleus] > 0
    panel.step.value = "nuclei"
    wait(panel)
    press(viewer, "D")
    click(viewer, panel.browser.layers.labels, nucleus)
    panel.step.value = "cells"
    wait(panel)
    assert panel.browser.layers.labels.data[nucleus] == 0
    assert len(np.unique(stored(panel.results, "A01"))) == 3


def test_a_script_that_just_ends_saves_first(images, out):
    script = """
import sys
import napari
from qtpy.QtTest import QTest
from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget

viewer = napari.Viewer(show=False)
panel = (widget := AnnotateWidget(viewer)).folder
panel.choice.folders.images.value = sys.argv[1]
panel.choice.runner.run_button.native.click()
while panel.busy:
    QTest.qWait(20)
panel.browser.layers.labels.paint((2, 2), 300)
"""
    subprocess.run([sys.executable, "-c", script, images], check=True, timeout=PATIENCE_MS / 1000)
    assert stored(out)[2, 2] == 300
    assert column(out, "review")[300] == "added"


def test_the_open_image_and_its_result_are_the_default(viewer, dock, run, wait, images, out):
    viewer.open(images / "01.tif", plugin="napari")
    run(dock(OtsuWidget))
    own = list(viewer.layers)
    panel = dock(AnnotateWidget).folder
    panel.choice.runner.run_button.native.click()
    wait(panel)
    panel.close_folder()
    assert json.loads((out / "recipe.json").read_text())["method"] == "otsu"
    assert list(viewer.layers) == own


def test_gestures_and_learning_know_the_mask_of_a_step(start, images, out):
    tissue = fs.Step(name="tissue", method=fs.Otsu())
    fs.run(images, [tissue, fs.Step(name="spots", method=fs.WatershedFCM(), mask="tissue:2")], out)
    mask = start(images).controller.target.editor.image.mask
    np.testing.assert_array_equal(np.asarray(mask) != 0, stored(out / "tissue") == 2)


def test_a_learning_that_is_undone_does_not_carry_on(viewer, start, tmp_path, wait, qtbot):
    cells = [scenes.dividing_cells(seed) for seed in range(2)]
    (images := tmp_path / "cells").mkdir()
    for number, scene in enumerate(cells):
        tifffile.imwrite(images / f"0{number}.tif", scene.image)
    fs.run(images, fs.WatershedFCM(), out := images / "results")
    unaided, widget = stored(out, "01"), start(images)
    editor = widget.controller.target.editor
    for cell in 3, 11, 19, 27, 35:
        lobes = [each.point for each in editor.places() if each.number]
        editor.merge(*(point for point in lobes if cells[0].truth[point] == cell))
    press(viewer, "U")
    wait(widget.learning)
    press(viewer, "Ctrl+Z")
    qtbot.waitUntil(lambda: widget.controller.learned_recipe is None)
    press(viewer, "Ctrl+Shift+Z")

    def is_redone_ahead():
        with suppress(FileNotFoundError):  # while it is replaced
            return bool(stored(out, "01").max() < 50)
        return False

    qtbot.waitUntil(is_redone_ahead, timeout=PATIENCE_MS)
    press(viewer, "Ctrl+Z")
    press(viewer, "N")
    wait(widget.folder)
    assert np.array_equal(widget.folder.browser.layers.labels.data, unaided)
    assert not (out / "recipe_learned.json").exists()


def test_an_import_becomes_the_images_labels(viewer, start, images, out, wait, qtbot, tmp_path):
    widget = start(images)
    browser = widget.folder.browser
    layer, before = browser.layers.labels, stored(out)
    theirs = np.zeros_like(before)
    theirs[2:9, 2:9], theirs[20:30, 40:44] = 1, 2
    fs.write(tmp_path / "a.zip", theirs)
    widget.exchange.import_from(tmp_path / "a.zip")
    qtbot.waitUntil(browser.other_labels.native.isVisible, timeout=PATIENCE_MS)

    widget.controller.picker.pick(viewer.layers["a.zip"])
    press(viewer, "N")
    wait(widget.folder)
    assert listed(widget.folder)[0] == "new"
    assert "“00_labels” is what is saved" in browser.message.value

    browser.other_labels.use_button.native.click()
    assert np.array_equal(layer.data, theirs)
    press(viewer, "Ctrl+Z")
    assert np.array_equal(layer.data, before)
    press(viewer, "Ctrl+Shift+Z")
    press(viewer, "N")
    wait(widget.folder)
    widget.folder.close_folder()
    assert np.array_equal(stored(out), theirs)
    assert column(out, "review") == {1: "machine", 2: "machine"}


def test_the_brush_goes_on_with_a_new_object(viewer, start, images, wait):
    panel = start(images).folder
    press(viewer, "P")
    press(viewer, "N")
    wait(panel)
    layer = panel.browser.layers.labels
    assert (layer.name, layer.mode, layer.selected_label) == ("01_labels", "paint", 6)
    viewer.window._qt_window.hide()  # software OpenGL can crash on the canvas once it is empty


def test_what_was_erased_from_classes_is_no_mask_the_next_day(start, images):
    panel = start(images, fs.Otsu).folder
    dab(panel, 0)
    panel.close_folder()
    editor = start(images).controller.target.editor
    editor.fill_holes((0, 0))
    assert editor.labels[2, 2] == 1


def test_classified_objects_are_exported_right_after_an_edit(viewer, start, images, out, wait):
    classify = {"measurements": ["area"]}
    fs.run(images, [fs.Step(name="discs", method=fs.WatershedFCM(), classify=classify)], out)
    widget = start(images)
    widget.controller.target.editor.remove(DISC)
    widget.exchange.format.value, widget.exchange.unfinished.value = "geojson", True
    widget.exchange.export_to(out / "outlines")
    wait(widget.exchange.runner)
    assert len(json.loads((out / "outlines" / "00.geojson").read_text())["features"]) == 4


def test_the_image_shows_through_its_classes(start, images):
    labels = start(images, fs.Otsu).folder.browser.layers.labels
    assert labels.colormap.map(np.array([1, 2]))[:, 3].tolist() == [0, 1]
    assert labels.opacity < 0.5
