"""How a method widget shows results, and how it treats its own layers."""

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.layers.origins import origins
from napari_fuzzyseg.widgets.layers.palette import class_color
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures


@pytest.fixture
def viewer(windowless):
    return windowless


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(pictures.grey(), name="discs")
    widget = dock(widget_type(fs.FCM))
    widget.recipe = fs.FCM(n_classes=2)
    return widget


def test_memberships_are_tinted_like_their_labels(widget, run):
    run(widget)
    layers, result = widget.results.layers, widget.results.segmentation.result
    for index, number in enumerate(result.classes):
        membership = layers[f"membership {number}"]
        np.testing.assert_array_equal(membership.data, result.memberships[index])
        tint = membership.colormap.map(np.ones(1))[0]
        np.testing.assert_allclose(tint, class_color(number), atol=1e-6)
    np.testing.assert_allclose(layers["labels"].get_color(2), class_color(2), atol=1e-6)


def test_the_table_has_centres_shares_and_areas_in_the_layers_units(viewer, dock, run):
    image = np.full((10, 20), 7, np.uint16)
    image[:, 15:] = 900
    viewer.add_image(image, scale=(0.5, 200), units=("um", "nm"))
    widget = dock(widget_type(fs.Otsu))
    run(widget)
    assert widget.results.table.frame.to_dict("list") == {
        "class": [1, 2],
        "mean": ["7", "900"],
        "share %": [75, 25],
        "area nm²": pytest.approx([150 * 500 * 200, 50 * 500 * 200]),
    }


def test_a_rerun_updates_the_same_layers(viewer, widget, run):
    run(widget)
    labels = widget.results.layers["labels"]
    labels.opacity = 0.2
    for n_classes in (4, 3):
        widget.form.controls["n_classes"].value = n_classes
        run(widget)
        assert viewer.layers[-1] is labels
        assert labels.data.max() == n_classes
        assert len(viewer.layers) == 3 + n_classes
    assert labels.opacity == 0.2


def paint(layer):
    layer.paint((5, 5), 9)


def assign(layer):
    layer.data[0, 0] = 9


def rename(layer):
    layer.name = "mine"


@pytest.mark.parametrize("edit", [paint, assign, rename])
def test_an_edited_layer_is_never_overwritten_or_removed(viewer, widget, run, edit):
    run(widget)
    labels = widget.results.layers["labels"]
    edit(labels)
    edited = labels.data.copy()
    widget.form.controls["n_classes"].value = 3
    run(widget)
    assert widget.results.layers["labels"].data.max() == 3
    edit(second := widget.results.layers["labels"])
    widget.results.boxes["labels"].value = False
    assert labels in viewer.layers
    assert second in viewer.layers
    np.testing.assert_array_equal(labels.data, edited)


def test_undo_after_a_rerun_cannot_bring_back_old_pixels(widget, run):
    run(widget)
    labels = widget.results.layers["labels"]
    paint(labels)
    labels.undo()
    widget.form.controls["n_classes"].value = 3
    run(widget)
    labels.redo()
    np.testing.assert_array_equal(labels.data, widget.results.segmentation.result.labels)


def test_the_result_of_another_image_stays(viewer, widget, run):
    run(widget)
    first = widget.results.layers["labels"]
    widget.inputs.image.value = viewer.add_image(pictures.grey()[:40])
    run(widget)
    assert first in viewer.layers
    assert first.data.shape == (64, 96)


def test_the_background_is_left_clear_from_run_to_run(viewer, widget, run):
    def is_coloured():
        return [bool(widget.results.layers["labels"].get_color(number)[3]) for number in (1, 2)]

    run(widget)
    assert is_coloured() == [False, True]
    layer, image = widget.results.layers["labels"], widget.inputs.image.value
    image.data = image.data.max() - image.data
    run(widget)
    assert widget.results.layers["labels"] is layer
    assert is_coloured() == [True, False]


def test_keep_sets_the_result_aside(widget, run):
    run(widget)
    labels, result = widget.results.layers["labels"], widget.results.segmentation.result
    assert not origins[labels].kept
    widget.results.keep_button.native.click()
    assert labels in widget.inputs.mask.choices
    widget.form.controls["n_classes"].value = 3
    run(widget)
    assert (labels.name, labels.data.max()) == ("Fuzzy c-means, 2 classes (discs)", 2)
    assert origins[labels].kept
    assert origins[labels].result is result


def test_checkboxes_and_show_choose_among_the_layers(viewer, widget, run):
    def visible():
        return [layer.name for layer in viewer.layers[1:] if layer.visible]

    widget.results.boxes["uncertainty"].value = False
    run(widget)
    assert len(viewer.layers) == 4
    widget.results.boxes["uncertainty"].value = True
    widget.results.view.value = "uncertainty"
    assert visible() == ["uncertainty (Fuzzy c-means)"]
    widget.results.table.row_clicked.emit(1)
    assert visible() == ["membership 2 (Fuzzy c-means)"]
    widget.results.boxes["memberships"].value = False
    assert visible() == ["labels (Fuzzy c-means, discs)"]
    assert len(viewer.layers) == 3


def test_bad_input_is_a_message_and_notes_are_shown(viewer, dock, run, messages):
    widget = dock(widget_type(fs.FCM))
    run(widget)
    viewer.add_image(np.zeros((20, 20)))
    widget.inputs.mask.value = viewer.add_labels(np.zeros((20, 20), int))
    run(widget)
    assert "no image" in messages[0]
    assert "mask is empty" in messages[1]
    widget.inputs.mask.value = None
    run(widget)
    assert "constant" in widget.results.headline.value


def test_a_rerun_leaves_the_visibility_that_the_user_set(widget, run):
    run(widget)
    layers = widget.results.layers
    layers["labels"].visible, layers["uncertainty"].visible = False, True
    run(widget)
    assert (layers["labels"].visible, layers["uncertainty"].visible) == (False, True)
