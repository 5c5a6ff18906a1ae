"""A rerun or a preview leaves what a person made."""

import numpy as np
import pandas as pd

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets.methods import OtsuWidget, WatershedFCMWidget
from tests.pictures import discs, grey, noisy


def test_a_preview_lies_over_the_full_result(viewer, dock, run, wait):
    volume = np.stack([np.tile(grey(seed), (10, 10)) for seed in range(4)])
    viewer.add_image(volume)
    run(widget := dock(OtsuWidget))
    whole, labels = widget.results.layers["labels"], fs.segment(volume, fs.Otsu()).labels
    widget.form.controls["n_classes"].value, widget.preview.value = 3, True
    wait(widget)
    preview = widget.results.layers["labels"]
    assert (preview.data.max(), len(preview.data), list(viewer.layers[1:])) == (
        3,
        1,
        [whole, preview],
    )
    assert whole.visible
    assert np.array_equal(whole.data, labels)
    widget.preview.value = False
    assert list(viewer.layers[1:]) == [whole]
    assert widget.results.table.frame["class"].tolist() == [1, 2]


def annotated_objects(viewer, dock, run):
    """Three discs, of which the first touches the border and the last has a note."""
    viewer.add_image(noisy(discs(centres=[(5, 20), (30, 50), (50, 80)])))
    run(widget := dock(WatershedFCMWidget))
    widget.form.controls["drop_border"].value = True
    return widget, widget.results.layers["labels"]


def test_typed_features_follow_their_objects_through_a_rerun(viewer, dock, run):
    widget, layer = annotated_objects(viewer, dock, run)
    layer.features = pd.DataFrame({"index": [layer.data[50, 80]], "note": ["mitotic"]})
    run(widget)
    assert widget.results.layers["labels"] is layer
    assert layer.data[50, 80] == 2
    assert layer.features.to_numpy().tolist() == [[2, "mitotic"]]


def test_a_layer_is_let_go_if_an_object_with_a_feature_would_vanish(viewer, dock, run):
    widget, layer = annotated_objects(viewer, dock, run)
    layer.features = pd.DataFrame({"index": [layer.data[5, 20]], "note": ["cut"]})
    run(widget)
    assert widget.results.layers["labels"] is not layer
    assert layer.features.to_numpy().tolist() == [[layer.data[5, 20], "cut"]]
