"""Every way of running a recipe goes through one engine, and so says the same."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.methods.watershed.superpixels import Flooding
from tests.pictures import grey

OTHER_SCALES = {"brighter": grey() * np.uint16(257), "darker": grey() / 255}
SCALE_NOTE = "The model was fitted on values from"


@pytest.fixture
def model():
    return fs.fit(grey(), fs.Otsu())


@pytest.fixture(params=OTHER_SCALES)
def rescaled(request):
    return OTHER_SCALES[request.param]


def test_a_window_tells_of_another_scale(model, rescaled):
    [note] = run.segment(fs.Image(rescaled), Recipe.of(model), np.s_[10:40, 5:50]).notes
    assert note.startswith(SCALE_NOTE)


def test_a_lazy_result_warns_once_as_it_is_computed(model, rescaled):
    result = fs.segment(da.from_array(rescaled, 32), model)
    with pytest.warns(fs.SegmentationWarning, match=SCALE_NOTE) as caught:
        result.labels.compute()
    assert len(caught) == 1


def test_dark_tiles_of_a_lazy_image_are_no_other_scale(model):
    padded = np.pad(grey(), 64)
    labels = fs.segment(da.from_array(padded, 32), model).labels.compute()
    assert np.array_equal(labels, fs.segment(padded, model).labels)


def test_files_and_tiles_of_a_folder_run_tell_of_another_scale(model, rescaled, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", rescaled)
    zarr.create_array(tmp_path / "b.zarr", data=rescaled, chunks=(32, 32))
    with pytest.warns(fs.SegmentationWarning) as caught:
        fs.run(tmp_path, model, tmp_path / "out")
    told = [str(each.message).split(":")[0] for each in caught if SCALE_NOTE in str(each.message)]
    assert told == ["a.tif", "b.zarr"]


def test_superpixels_are_flooded_once_and_give_the_model_s_labels(monkeypatch):
    calls, flood = [], Flooding.flood
    monkeypatch.setattr(Flooding, "flood", lambda *args: calls.append(1) or flood(*args))
    result = fs.segment(grey(), fs.SuperpixelFCM(n_classes=2))
    assert len(calls) == 1
    assert np.array_equal(fs.segment(grey(), result.model).labels, result.labels)
