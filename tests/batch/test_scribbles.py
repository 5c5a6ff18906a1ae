"""Folder runs with painted strokes."""

import numpy as np
import pytest
import tifffile

import napari_fuzzyseg as fs
from tests import pictures
from tests.batch.folders import fill


@pytest.fixture
def images(tmp_path):
    """Three images, and strokes beside the first."""
    folder = fill(tmp_path / "images")
    tifffile.imwrite(folder / "00_strokes.tif", pictures.strokes())
    return folder


def test_one_images_strokes_teach_the_whole_folder_and_new_ones_redo_it(images, tmp_path):
    for number in (2, 5):
        painted = np.uint8([0, 1, number])[pictures.strokes()]
        tifffile.imwrite(images / "00_strokes.tif", painted)
        table = fs.run(images, fs.TextureFCM(), tmp_path / "out", scribbles=images, fit="once")
        assert sorted(set(table.file)) == ["00.tif", "01.tif", "02.tif"]
        labels = tifffile.imread(tmp_path / "out" / "02_labels.tif")
        assert np.mean((labels == number) != pictures.discs()) < 0.01


def test_growing_does_the_painted_images_and_follows_their_strokes(images, tmp_path):
    for number in (2, 5):
        painted = np.uint8([0, 1, number])[pictures.strokes()]
        tifffile.imwrite(images / "00_strokes.tif", painted)
        with pytest.warns(fs.SegmentationWarning, match="failed.*needs strokes"):
            table = fs.run(images, fs.FuzzyConnectedness(), tmp_path / "out", scribbles=images)
        assert table[["file", "label"]].to_numpy().tolist() == [["00.tif", 1], ["00.tif", number]]
