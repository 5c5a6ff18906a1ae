"""`read`, `write`, `measure` and `run` together, and the slips that a newcomer makes with them."""

import numpy as np
import pytest

import napari_fuzzyseg as fs
from tests.pictures import grey


@pytest.fixture(autouse=True)
def image_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fs.write("a.tif", grey())


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: fs.write("b.tif", fs.segment(grey(), fs.Otsu())), "result.labels"),
        (lambda: fs.measure(fs.segment(grey(), fs.Otsu()), grey()), "result.labels"),
        (lambda: fs.compare(grey(), truth=fs.segment(grey(), fs.Otsu())), "result.labels"),
        (lambda: fs.write(grey(), "b.tif"), "path"),
        (lambda: fs.read(grey()), "path"),
        (lambda: fs.run(fs.read("a.tif"), fs.Otsu(), "out"), "path"),
        (lambda: fs.run("a.tif", fs.Otsu(), "a.tif"), "Choose a folder"),
        (lambda: fs.Image(fs.read("a.tif"), spacing=2), "image.replace"),
        (lambda: fs.Image(grey(), coordinates="RAS"), "patient"),
    ],
)
def test_a_slip_is_named(call, remedy):
    with pytest.raises(fs.InputError, match=remedy):
        call()


def test_writing_makes_the_folder():
    fs.write("new/b.tif", grey())
    assert np.array_equal(fs.read("new/b.tif"), grey())


def test_labels_of_frames_say_that_unnamed_pages_are_time():
    fs.write("series.tif", np.stack([grey(seed) for seed in range(5)]))
    table = fs.run("series.tif", fs.Otsu(), "out", axes="TYX")
    again = fs.measure(fs.read("out/series_labels.tif"), fs.read("series.tif"))
    assert again[["frame", "area"]].equals(table[["frame", "area"]].astype({"area": float}))
