import dask.array as da
import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs

CELLS = np.array([[5, 5, 5, 9, 9, 0, 0, 0], [5, 5, 5, 9, 9, 0, 7, 7]])
FOCI = np.array([[1, 0, 2, 2, 2, 3, 3, 0], [0, 0, 4, 4, 6, 6, 0, 0]])
IMAGE = np.arange(16).reshape(2, 8)


def test_the_parent_is_the_largest_overlap_the_lowest_of_equals_or_0():
    assert fs.measure(FOCI, parents=CELLS).parent.tolist() == [5, 9, 0, 5, 9]


def test_parents_get_the_number_and_signal_of_their_children():
    table = fs.measure(CELLS, IMAGE, children=FOCI)
    assert table.label.tolist() == [5, 7, 9]
    assert table.n_children.tolist() == [2, 0, 2]
    assert table.children_integrated_intensity.tolist() == [0 + 21, 0, 9 + 25]


def test_no_children_and_no_parents():
    nothing = np.zeros_like(CELLS)
    assert fs.measure(CELLS, IMAGE, children=nothing).n_children.tolist() == [0, 0, 0]
    assert fs.measure(FOCI, parents=nothing).parent.tolist() == [0] * 5
    assert fs.measure(nothing, IMAGE, parents=CELLS, children=FOCI).empty


def test_each_frame_has_its_own_parents():
    foci, cells = np.stack([FOCI, FOCI]), np.stack([CELLS, (CELLS > 0) * 5])
    table = fs.measure(foci, parents=cells, frame_axis=0)
    assert table.parent.tolist() == [5, 9, 0, 5, 9, 5, 5, 0, 5, 5]
    assert fs.measure(cells, children=foci, frame_axis=0).n_children.tolist() == [2, 0, 2, 4]
    assert fs.measure(foci, parents=CELLS, frame_axis=0).parent.tolist() == [5, 9, 0, 5, 9] * 2


def test_lazy_parents_are_counted_across_windows(monkeypatch):
    foci, cells = np.random.default_rng(0).integers(0, 6, (2, 40, 50))
    expected = fs.measure(foci, parents=cells)
    counted = [np.bincount(cells[foci == n])[1:].argmax() + 1 for n in range(1, 6)]
    assert expected.parent.tolist() == counted
    monkeypatch.setattr("napari_fuzzyseg.measurement.labelled_image._WINDOW_PIXELS", 100)
    pd.testing.assert_frame_equal(fs.measure(foci, parents=da.from_array(cells)), expected)


def test_parents_are_aligned_by_their_affine():
    flipped = fs.Image(CELLS[:, ::-1], affine=[[1, 0, 0], [0, -1, 7], [0, 0, 1]])
    table = fs.measure(FOCI, fs.Image(IMAGE, affine=np.eye(3)), parents=flipped)
    assert table.parent.tolist() == [5, 9, 0, 5, 9]


def test_parents_of_another_shape_are_refused():
    with pytest.raises(fs.InputError, match="parents' image has shape"):
        fs.measure(FOCI, parents=CELLS[:, 1:])
