import threading

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress
from napari_fuzzyseg.engine import run as engine
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_to_dict
from napari_fuzzyseg.widgets.batch.recipe_choice import FROM_FILE, FROM_LAYER
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.inputs.picker import METADATA_KEY
from napari_fuzzyseg.widgets.methods import FCMWidget, KMeansWidget, OtsuWidget
from tests import pictures
from tests.batch.folders import fill


@pytest.fixture
def widget(dock, tmp_path):
    widget = dock(BatchWidget)
    widget.images.value = fill(tmp_path)
    widget.recipe.parameters.controls["n_classes"].value = 2
    return widget


@pytest.fixture
def click(widget, wait):
    def click_row(name):
        table = widget.results.table
        row = table.frame["Image"].tolist().index(name)
        table.view.clicked.emit(table.view.model().index(row, 0))
        wait(widget.results.opener)

    return click_row


def test_run_lists_the_results_with_failures_first(widget, run, click, tmp_path):
    (tmp_path / "cut.png").write_bytes(b"")
    run(widget)
    assert widget.summary.value.startswith("3 segmented, 1 failed.")
    assert widget.results.table.frame["Status"].tolist() == ["failed", "done", "done", "done"]
    assert len(pd.read_csv(tmp_path / "results/measurements.csv")) == 6
    click("cut.png")
    assert "damaged" in widget.results.detail.value
    run(widget)
    assert widget.summary.value.startswith("3 already done")


def test_a_click_opens_the_labels_on_their_image(widget, viewer, run, click, tmp_path):
    stack = np.broadcast_to(pictures.grey(), (5, 2, 64, 96))
    metadata = {"axes": "ZCYX", "unit": "um", "spacing": 3}
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    run(widget)
    click("00.tif")
    click("z.tif")
    image, labels = viewer.layers
    assert (image.data.shape, labels.data.shape) == ((2, 5, 64, 96), (5, 64, 96))
    assert labels.scale.tolist() == image.scale[1:].tolist() == [3, 0.5, 0.5]
    assert str(labels.units[0]) == "micrometer"
    labels.paint((0, 0, 0), 7)
    click("01.tif")
    click("02.tif")
    assert [layer.name for layer in viewer.layers] == ["z.tif", "z_labels", "02.tif", "02_labels"]


def test_labels_overlay_a_rotated_jpeg_in_napari(widget, viewer, run, tmp_path):
    exif = PIL.Image.Exif()
    exif[PIL.Image.ExifTags.Base.Orientation] = 6
    PIL.Image.fromarray(pictures.grey()).save(tmp_path / "a.jpg", exif=exif, quality=95)
    run(widget)
    [image], [labels] = (viewer.open(tmp_path / n) for n in ("a.jpg", "results/a_labels.tif"))
    np.testing.assert_array_equal(labels.data == 2, image.data > 115)


def test_recipes_from_a_file_and_from_a_layer(widget, viewer, run, tmp_path):
    model = fs.fit(pictures.grey(), fs.KMeans(n_classes=3))
    fs.save_recipe(model, tmp_path / "mine.json")
    widget.recipe.source.value = FROM_FILE
    widget.recipe.file.value = tmp_path / "mine.json"
    run(widget)
    assert fs.load_recipe(tmp_path / "results/recipe.json") == model
    metadata = {METADATA_KEY: {"recipe": recipe_to_dict(Recipe.of(model))}}
    viewer.add_labels(pictures.discs(), metadata=metadata)
    widget.recipe.source.value = FROM_LAYER
    widget.recipe.fit.value = "on each image"
    run(widget)
    assert fs.load_recipe(tmp_path / "results/recipe.json") == model.method


def test_cancel_stops_within_an_image_and_run_resumes(widget, run, qtbot, monkeypatch):
    segment, stopped = engine.segment, threading.Event()

    def endless_on_the_last(image, method):
        try:
            while np.array_equal(image.data, pictures.grey(2)) and not stopped.wait(0.01):
                progress.report()
        except BaseException:
            stopped.set()
            raise
        return segment(image, method)

    monkeypatch.setattr(engine, "segment", endless_on_the_last)
    widget.runner.run_button.native.click()
    qtbot.waitUntil(lambda: len(widget.results.table.frame) == 2, timeout=120_000)
    widget.runner.cancel_button.native.click()
    qtbot.waitUntil(stopped.is_set)
    run(widget)
    assert widget.summary.value.startswith("1 segmented, 2 already done.")


def test_without_a_folder_it_asks_for_one(dock, run, messages):
    run(dock(BatchWidget))
    assert messages == ["Choose the folder of images."]


def test_it_takes_the_recipe_and_axes_of_the_selected_layer(widget, viewer, dock, run, tmp_path):
    (tmp_path / "movies").mkdir()
    series = np.stack([pictures.grey(seed) for seed in range(5)])
    tifffile.imwrite(tmp_path / "movies/a.tif", series, metadata=None)
    viewer.add_image(series)
    results = []
    for method in map(dock, (KMeansWidget, OtsuWidget, FCMWidget)):
        method.inputs.frame_axis.value = 0
        run(method)
        results.append(method.results.layers["labels"])
    assert widget.recipe.layer.value is results[-1]
    viewer.layers.selection.active = results[1]
    widget.recipe.source.value, widget.images.value = FROM_LAYER, tmp_path / "movies"
    run(widget)
    assert fs.load_recipe(tmp_path / "movies/results/recipe.json").method == fs.Otsu()
    assert pd.read_csv(tmp_path / "movies/results/measurements.csv")["frame"].max() == 4


def test_the_image_stays_visible_under_opened_classes(widget, viewer, run, click, tmp_path):
    tifffile.imwrite(tmp_path / "spot.tif", np.pad(np.full((9, 9), 200, np.uint8), 20))
    run(widget)
    click("spot.tif")
    labels = viewer.layers[-1]
    assert labels.colormap.map(np.array([1, 2]))[:, 3].tolist() == [0, 1]
    assert labels.opacity < 0.5


def test_corrected_labels_are_the_ones_shown(widget, viewer, run, click, tmp_path):
    run(widget)
    tifffile.imwrite(tmp_path / "results/01_labels.tif", np.full((64, 96), 7, np.uint8))
    run(widget)
    assert widget.results.table.frame["Status"].tolist()[1] == "corrected"
    click("01.tif")
    assert (viewer.layers[-1].data == 7).all()


def test_the_labels_of_a_small_zarr_can_be_painted(widget, viewer, run, click, tmp_path):
    fs.write(tmp_path / "z.ome.zarr", fs.Image(pictures.grey()))
    run(widget)
    click("z.ome.zarr")
    viewer.layers[-1].paint((0, 0), 7)
    assert viewer.layers[-1].data[0, 0] == 7
