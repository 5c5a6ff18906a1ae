import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.widgets.methods import widget_type


@pytest.fixture
def scene(viewer):
    scene = scenes.stained_cells(shape=(160, 160))
    viewer.add_image(scene.image[::-1], channel_axis=0, name=["actin", "DNA"])
    return scene


@pytest.fixture
def find_nuclei(viewer, scene, dock, run):
    def find():
        widget = dock(widget_type(fs.WatershedFCM))
        widget.inputs.image.value = viewer.layers["DNA"]
        run(widget)
        return widget.results.layers["labels"]

    return find


def test_it_starts_on_the_nuclei_and_finds_the_stain_in_another_layer(
    scene, find_nuclei, dock, run
):
    nuclei = find_nuclei()
    widget = dock(widget_type(fs.CellsFromNuclei))
    assert widget.inputs.seeds.value is nuclei
    run(widget)
    expected = fs.segment(scene.image, fs.CellsFromNuclei(), seeds=nuclei.data, channel_axis=0)
    np.testing.assert_array_equal(widget.results.layers["labels"].data, expected.labels)
    assert widget.results.segmentation.result.model.channel == "actin"
    find_nuclei()
    assert widget.inputs.seeds.value is nuclei


def test_corrected_nuclei_come_before_newer_ones(find_nuclei, dock):
    older, newer = find_nuclei(), find_nuclei()
    assert dock(widget_type(fs.CellsFromNuclei)).inputs.seeds.value is newer
    older.paint((5, 5), 999)
    assert dock(widget_type(fs.CellsFromNuclei)).inputs.seeds.value is older


def test_the_preview_follows_a_painted_seed(viewer, scene, dock, wait):
    number = scene.nuclei.max()
    seeds = viewer.add_labels(scene.nuclei * (scene.nuclei != number))
    widget = dock(widget_type(fs.CellsFromNuclei))
    widget.preview.value = True
    wait(widget)
    assert number not in widget.results.layers["labels"].data
    seeds.data_setitem(np.nonzero(scene.nuclei == number), number)
    wait(widget)
    grown = widget.results.layers["labels"].data == number
    assert grown.sum() > 1.5 * np.sum(scene.nuclei == number)
