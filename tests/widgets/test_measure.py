import numpy as np
import pandas as pd
import pytest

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


def test_export(measured, tmp_path):
    measured.export(tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv")["count"].tolist() == [6, 25]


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
