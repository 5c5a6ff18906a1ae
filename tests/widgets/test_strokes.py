"""The loop of painting and looking, class names, and Show where to paint."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.strokes.affinity import RegionGraph
from napari_fuzzyseg.widgets import file_plugins, samples
from napari_fuzzyseg.widgets.compare.widget import CompareWidget
from napari_fuzzyseg.widgets.layers.features import class_names_of
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.method.doubt import doubtful_regions
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures


@pytest.fixture
def viewer(current):
    return current


def open_sample(viewer, sample):
    return [getattr(viewer, f"add_{kind}")(data, **options) for data, options, kind in sample()]


def start_painting(viewer, dock, method, image, **options):
    viewer.add_image(image, **options)
    widget = dock(widget_type(method))
    widget.guides.button.native.click()
    widget.inputs.scribbles.value.brush_size = 5
    return widget, widget.inputs.scribbles.value


def type_name(widget, number, name):
    line = widget.guides.classes.rows[number].class_name
    line.value = name
    line.native.editingFinished.emit()


@pytest.mark.parametrize(
    ("method", "sample"),
    [(fs.TextureFCM, samples.textured_tissue), (fs.FuzzyConnectedness, samples.lookalike_organs)],
)
def test_a_sample_is_segmented_as_soon_as_the_widget_opens(viewer, dock, wait, method, sample):
    _, truth, scribbles = open_sample(viewer, sample)
    widget = dock(widget_type(method))
    wait(widget)
    found, wanted = widget.results.labels_layer().data == 1, truth.data == 1
    assert 2 * (found & wanted).sum() / (found.sum() + wanted.sum()) > 0.9
    assert widget.results.table.frame["name"].tolist() == [*class_names_of(scribbles).values()]


def test_the_first_stroke_starts_the_loop_and_the_image_is_analysed_once(
    viewer, dock, wait, monkeypatch
):
    graphs, make = [], RegionGraph.of

    def noted(*arguments):
        graphs.append(weakref.ref(graph := make(*arguments)))
        return graph

    monkeypatch.setattr(RegionGraph, "of", noted)
    widget, scribbles = start_painting(viewer, dock, fs.FuzzyConnectedness, pictures.grey())
    assert not widget.preview.value
    scribbles.paint((16, 18), scribbles.selected_label)
    wait(widget)
    for point, press in (
        ((3, 60), widget.guides.classes.rows[2].brush),
        ((46, 22), widget.guides.add_button),
    ):
        viewer.layers.selection.active = viewer.layers[0]
        press.native.click()
        scribbles.paint(point, scribbles.selected_label)
        wait(widget)
    expected = fs.segment(pictures.grey(), fs.FuzzyConnectedness(), scribbles=scribbles.data)
    np.testing.assert_array_equal(widget.results.labels_layer().data, expected.labels)
    assert expected.classes == (1, 2, 3) == tuple(widget.guides.classes.rows)
    assert len(graphs) == 2  # the widget's, and that of the line above
    assert viewer.layers.selection.active is viewer.layers[-1] is scribbles
    assert scribbles.mode == "paint"
    viewer.layers.remove(viewer.layers[0])
    gc.collect()
    assert graphs[0]() is None


def test_only_a_dock_in_sight_starts_previewing(make_napari_viewer, wait, qtbot):
    viewer = make_napari_viewer(show=True)
    viewer.add_image(pictures.grey())
    closed, behind, in_front = widgets = [widget_type(fs.TextureFCM)(viewer) for _ in range(3)]
    docks = [viewer.window.add_dock_widget(w, name=str(id(w)), tabify=True) for w in widgets]
    viewer.window.remove_dock_widget(docks[0])
    docks[2].raise_()
    qtbot.wait(100)
    in_front.guides.button.native.click()
    in_front.inputs.scribbles.value.paint((16, 18), 1)
    assert [each.preview.value for each in (closed, behind, in_front)] == [False, False, True]
    wait(in_front)


@pytest.mark.parametrize("axes", ["zyx", "tyx"])
def test_growing_previews_the_volume_or_the_frame_however_little_is_in_view(
    viewer, dock, wait, monkeypatch, axes
):
    monkeypatch.setattr("napari_fuzzyseg.widgets.method.widget.PREVIEW_PIXELS", 100)
    image = pictures.noisy(np.array([pictures.discs()] * 5))
    widget, scribbles = start_painting(viewer, dock, fs.FuzzyConnectedness, image, axis_labels=axes)
    viewer.dims.set_current_step(0, 1)
    viewer.scene.camera.zoom = 100
    scribbles.paint((1, 16, 18), 1)
    scribbles.paint((1, 3, 60), 2)
    wait(widget)
    labels = widget.results.labels_layer().data
    assert labels.shape == (5 if axes == "zyx" else 1, *image.shape[1:])
    assert (labels[:, 18, 22] == 1).all()


def test_names_reach_the_table_the_layers_the_recipe_and_the_files(
    viewer, dock, wait, run, tmp_path
):
    widget, scribbles = start_painting(viewer, dock, fs.TextureFCM, pictures.grey())
    type_name(widget, 1, "=disc <b>")
    scribbles.paint((16, 18), 1)
    scribbles.paint((3, 60), 2)
    wait(widget)
    labels, names = widget.results.labels_layer(), {1: "=disc <b>", 2: "ground"}
    measure = dock(MeasureWidget)
    run(measure)
    type_name(widget, 2, "ground")
    assert not widget.busy
    assert widget.results.table.frame["name"].tolist() == [*names.values()]
    assert labels.features["class_name"].tolist() == [*names.values()]
    assert "area" in labels.features

    scribbles.paint((60, 3), 2)
    wait(widget)
    assert widget.results.labels_layer() is labels
    assert labels.metadata["fuzzyseg"]["recipe"]["model"]["class_names"]["2"] == "ground"
    widget.save_recipe(tmp_path / "recipe.json")
    assert fs.load_recipe(tmp_path / "recipe.json").class_names == names
    measure.export(tmp_path / "table.csv")
    wait(measure.runner)
    measure.find(0)
    assert pd.read_csv(tmp_path / "table.csv")["class_name"].tolist() == ["'=disc <b>", "ground"]

    path = str(tmp_path / "labels.nii.gz")
    file_plugins.write_labels(path, *labels.as_layer_data_tuple()[:2])
    [(data, options, _)] = file_plugins.get_reader(path)(path)
    assert class_names_of(viewer.add_labels(data, **options)) == names


def test_doubtful_regions_come_by_size_and_thin_seams_do_not_count():
    uncertainty = np.zeros((2, 9, 80, 80), np.float32)
    uncertainty[0, :, 70:72] = 1
    uncertainty[0, 1:4, 10:15, 10:15] = uncertainty[1, 4:7, 30:41, 50:61] = 0.9
    layout = fs.Image(uncertainty, "TZYX", spacing=(3, 1, 1))
    centres = [region.centre for region in doubtful_regions(uncertainty, layout)]
    assert centres == [(1, 5, 35, 55), (0, 2, 12, 12)]
    assert doubtful_regions(0 * uncertainty, layout) == []


def test_show_where_to_paint_goes_from_region_to_region(viewer, dock, run):
    image = np.zeros((7, 90, 90), np.float32)
    image[:, :, 45:] = 100
    image[4:7, 10:31, 10:31] = image[0:3, 60:69, 60:69] = 50
    widget, scribbles = start_painting(
        viewer, dock, fs.FCM, image, scale=(2, 1, 1), translate=(0, 100, 0)
    )
    widget.recipe = fs.FCM(n_classes=2)
    run(widget)
    viewer.layers.selection.active = viewer.layers[0]
    for place in [(5, 120, 20), (1, 164, 64), (5, 120, 20)]:
        widget.doubt_button.native.click()
        assert (viewer.dims.current_step[0], *viewer.scene.camera.center[1:]) == place
    assert min(viewer.canvas.size) / viewer.scene.camera.zoom <= 90
    assert viewer.layers.selection.active is scribbles


def test_compare_runs_both_methods_on_a_samples_strokes(viewer, dock, run):
    _, truth, scribbles = open_sample(viewer, samples.textured_tissue)
    widget = dock(CompareWidget)
    widget.truth.value, widget.inputs.scribbles.value = truth, scribbles
    assert {fs.TextureFCM(), fs.FuzzyConnectedness()} <= set(widget.ticks.methods)
    for method, box in widget.ticks.boxes.items():
        box.value = method.needs_scribbles or method is fs.Otsu
    run(widget)
    dice = widget.results.comparison.table.set_index("method")["dice"]
    assert dice["TextureFCM"] > dice["FuzzyConnectedness"] > dice["Otsu"]
