import dask.array as da
import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.widgets.classify.widget import ClassifyWidget
from napari_fuzzyseg.widgets.methods import WatershedFCMWidget
from tests.measurement.slides import fluorescence
from tests.widgets import mouse

SLIDE = scenes.ki67_slide()


def counts(widget):
    return widget.counts.frame["count"].tolist()


def centre(labels, number):
    return np.argwhere(labels == number).mean(axis=0)


def drag_cut(widget, value):
    plot, (scale,) = widget.histogram, widget.classified.scales
    plot.canvas.draw()

    def at(value):
        x, y = plot.axes.transData.transform((scale.position(value), 1))
        ratio = plot.canvas.device_pixel_ratio
        return QPoint(round(x / ratio), plot.canvas.height() - round(y / ratio))

    start, end = at(widget.classified.fixed.cuts[0]), at(value)
    QTest.mousePress(plot.canvas, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(plot.canvas, end)
    QTest.mouseRelease(plot.canvas, Qt.MouseButton.LeftButton, pos=end)


@pytest.fixture
def widget(viewer, dock, run):
    viewer.add_image(SLIDE.image, name="slide", scale=(0.5, 0.5))
    viewer.add_labels(SLIDE.truth.copy(), name="nuclei", scale=(0.5, 0.5))
    run(widget := dock(ClassifyWidget))
    return widget


def test_it_counts_colours_and_exports_as_python_does(viewer, widget, wait, tmp_path):
    assert widget.counts.frame["percent"].tolist() == [75, 25]
    expected = (SLIDE.truth > 0) * np.where(SLIDE.truth <= 15, 2, 1)
    np.testing.assert_array_equal(viewer.layers["classes of nuclei"].data, expected)
    for name, export in (("objects", widget.export), ("counts", widget.export_counts)):
        export(tmp_path / name)
        wait(widget.runner)
    table = fs.classify(SLIDE.truth, SLIDE.image)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "objects")[table.columns], table)
    assert pd.read_csv(tmp_path / "counts").class_name.tolist() == ["negative", "positive"]
    assert widget.native.minimumSizeHint().width() <= 350
    viewer.window.remove_dock_widget(widget.native)
    np.testing.assert_array_equal(viewer.layers["nuclei"].data, SLIDE.truth)
    assert (viewer.layers["nuclei"].contour, viewer.layers["nuclei"].opacity) == (0, 0.7)


def test_a_dragged_cut_recolours_and_outlasts_an_edit(viewer, widget, qtbot):
    viewer.window.show()
    drag_cut(widget, 1.1)
    (cut,), values = widget.classified.fixed.cuts, widget.classified.scales[0].values
    assert cut == pytest.approx(1.1, abs=0.03)
    n_above = (values > cut).sum()
    assert 0 < counts(widget)[1] == n_above < 15
    assert len(np.unique(SLIDE.truth[widget.class_layer.layer.data == 2])) == n_above
    viewer.layers["nuclei"].data_setitem(np.nonzero(SLIDE.truth == 60), 0)
    qtbot.waitUntil(lambda: counts(widget) == [59 - n_above, n_above], timeout=20_000)
    widget.reset_button.native.click()
    assert counts(widget) == [44, 15]


def test_clicked_examples_move_the_cut(viewer, widget):
    viewer.window.show()
    ranked = widget.classified.measured.sort_values("DAB").label.tolist()
    for index, number in ((0, ranked[-6]), (1, ranked[-5])):
        widget.mark_buttons[index].native.click()
        mouse.click(viewer, viewer.layers["nuclei"], centre(SLIDE.truth, number))
    assert counts(widget) == [55, 5]
    assert "from examples" in widget.headline.value
    widget.reset_button.native.click()
    assert counts(widget) == [45, 15]
    assert len(viewer.layers) == 3


def test_another_measurement_and_more_classes(widget):
    widget.measurement.value, widget.n_classes.value = "area", 3
    table = widget.classified.measured
    assert min(counts(widget)) > 0
    assert table.sort_values("area")["class"].is_monotonic_increasing


def test_the_marker_is_found_in_another_layer_of_a_lazy_series(viewer, dock, run):
    labels, (dna, early, late) = fluorescence([900] * 16, [20] * 16, [20] * 12 + [700] * 4)
    viewer.add_image(np.stack([early, late]), name="pH3")
    viewer.add_image(np.stack([dna, dna]), name="first stain")
    viewer.add_labels(da.from_array(np.stack([labels] * 2), 20))
    widget = dock(ClassifyWidget)
    widget.inputs.frame_axis.value = 0
    run(widget)
    assert widget.classified.fixed.measurements == ("mean_intensity_pH3",)
    assert counts(widget) == [28, 4]
    expected = [labels > 0, (labels > 0) * (1 + (labels > 12))]
    np.testing.assert_array_equal(widget.class_layer.layer.data, expected)


def test_a_saved_recipe_gives_a_folder_the_same_per_cent(viewer, dock, run, tmp_path):
    for n_positive in (0, 15, 60):
        iio.imwrite(tmp_path / f"{n_positive}.png", scenes.ki67_slide(n_positive).image)
    viewer.open(tmp_path / "15.png")
    run(dock(WatershedFCMWidget))
    run(widget := dock(ClassifyWidget))
    widget.save_recipe(tmp_path / "recipe.json")
    assert fs.load_recipe(tmp_path / "recipe.json").classify.cuts == ()
    table = fs.run(tmp_path, tmp_path / "recipe.json", tmp_path / "out")
    shares = (table.class_name == "positive").groupby(table.file).mean()
    assert shares.tolist() == pytest.approx([0, 0.25, 1], abs=0.02)
    assert table["class"][table.file == "15.png"].tolist() == [*widget.classified.objects["class"]]
    widget.histogram.dragged.emit((1.0,))
    widget.save_recipe(tmp_path / "recipe.json")
    assert fs.load_recipe(tmp_path / "recipe.json").classify.cuts == (1.0,)


def test_no_objects_and_no_layers(viewer, dock, run, messages):
    run(widget := dock(ClassifyWidget))
    assert "no Labels layer" in messages[-1]
    viewer.add_image(SLIDE.image)
    viewer.add_labels(SLIDE.truth * 0)
    run(widget)
    assert widget.headline.value.startswith("0 objects")
    widget.save_recipe(None)
    assert "No recipe says" in messages[-1]
    viewer.layers.clear()
    assert widget.classified is None
