"""Export and Import in the Annotate dock."""

import json

import numpy as np
import pytest
import shapely.geometry
import tifffile
from qtpy.QtWidgets import QFileDialog

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.classify.widget import ClassifyWidget
from napari_fuzzyseg.widgets.compare.widget import CompareWidget
from napari_fuzzyseg.widgets.layers.features import class_names_of
from napari_fuzzyseg.widgets.layers.file_layers import image_layer
from napari_fuzzyseg.widgets.saved_labels import labels_to_save
from tests.batch.folders import fill
from tests.widgets import scans
from tests.widgets.annotating import disc, field
from tests.widgets.mouse import press


@pytest.fixture
def export(monkeypatch, wait, tmp_path):
    """Presses Export, chooses the folder `out`, and returns what the panel says."""

    def click(widget, name):
        panel = widget.exchange
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
        panel.format.value = name
        panel.export_button.native.click()
        wait(panel.runner)
        return panel.runner.status.value

    return click


@pytest.fixture
def import_(monkeypatch, wait):
    def click(widget, path):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        widget.exchange.import_button.native.click()
        wait(widget.exchange.runner)
        return widget.exchange.runner.status.value

    return click


def test_a_layer_is_exported_as_it_is_now(viewer, annotate, export, tmp_path):
    image, labels = field()
    viewer.add_image(image, name="well 1/a")
    layer = viewer.add_labels(labels)
    widget = annotate()
    widget.controller.treat_as(objects=True)
    export(widget, "cellpose")
    layer.paint((5, 5), 9)
    assert "Exported 1 image" in export(widget, "cellpose")
    assert np.array_equal(tifffile.imread(tmp_path / "out/well 1_a.tif"), image)
    assert np.array_equal(tifffile.imread(tmp_path / "out/well 1_a_masks.tif"), layer.data)

    viewer.layers[0].data = image[::-1]
    assert "would be replaced" in export(widget, "cellpose")


def test_objects_have_the_classes_that_classify_gave_them(
    viewer, annotate, dock, export, run, tmp_path
):
    labels = sum(number * disc(60, 30 * number) for number in (1, 2, 3, 4))
    image = np.choose(labels, [10, 60, 200, 62, 205]).astype(np.uint8)
    viewer.add_image(image, name="a")
    layer = viewer.add_labels(labels)
    widget = annotate()
    run(classify := dock(ClassifyWidget))
    widget.controller.open(viewer.layers["a"], layer)

    export(widget, "geojson")
    names = fs.read(tmp_path / "out/a.geojson", like=fs.Image(image)).class_names
    assert names[1] == names[3] != names[2] == names[4]

    viewer.window.remove_dock_widget(classify.native)
    editor = widget.controller.target.editor
    editor.remove((60, 120))
    assert editor.cut([(40, 30), (80, 30)]) == 4
    assert "1 object(s) have no class" in export(widget, "geojson")
    assert set(fs.read(tmp_path / "out/a.geojson", like=fs.Image(image)).class_names) == {1, 2, 3}


def test_pairs_need_an_image(viewer, annotate, export):
    viewer.add_labels(field()[1])
    widget = annotate()
    assert "needs the image" in export(widget, "stardist")
    assert "Exported" in export(widget, "roi")


def test_an_import_is_the_layer_in_hand_and_a_truth(viewer, annotate, dock, import_, run, tmp_path):
    image = field()[0]
    truth = (image > 100).astype(np.uint8)
    fs.write(tmp_path / "a.geojson", truth, class_names={1: "disc"})
    widget = annotate()
    assert "There is no image" in import_(widget, tmp_path / "a.geojson")
    viewer.add_image(image, scale=(2, 0.5), translate=(30, 4))
    assert "Cannot import b.zip" in import_(widget, tmp_path / "b.zip")
    assert import_(widget, tmp_path / "a.geojson") == "Imported a.geojson."
    layer = widget.controller.target.layer
    assert np.array_equal(layer.data, truth)
    assert np.array_equal(layer.extent.world, viewer.layers[0].extent.world)
    assert class_names_of(layer) == {1: "disc"}

    compare = dock(CompareWidget)
    compare.truth.value = layer
    run(compare)
    assert compare.results.comparison.table["dice"].max() == 1


def test_outlines_are_in_the_files_own_order(viewer, annotate, export, import_, tmp_path):
    scan = fs.read(scans.save(tmp_path / "ct.nii.gz", scans.ct(), "SRA"))
    organs = fs.read(scans.save(tmp_path / "organs.nii.gz", scans.organs(), "SRA"))
    fs.write(tmp_path / "organs.zip", organs)
    data, options, _ = image_layer(scan, "ct")
    viewer.add_image(data, **options)
    widget = annotate()
    import_(widget, tmp_path / "organs.zip")
    layer = viewer.layers["organs.zip"]
    assert layer.data.shape == data.shape != scan.data.shape
    assert np.array_equal(layer.data > 0, data > 50)
    assert np.allclose(labels_to_save(*layer.as_layer_data_tuple()[:2]).affine, scan.affine)
    export(widget, "geojson")
    assert np.array_equal(fs.read(tmp_path / "out/ct.geojson", like=scan), organs)


def test_a_coarse_level_has_the_slides_coordinates(
    viewer, annotate, export, import_, tmp_path, monkeypatch
):
    slide = np.zeros((400, 600), np.uint8)
    viewer.add_image([slide, slide[::4, ::4]], name="slide")
    slide[40:80, 100:200] = 1
    fs.write(tmp_path / "a.geojson", slide)
    monkeypatch.setattr("napari_fuzzyseg.io.formats._LARGE_PIXELS", 20_000)
    widget = annotate()
    import_(widget, tmp_path / "a.geojson")
    assert np.array_equal(viewer.layers["a.geojson"].data, slide[::4, ::4])
    export(widget, "geojson")
    (feature,) = json.loads((tmp_path / "out/slide.geojson").read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).bounds == (100, 40, 200, 80)


def test_an_open_folder_gives_what_is_done_or_all(viewer, annotate, export, wait, qtbot, tmp_path):
    fs.run(fill(tmp_path / "images"), fs.WatershedFCM(), tmp_path / "results")
    widget = annotate()
    folder, panel = widget.folder, widget.exchange
    folder.choice.folders.images.value = tmp_path / "results"
    folder.choice.runner.run_button.native.click()
    wait(folder)
    try:
        assert panel.export_button.text == "Export folder…"
        press(viewer, "N")
        wait(folder)
        assert "2 image(s) are not done" in export(widget, "stardist")
        assert [path.name for path in (tmp_path / "out/masks").iterdir()] == ["00.tif"]
        widget.controller.target.layer.paint((2, 2), 99)
        panel.unfinished.value = True
        assert "1 image(s) hold the machine's" in export(widget, "stardist")
        assert tifffile.imread(tmp_path / "out/masks/01.tif")[2, 2] == 99
    finally:
        folder.close_folder()
    qtbot.waitUntil(lambda: panel.export_button.text == "Export layer…")
