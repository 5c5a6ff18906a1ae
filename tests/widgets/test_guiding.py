"""Live preview, scribbles, markers and the split-or-merge slider."""

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import run as engine
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures

PAIR = pictures.discs(centres=[(30, 30), (30, 46), (30, 78)])


def labels_of(widget):
    return widget.results.layers["labels"]


@pytest.fixture
def viewer(windowless):
    return windowless


@pytest.fixture
def runs(monkeypatch):
    """The methods that whole images were segmented with."""
    methods, segment = [], engine.segment

    def counted(image, recipe, **options):
        methods.append(recipe.method)
        return segment(image, recipe, **options)

    monkeypatch.setattr(engine, "segment", counted)
    return methods


def test_live_preview_runs_once_for_a_burst_of_changes(viewer, dock, wait, qtbot, runs):
    viewer.add_image(pictures.grey())
    widget = dock(widget_type(fs.KMeans))
    widget.form.controls["n_classes"].value = 2
    assert not widget.busy
    widget.preview.value = True
    for n_classes in (3, 4, 5):
        widget.form.controls["n_classes"].value = n_classes
    wait(widget)
    viewer.scene.camera.zoom *= 2
    qtbot.wait(150)
    assert runs == [fs.KMeans(n_classes=5)]
    assert labels_of(widget).data.max() == 5


def test_one_click_starts_painting_and_each_stroke_updates_the_preview(viewer, dock, wait):
    viewer.add_image(pictures.colour(), scale=(2, 2))
    widget = dock(widget_type(fs.PCAFCM))
    widget.preview.value = True
    widget.guides.button.native.click()
    scribbles = widget.inputs.scribbles.value
    assert (scribbles.mode, tuple(scribbles.scale)) == ("paint", (2, 2))

    scribbles.paint((16, 18), 1)
    wait(widget)
    assert labels_of(widget).data[46, 22] == 1
    scribbles.paint((3, 60), 7)
    wait(widget)
    assert labels_of(widget).data[60, 3] == 7
    scribbles.undo()
    wait(widget)
    assert labels_of(widget).data[60, 3] == 2
    assert viewer.layers.selection.active is viewer.layers[-1] is scribbles
    assert scribbles.mode == "paint"


def test_on_large_data_the_preview_follows_the_view(viewer, dock, wait, run, qtbot):
    truth = np.array([np.roll(np.tile(pictures.discs(), (8, 6)), 5 * z, 1) for z in range(8)])
    image = viewer.add_image(pictures.noisy(truth), scale=(4, 1, 1), translate=(0, 50, 0))
    widget = dock(widget_type(fs.FCM))
    widget.guides.button.native.click()
    scribbles = widget.inputs.scribbles.value
    scribbles.data[0, 16, 18], scribbles.data[0, 0, 0] = 3, 8  # never in view
    widget.preview.value = True

    for z, zoom in [(2, 0.1), (6, 20)]:
        viewer.dims.set_current_step(0, z)
        viewer.scene.camera.zoom = zoom
        wait(widget)
        labels = labels_of(widget)
        corner = np.rint(image.world_to_data(labels.data_to_world((0, 0, 0)))).astype(int)
        part = truth[tuple(map(slice, corner, corner + labels.data.shape))]
        assert (corner[0], len(part), part.size < truth[0].size) == (z, 1, zoom > 1)
        np.testing.assert_array_equal(labels.data, np.where(part, 3, 8))
        assert "preview" in labels.name

    run(widget)
    viewer.dims.set_current_step(0, 1)
    qtbot.wait(150)
    wait(widget)
    assert labels_of(widget).data.shape == truth.shape
    assert "preview" not in labels_of(widget).name


def test_the_slider_cuts_again_without_recomputing(viewer, dock, run, wait, runs):
    viewer.add_image(pictures.noisy(PAIR))
    widget = dock(widget_type(fs.WatershedFCM))
    run(widget)
    assert widget.results.headline.value.startswith("3 objects in")
    for split in (0.3, 0.1, 0):
        widget.form.controls["split"].value = split
    wait(widget)
    assert len(runs) == 1
    assert "3 basins merged into 2 objects" in widget.results.headline.value
    expected = fs.segment(viewer.layers[0].data, fs.WatershedFCM(split=0))
    np.testing.assert_array_equal(labels_of(widget).data, expected.labels)
    assert labels_of(widget).metadata["fuzzyseg"]["recipe"]["parameters"]["split"] == 0


def test_objects_come_from_one_class_of_a_labels_layer_or_from_all(viewer, dock, run):
    viewer.add_labels(PAIR * np.where(np.arange(96) < 60, 2, 5))
    widget = dock(widget_type(fs.WatershedFCM))
    for only_label, n_objects in [(0, 3), (2, 2), (5, 1)]:
        widget.inputs.only_label.value = only_label
        run(widget)
        assert labels_of(widget).data.max() == n_objects


def test_points_split_an_object(viewer, dock, wait):
    viewer.add_image(pictures.noisy(pictures.discs()), scale=(2, 2), translate=(100, 0))
    widget = dock(widget_type(fs.WatershedFCM))
    widget.preview.value = True
    widget.guides.button.native.click()
    wait(widget)
    assert labels_of(widget).data.max() == 5
    points = viewer.layers.selection.active
    assert points.mode == "add"
    points.add([[16, 13], [16, 23], [-40, 500]])
    wait(widget)
    labels = labels_of(widget).data
    assert labels.max() == 6
    assert labels[16, 13] != labels[16, 23]
