"""What every method's widget does in a real viewer."""

import gc
import weakref

import numpy as np
import pytest
from magicgui.widgets import Container, Label

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_from_dict
from napari_fuzzyseg.methods.registry import all_methods
from napari_fuzzyseg.widgets.method.layer_specs import groups_of
from napari_fuzzyseg.widgets.methods import open_method_widget, widget_type
from tests import pictures


@pytest.fixture
def widget(viewer, dock):
    viewer.add_image(pictures.grey(), name="discs")
    widget = dock(widget_type(fs.FCM))
    widget.recipe = fs.FCM(n_classes=2)
    return widget


def controls(widget):
    for child in widget:
        if isinstance(child, Container) and len(child):
            yield from controls(child)
        elif not isinstance(child, Label):
            yield child


@pytest.mark.parametrize("method", all_methods().values(), ids=all_methods())
def test_run_on_the_defaults_shows_what_segment_gives(viewer, dock, run, method):
    image = viewer.add_image(pictures.colour())
    widget = dock(widget_type(method))
    painted = [viewer.add_labels(each) for each in pictures.guides(method).values()]
    for layer in painted:
        (widget.inputs.seeds if method.needs_seeds else widget.inputs.scribbles).value = layer
    run(widget)

    expected = pictures.segment(image.data, method())
    under, over = (painted, []) if method.needs_seeds else ([], painted)
    labels = viewer.layers[-1 - len(over)]
    np.testing.assert_array_equal(labels.data, expected.labels)
    assert [layer for layer in viewer.layers if layer.visible] == [image, *under, labels, *over]
    assert recipe_from_dict(labels.metadata["fuzzyseg"]["recipe"]).model == expected.model
    for name, values in expected.maps.items():
        np.testing.assert_array_equal(widget.results.layers[name].data, values)
    assert ("over-segmentation" in widget.results.layers) == method.oversegments
    assert (widget.results.plot.chart is None) == (expected.model.chart is None)
    assert bool(widget.results.plot.caption.value) == (expected.model.chart is not None)
    assert list(widget.results.boxes) == groups_of(method)
    assert widget.inputs.image.choices == (image,)
    assert [control.name for control in controls(widget) if not control.tooltip] == []
    for fold in widget:
        getattr(fold, "set_open", bool)(True)
    assert widget.inputs.native.parentWidget().minimumSizeHint().width() <= 335


def test_deleting_the_layers_frees_their_arrays(viewer, widget, run, qtbot):
    run(widget)
    result = weakref.ref(widget.results.segmentation.result)
    viewer.layers.clear()
    qtbot.wait(100)  # Qt deletes the layers' controls later
    gc.collect()
    assert result() is None


def test_another_widget_can_open_a_method_with_its_inputs(viewer, plugin, widget, run):
    other = viewer.add_image(pictures.colour())
    mask = viewer.add_labels(pictures.discs(radius=14))
    widget.inputs.image.value, widget.inputs.mask.value = other, mask
    viewer.layers.selection.active = viewer.layers[0]
    method = fs.KMeans(n_classes=3, color_space="rgb")
    opened = open_method_widget(viewer, Recipe(method), widget.inputs)
    run(opened)
    expected = fs.segment(other.data, method, mask=mask.data)
    np.testing.assert_array_equal(viewer.layers[-1].data, expected.labels)


def test_scribbles_go_with_their_image(viewer, plugin, dock):
    widget = dock(widget_type(fs.PCAFCM))
    image, _, scribbles = viewer.open_sample("napari-fuzzyseg", "shaded_balls")
    assert widget.inputs.scribbles.value is scribbles
    widget.inputs.image.value = viewer.add_image(pictures.colour())
    assert widget.inputs.scribbles.value is None
    widget.inputs.image.value = image
    assert widget.inputs.scribbles.value is scribbles
