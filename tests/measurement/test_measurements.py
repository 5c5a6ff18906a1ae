import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage as ndi
from skimage.measure import regionprops_table

import napari_fuzzyseg as fs
from napari_fuzzyseg.io.csv_text import to_csv


def blobs(shape):
    image = ndi.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2)
    return ndi.label(ndi.binary_opening(image > image.std()))[0], image


@pytest.mark.parametrize(("shape", "spacing"), [((80, 90), (0.5, 2)), ((30, 40, 35), (5, 1, 0.7))])
def test_agrees_with_scikit_image(shape, spacing):
    labels, image = blobs(shape)
    names = {
        "label": "label",
        "num_pixels": "count",
        "area": "area" if len(shape) == 2 else "volume",
        "equivalent_diameter_area": "equivalent_diameter",
        "axis_major_length": "major_axis_length",
        "axis_minor_length": "minor_axis_length",
        **{f"intensity_{s}": f"{s}_intensity" for s in ("mean", "std", "min", "max")},
        **({"eccentricity": "eccentricity"} if len(shape) == 2 else {}),
    }
    expected = regionprops_table(labels, image, [*names, "centroid"], spacing=spacing)
    names |= {f"centroid-{i}": f"centroid_{axis}" for i, axis in enumerate("zyx"[-len(shape) :])}
    table = fs.measure(labels, image, spacing=spacing)
    assert len(table) > 5
    for theirs, ours in names.items():
        np.testing.assert_allclose(table[ours], expected[theirs], atol=1e-5, err_msg=ours)


def test_channels_uncertainty_and_sparse_ids_by_hand():
    labels = np.array([[0, 4_000_000_000], [7, 7]], np.uint32)
    image = np.array([[[9, 9, 9], [1, 2, 3]], [[10, 20, np.nan], [30, 40, 50]]])
    table = fs.measure(labels, image, uncertainty=np.array([[1, 0.5], [0.1, 0.3]]))
    assert table.label.tolist() == [7, 4_000_000_000]
    assert table.mean_intensity_r.tolist() == [20, 1]
    assert table.mean_intensity_b.tolist() == [50, 3]
    assert table.mean_uncertainty.tolist() == pytest.approx([0.2, 0.5])


def test_frames_are_measured_apart():
    labels = np.zeros((2, 4, 3), np.uint8)
    labels[0, :2], labels[1, :3] = 1, 1
    table = fs.measure(labels, frame_axis=0, spacing=(2, 2))
    assert table[["frame", "label", "area"]].to_numpy().tolist() == [[0, 1, 24], [1, 1, 36]]


def test_no_labels_give_an_empty_table_with_its_columns():
    table = fs.measure(np.zeros((4, 4), int), np.ones((4, 4)))
    assert table.empty
    assert {"area", "mean_intensity"} <= set(table)


@pytest.mark.parametrize("shape", [(80, 90), (20, 30, 25)])
@pytest.mark.parametrize("factor", [1, 100_000])
def test_windows_add_up_to_the_whole(shape, factor, monkeypatch):
    labels, image = blobs(shape)
    labels = (labels + 1) * factor
    monkeypatch.setattr("napari_fuzzyseg.measurement.labelled_image._WINDOW_PIXELS", 300)
    merged = fs.measure(da.from_array(labels), image)
    pd.testing.assert_frame_equal(merged, fs.measure(labels, image), atol=1e-6)


@pytest.mark.parametrize(
    ("labels", "image", "cause"),
    [(np.full((3, 3), 0.5), None, "whole"), (np.ones((3, 3), int), np.ones((4, 5)), "shape")],
)
def test_bad_input(labels, image, cause):
    with pytest.raises(fs.InputError, match=cause):
        fs.measure(labels, image)


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    table = pd.DataFrame({"file": ["=1+1", "a,b"], "@x": [-1.5, 2]})
    assert to_csv(table) == "file,'@x\n'=1+1,-1.5\n\"a,b\",2\n"


@pytest.mark.parametrize(("unit", "expected"), [("mm", 0.064), ("cm", 64), ("um", None)])
def test_scans_are_measured_in_millilitres_too(unit, expected):
    table = fs.measure(fs.Image(np.ones((2, 2, 2), int), spacing=2, unit=unit))
    assert (table.volume_ml[0] if "volume_ml" in table else None) == expected
    assert "volume_ml" not in fs.measure(fs.Image(np.ones((2, 2), int), unit=unit))


@pytest.mark.parametrize("plain", [np.asarray, fs.Image])
def test_either_side_may_bring_the_pixel_size(plain):
    ones = np.ones((2, 2, 2), int)
    calibrated = fs.Image(ones, spacing=5, unit="mm")
    for pair in ((calibrated, plain(ones)), (plain(ones), calibrated)):
        assert fs.measure(*pair).volume_ml.tolist() == [1]


def test_one_frame_of_labels_serves_a_time_series():
    movie = fs.Image(np.arange(3)[:, None, None] * np.ones((5, 5)), "TYX")
    assert fs.measure(fs.Image(np.eye(5)), movie).mean_intensity.tolist() == [0, 1, 2]


def test_lazy_images_are_measured_window_by_window(monkeypatch):
    rng = np.random.default_rng(0)
    labels, image = rng.integers(0, 5, (2, 37, 50)), rng.random((2, 37, 50))
    expected = fs.measure(labels, image, frame_axis=0)
    monkeypatch.setattr("napari_fuzzyseg.measurement.labelled_image._WINDOW_PIXELS", 300)
    lazy = da.from_array(image, 16)
    pd.testing.assert_frame_equal(fs.measure(da.from_array(labels), lazy, frame_axis=0), expected)
