import dask.array as da
import numpy as np
import pytest
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The file that the user picks in any dialog."""
    path = tmp_path / "recipe.json"
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
    return path


def test_a_method_survives_load_and_save_exactly(dock, path):
    method = fs.FCM(n_classes=4, color_space="lab", components=("a", "b"), fuzziness=1.23456)
    fs.save_recipe(method, path)
    widget = dock(widget_type(fs.FCM))
    widget.recipes.load_button.native.click()
    assert widget.form.controls["components"].value == "a b"
    widget.form.controls["seed"].value = 3
    widget.recipes.save_button.native.click()
    assert fs.load_recipe(path) == method.replace(seed=3)


def test_a_fitted_model_is_applied_until_a_parameter_changes(viewer, dock, run, path, messages):
    image = viewer.add_image(pictures.grey())
    widget = dock(widget_type(fs.Otsu))
    widget.recipes.with_model.value = True
    widget.recipes.save_button.native.click()
    assert "Press Run" in messages[0]
    assert not path.exists()
    run(widget)
    widget.recipes.save_button.native.click()
    assert fs.load_recipe(path) == fs.fit(image.data, fs.Otsu())

    image.data = image.data // 4
    widget.recipes.load_button.native.click()
    run(widget)
    assert widget.results.layers["labels"].data.max() == 1
    widget.form.controls["min_size"].value = 2
    run(widget)
    assert widget.results.layers["labels"].data.max() == 2


def test_another_methods_recipe_opens_its_widget(viewer, plugin, dock, path):
    fs.save_recipe(fs.KMeans(n_classes=5), path)
    dock(widget_type(fs.FCM)).recipes.load_button.native.click()
    assert viewer.window.dock_widgets["K-means (napari-fuzzyseg)"].recipe == Recipe(
        fs.KMeans(n_classes=5)
    )


def test_a_broken_recipe_is_a_message_in_plain_text(dock, path, messages):
    path.write_text('{"version": 1, "method": "<b>"}')
    widget = dock(widget_type(fs.FCM))
    widget.recipes.load_button.native.click()
    assert "'<b>'" in widget.runner.status.value
    assert "<b>" not in messages[0]
    assert widget.recipe == Recipe(fs.FCM())


def guided_channels(viewer, widget):
    image = np.dstack([pictures.grey(), pictures.grey()[::-1]])
    first, second = viewer.add_image(image, channel_axis=-1, name=["it's", '"\n'])
    widget.inputs.image.value, widget.inputs.channels.value = first, [second]
    widget.inputs.mask.value = viewer.add_labels(pictures.discs(radius=14)[::2, ::2], scale=(2, 2))
    widget.guides.button.native.click()
    widget.inputs.scribbles.value.paint((16, 18), 4)
    widget.recipe = fs.FCM(n_classes=3, components=("C2",))


def lazy_pyramid_with_a_model(viewer, widget):
    finest = da.from_array(pictures.colour(), (32, 32, 3))
    viewer.add_image([finest, finest[::2, ::2]])
    widget.inputs.level.value = 1
    widget.recipe = fs.fit(pictures.colour(1), fs.FCM(n_classes=3))


def markers_in_a_series_of_masks(viewer, widget):
    viewer.add_labels(np.array([pictures.discs() * 3] * 2), axis_labels="tyx")
    widget.inputs.only_label.value = 3
    widget.guides.markers.value = viewer.add_points([[1, 16, 13], [1, 16, 23]])


@pytest.mark.parametrize(
    ("method", "set_up"),
    [
        (fs.FCM, guided_channels),
        (fs.FCM, lazy_pyramid_with_a_model),
        (fs.WatershedFCM, markers_in_a_series_of_masks),
    ],
)
@pytest.mark.filterwarnings("ignore:The mask lies on another grid")
def test_the_copied_script_reproduces_the_result(viewer, dock, run, method, set_up):
    widget = dock(widget_type(method))
    set_up(viewer, widget)
    run(widget)
    widget.recipes.copy_button.native.click()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["result"].labels, widget.results.layers["labels"].data)
