"""Teaching Touching objects by outlines and clicks, with Qt mouse events on a real canvas."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QApplication
from skimage.draw import disk

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.batch.recipe_choice import FROM_LAYER
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.inputs.outlining import outlined
from napari_fuzzyseg.widgets.methods import widget_type
from tests import pictures
from tests.widgets import mouse

RADIUS = 13
LARGE = [(30, 30), (30, 100), (95, 40), (100, 120)]
SPECKS = [(row, column) for row in (8, 63, 122) for column in range(10, 150, 14)]


def discs(centres, radius, shape=(130, 160)):
    inside = np.zeros(shape, np.uint8)
    for centre in centres:
        inside[disk(centre, radius, shape=shape)] = 1
    return inside


def field():
    """Four large discs among thirty specks that are as bright."""
    return pictures.noisy(discs(LARGE, RADIUS) | discs(SPECKS, 3))


def found(widget):
    return widget.results.layers["labels"].data


def count(labels):
    return len(np.unique(labels[labels > 0]))


@pytest.fixture
def teach(viewer, dock, qtbot):
    """Adds an image, and returns its layer and the widget."""

    def add(image, **options):
        viewer.window.resize(1100, 700)
        viewer.show()
        layer = viewer.add_image(image, name="field", **options)
        widget = dock(widget_type(fs.WatershedFCM))
        qtbot.wait(100)
        viewer.fit_to_view()
        return layer, widget

    return add


def test_one_outline_finds_its_like_in_every_frame_and_goes_to_batch(
    viewer, teach, dock, wait, run, tmp_path
):
    frames = np.array([field(), field()[::-1], field()])
    frames[2, 80:, 100:140] = frames[2, 0, 0]
    image, widget = teach(frames, axis_labels="tyx", scale=(1, 2, 2), translate=(0, 50, -9))
    viewer.dims.set_current_step(0, 0)
    widget.guides.outline_button.native.click()
    mouse.drag(viewer, image, mouse.arc(LARGE[0], RADIUS - 1, (0, 345)))
    wait(widget)
    assert widget.results.table.frame["objects"].tolist() == [4, 4, 3]
    assert "3 to 4 objects per frame" in widget.results.headline.value
    assert "from the examples: bright objects about 2" in widget.results.headline.value
    assert viewer.layers.selection.active is viewer.layers[-1] is widget.guides.examples.value

    widget.save_recipe(tmp_path / "recipe.json")
    assert fs.segment(field().T, fs.load_recipe(tmp_path / "recipe.json")).labels.max() == 4
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["result"].labels, found(widget))

    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in" / "a.tif", field())
    batch = dock(BatchWidget)
    batch.images.value, batch.out.value = tmp_path / "in", tmp_path / "out"
    batch.recipe.source.value = FROM_LAYER
    run(batch)
    assert len((tmp_path / "out" / "measurements.csv").read_text().splitlines()) == 1 + 4
    with pytest.raises(fs.InputError, match="would forget them"):
        fs.run(tmp_path / "in", tmp_path / "recipe.json", tmp_path / "anew", fit="each")


def test_touching_outlines_are_filled_objects_and_each_is_one_step_to_undo(viewer, teach):
    image, widget = teach(field())
    widget.preview.value, widget.preview.value = True, False
    widget.guides.outline_button.native.click()
    examples = widget.guides.examples.value
    mouse.drag(viewer, image, mouse.arc((60, 40), 15))
    first = examples.data.copy()
    assert examples.data[discs([(60, 40)], 14) > 0].all()
    mouse.drag(viewer, image, mouse.arc((60, 69), 15, (180, 540)))
    second = examples.data.copy()
    examples.mode = "polygon"
    mouse.polygon(viewer, image, [(45, 83), (45, 110), (75, 110), (75, 83)])
    assert examples.data[60, [40, 69, 100]].tolist() == [1, 2, 3]
    for before in (second, first, 0):
        examples.undo()
        np.testing.assert_array_equal(examples.data, before)
    assert not widget.preview.value


def stroke_along(path):
    dense = np.concatenate(np.linspace(path[:-1], path[1:], 20))
    return discs(dense, 1.6) > 0


def test_an_outline_in_three_strokes_is_one_object():
    arcs = [mouse.arc((60, 60), 20, (start, start + 125)) for start in (0, 120, 240)]
    before = stroke_along(arcs[0]).astype(int)
    shape, joined = outlined(before, stroke_along(arcs[1]), arcs[1], brush=3)
    before[shape] = joined or 2
    shape, joined = outlined(before, stroke_along(arcs[2]), arcs[2], brush=3)
    assert shape[(discs([(60, 60)], 20) | before) > 0].all()


def test_a_neighbour_may_close_an_outline_and_a_touch_up_joins_its_example():
    before, path = discs([(60, 60)], 20) * 7, mouse.arc((60, 85), 18, (-135, 135))
    shape, joined = outlined(before, stroke_along(path), path, brush=3)
    assert (shape[60, 90], shape[60, 70], joined) == (True, False, 0)
    along_the_edge = mouse.arc((60, 60), 20, (0, 60))
    assert outlined(before, stroke_along(along_the_edge), along_the_edge, brush=3)[1] == 7


def test_the_images_border_closes_an_outline():
    path = mouse.arc((0, 60), 20, (0, 180))
    shape, _ = outlined(np.zeros((130, 160), int), stroke_along(path), path, brush=3)
    assert shape[discs([(0, 60)], 20) > 0].all()


def test_a_click_makes_an_object_an_example_and_another_removes_it(viewer, teach, wait):
    image, widget = teach(field(), scale=(2, 2), translate=(30, 0))
    widget.guides.pick_button.native.click()
    wait(widget)
    unaided, examples = found(widget).copy(), widget.guides.examples.value
    assert count(unaided) > 4
    mouse.click(viewer, image, (63, 3))
    mouse.drag(viewer, image, [LARGE[1], np.add(LARGE[1], 4), np.add(LARGE[1], 8)])
    assert not examples.data.any()

    mouse.click(viewer, image, LARGE[2])
    wait(widget)
    np.testing.assert_array_equal(examples.data > 0, unaided == unaided[LARGE[2]])
    assert count(found(widget)) == 4
    mouse.click(viewer, image, LARGE[2])
    wait(widget)
    np.testing.assert_array_equal(found(widget), unaided)
    examples.undo()
    wait(widget)
    assert count(found(widget)) == 4

    widget.guides.background_button.native.click()
    assert not widget.guides.pick_button.native.isChecked()
    mouse.drag(viewer, image, np.linspace((30, 90), (30, 110), 5))
    wait(widget)
    assert not found(widget)[LARGE[1]]


def test_shapes_are_examples_and_picking_takes_them_along(viewer, teach, wait):
    image, widget = teach(field())
    widget.guides.examples.value = shapes = viewer.add_shapes()
    widget.guides.outline_button.native.click()
    mouse.polygon(viewer, image, mouse.arc(LARGE[0], RADIUS, (0, 330), 12))
    shapes.add_ellipses([[LARGE[1], (RADIUS, RADIUS)]])
    wait(widget)
    assert count(found(widget)) == 4
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    assert scope["examples"][30, [30, 100]].tolist() == [1, 2]
    np.testing.assert_array_equal(scope["result"].labels, found(widget))
    widget.guides.pick_button.native.click()
    np.testing.assert_array_equal(widget.guides.examples.value.data, scope["examples"])


@pytest.mark.parametrize("tiles", [(11, 10), (70, 60)], ids=["in memory", "lazy pyramid"])
def test_examples_out_of_view_count(viewer, teach, wait, tiles):
    data = da.tile(da.from_array(np.tile(field(), (10, 10))), (7, 6)) if tiles[0] > 11 else None
    image, widget = teach(np.tile(field(), tiles) if data is None else [data, data[::8, ::8]])
    widget.inputs.level.value = 0
    last = np.multiply(field().shape, np.subtract(tiles, 1))
    viewer.scene.camera.center, viewer.scene.camera.zoom = np.add(last, (65, 80)), 3
    widget.guides.outline_button.native.click()
    mouse.drag(viewer, image, mouse.arc(last + LARGE[0], RADIUS - 1))
    wait(widget)
    learned = widget.results.segmentation.result.model
    viewer.scene.camera.center, viewer.scene.camera.zoom = (0, 0), 1
    wait(widget)
    assert found(widget)[tuple(np.transpose(LARGE))].all()
    assert not found(widget)[tuple(np.transpose(SPECKS))].any()
    assert widget.results.segmentation.result.model.appearance is learned.appearance


def test_a_taught_recipe_is_never_saved_without_its_lesson(viewer, dock, run, tmp_path, messages):
    viewer.add_image(field(), name="field")
    examples = viewer.add_labels(discs(LARGE[:1], RADIUS), name="examples (field)")
    widget, path = dock(widget_type(fs.WatershedFCM)), tmp_path / "recipe.json"
    widget.preview.value = False
    run(widget)
    examples.paint(LARGE[1], 2)
    widget.save_recipe(path)
    assert "Press Run" in messages[0]
    assert not path.exists()
    run(widget)
    widget.form.controls["min_size"].value = 9
    widget.save_recipe(path)
    assert fs.load_recipe(path).from_examples
    assert fs.load_recipe(path).method.min_size == 9

    viewer.layers.remove(examples)
    widget.load_recipe(path)
    widget.form.controls["sensitivity"].value = 0.4
    widget.save_recipe(path)
    assert fs.load_recipe(path).from_examples


def test_the_channel_is_chosen_from_the_images_own(viewer, dock, run):
    grey = viewer.add_image(pictures.noisy(discs(LARGE[:2], RADIUS)), name="<b>DNA")
    widget = dock(widget_type(fs.WatershedFCM))
    channel = widget.form.controls["channel"]

    def entries():
        return [channel.box.itemText(row) for row in range(channel.box.count())]

    assert channel.native.isHidden()
    widget.inputs.channels.value = [viewer.add_image(pictures.noisy(discs([], 1)), name="empty")]
    run(widget)
    assert entries() == ["auto: <b>DNA", "<b>DNA", "empty"]
    assert count(found(widget)) == 2
    channel.box.activated.emit(2)
    run(widget)
    assert (widget.recipe.method.channel, count(found(widget))) == ("empty", 0)
    widget.inputs.image.value = viewer.add_image(np.dstack([grey.data] * 3))
    assert {"haematoxylin", "eosin", "DAB", "red"} < set(entries())


def test_boundary_strength_is_clear_between_its_lines(viewer, dock, run):
    viewer.add_image(pictures.noisy(discs([(60, 40), (60, 62), (20, 120)], RADIUS)))
    widget = dock(widget_type(fs.WatershedFCM))
    run(widget)
    layer = widget.results.layers["boundary strength"]
    opacity = layer.colormap.map(layer.data.ravel())[:, 3]
    assert layer.data.any()
    np.testing.assert_allclose(opacity, layer.data.ravel() > 0)
