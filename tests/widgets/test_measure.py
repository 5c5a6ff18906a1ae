import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.file_plugins import get_reader
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.methods import FCMWidget
from tests.pictures import grey

LABELS = np.zeros((4, 20, 30), np.uint8)
LABELS[0, 2:4, 2:5], LABELS[3, 10:15, 20:25] = 2, 5
PLACE = {"scale": (3, 0.5, 0.5), "translate": (0, 100, 200), "units": "um"}


@pytest.fixture
def measured(viewer, dock, run):
    viewer.add_image(LABELS * 10, **PLACE)
    viewer.add_labels(LABELS.copy(), features={"index": [5, 2], "note": ["b", "a"]}, **PLACE)
    widget = dock(MeasureWidget)
    run(widget)
    return widget


def test_values_are_physical_and_join_the_features(viewer, measured):
    features = viewer.layers[-1].features.set_index("index")
    assert features.volume.to_dict() == {2: 4.5, 5: 18.75}
    assert features.mean_intensity.to_dict() == {2: 20, 5: 50}
    assert features.note.to_dict() == {2: "a", 5: "b"}
    assert measured.headline.value.casefold().endswith("μm.")  # folding unites the two mu signs


def test_new_data_drops_only_the_measured_features(viewer, measured):
    viewer.layers[-1].data = LABELS[::-1]
    assert set(viewer.layers[-1].features) == {"index", "note"}


def test_a_row_leads_to_its_object(viewer, measured):
    measured.table.view.clicked.emit(measured.table.view.model().index(1, 0))
    assert viewer.dims.point[0] == 9
    assert viewer.scene.camera.center[1:] == (106, 211)
    assert viewer.layers[-1].selected_label == 5


def test_an_export_has_the_labels_as_they_are(viewer, measured, wait, tmp_path):
    for counts in ([6, 25], [6, 24]):
        measured.export(tmp_path / "table.csv")
        wait(measured.runner)
        assert pd.read_csv(tmp_path / "table.csv")["count"].tolist() == counts
        viewer.layers[-1].data_setitem(tuple(np.array([[3], [10], [20]])), 0)
    assert measured.table.frame["count"].tolist() == [6, 24]


def test_typed_features_follow_renumbered_objects(viewer, measured):
    layer = viewer.layers[-1]
    layer.data = np.array([0, 0, 5, 0, 0, 1], np.uint8)[LABELS]
    assert layer.features.set_index("index").note.to_dict() == {5: "a", 1: "b"}


def test_it_follows_the_time_axis_and_channels_of_the_result(viewer, dock, run):
    series = np.stack([grey(seed) for seed in range(5)])
    first, second = viewer.add_image(series, name="a"), viewer.add_image(series // 2, name="b")
    method = dock(FCMWidget)
    method.inputs.image.value, method.inputs.frame_axis.value = first, 0
    method.inputs.channels.value = [second]
    run(method)
    run(widget := dock(MeasureWidget))
    assert widget.table.frame["frame"].tolist() == np.repeat(range(5), 2).tolist()
    assert len(widget.table.frame.filter(like="mean_intensity").columns) == 2
    for layer in (first, second):
        viewer.layers.remove(layer)
    viewer.add_image(series * 0)
    run(widget := dock(MeasureWidget))
    assert len(widget.table.frame) == 10
    assert "mean_intensity" not in widget.table.frame


@pytest.mark.parametrize("open_first", [False, True])
def test_a_corrected_layer_stays_the_default(viewer, dock, run, qtbot, open_first):
    viewer.add_image(grey())
    widget = dock(MeasureWidget) if open_first else None
    run(method := dock(FCMWidget))
    painted = method.results.layers["labels"]
    painted.paint((3, 3), 9)
    run(method)
    qtbot.wait(10)
    assert method.results.layers["labels"] is not painted
    assert (widget or dock(MeasureWidget)).layer.value is painted


def test_a_fuzzy_result_brings_its_image_and_uncertainty(viewer, dock, run):
    viewer.add_image(grey(), name="cells")
    run(dock(FCMWidget))
    viewer.add_image(np.zeros((5, 5)), name="other")
    widget = dock(MeasureWidget)
    run(widget)
    assert widget.table.frame.mean_intensity.round().tolist() == [50, 180]
    assert widget.table.frame.mean_uncertainty.between(1e-4, 0.1).all()


def test_labels_alone_and_no_labels(viewer, dock, run, messages):
    widget = dock(MeasureWidget)
    run(widget)
    assert "no Labels layer" in messages[-1]
    viewer.add_labels(LABELS[3], scale=(2, 2))
    run(widget)
    assert widget.table.frame.area.tolist() == [100]


def test_a_renamed_image_stays_its_results_image(viewer, dock, run):
    image = viewer.add_image(grey(), name="cells")
    run(dock(FCMWidget))
    image.name = "day 1"
    viewer.add_image(grey() * 0, name="cells")
    assert dock(MeasureWidget).inputs.image.value is image


def test_labels_give_their_pixel_size_to_an_image_without_one(viewer, dock, run, tmp_path):
    path = str(tmp_path / "labels.tif")
    fs.write(path, fs.Image(LABELS[3], spacing=0.5, unit="mm"))
    viewer.add_image(LABELS[3] * 10)
    data, options, _ = get_reader(path)(path)[0]
    viewer.add_labels(data, **options)
    run(widget := dock(MeasureWidget))
    assert widget.table.frame[["area", "mean_intensity"]].to_numpy().tolist() == [[6.25, 50]]
    assert widget.headline.value.endswith("mm.")
    widget.find(0)
    assert viewer.scene.camera.center[1:] == (12, 22)


def test_a_result_that_batch_opened_comes_with_its_own_image(viewer, dock, run, wait, tmp_path):
    viewer.add_image(grey(1))
    run(dock(FCMWidget))
    fs.write(tmp_path / "a.tif", grey())
    batch = dock(BatchWidget)
    batch.images.value = tmp_path
    run(batch)
    batch.results.open(0)
    wait(batch.results.opener)
    viewer.add_image(grey(2))
    widget = dock(MeasureWidget)
    assert (widget.layer.value.name, widget.inputs.image.value.name) == ("a_labels", "a.tif")


def test_parents_get_a_table_that_follows_their_edits(viewer, dock, run, wait, qtbot, tmp_path):
    cells, foci = np.zeros((2, 20, 30), np.uint8)
    cells[:, :10], cells[:, 10:20] = 3, 8
    foci[2, 2], foci[9, 4], foci[5, 25] = 1, 2, 3
    viewer.add_image(np.full((20, 30), 7))
    outer = viewer.add_labels(cells)
    viewer.add_labels(foci)
    widget = dock(MeasureWidget)
    widget.parents.value = outer
    run(widget)
    assert widget.table.frame.parent.tolist() == [3, 3, 0]
    assert widget.parents_headline.value.endswith("1 on average. Labels without a parent: 1.")
    widget.parents_table.row_clicked.emit(1)
    assert outer.selected_label == 8
    outer.data_setitem(np.nonzero(foci == 3), 8)
    qtbot.waitUntil(lambda: widget.table.frame.parent.tolist() == [3, 3, 8], timeout=20_000)
    widget.export_parents(tmp_path / "parents.csv")
    wait(widget.runner)
    assert pd.read_csv(tmp_path / "parents.csv").children_integrated_intensity.tolist() == [14, 7]
