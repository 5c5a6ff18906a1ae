import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from skimage import draw

import napari_fuzzyseg as fs
from napari_fuzzyseg.cli import main


@pytest.fixture
def truth(tmp_path):
    """Four discs, whose image is images/a.tif."""
    labels = np.zeros((64, 64), np.uint8)
    for label, centre in enumerate([(15, 15), (15, 45), (45, 15), (45, 45)], 1):
        labels[draw.disk(centre, 8)] = label
    noise = np.random.default_rng(0).integers(0, 20, labels.shape)
    fs.write(tmp_path / "images/a.tif", ((labels > 0) * 200 + noise).astype(np.uint8))
    return labels


def scores(folder, truth, *options):
    arguments = ["compare", folder / "images", "--truth", folder / truth, "-m", "otsu", *options]
    outcome = CliRunner().invoke(main, [*map(str, arguments), "--out", str(folder / "report")])
    assert outcome.exit_code == 0, outcome.output
    return pd.read_csv(folder / "report/scores.csv").iloc[0], outcome.output


@pytest.mark.parametrize(
    "file", ["truth/a.geojson", "truth/a.tif.geojson", "truth/a_RoiSet.zip", "images/a.zip"]
)
def test_outlines_are_a_truth(tmp_path, truth, file):
    fs.write(tmp_path / file, truth)
    (tmp_path / file).with_name("a.json").write_text('{"EchoTime": 3}')
    row, output = scores(tmp_path, file.split("/")[0])
    assert row["dice"] == 1
    assert "objects in 1" in output


def test_the_nuclei_of_cells_are_a_truth(tmp_path, truth):
    fs.write(tmp_path / "a.geojson", truth)
    cells = json.loads((tmp_path / "a.geojson").read_text())["features"]
    for cell in cells:
        x, y = np.mean(cell["geometry"]["coordinates"][0], axis=0)
        ring = [[x - 12, y - 12], [x + 12, y - 12], [x + 12, y + 12], [x - 12, y + 12]]
        cell["nucleusGeometry"] = cell["geometry"]
        cell["geometry"] = {"type": "Polygon", "coordinates": [ring]}
    (tmp_path / "a.geojson").write_text(json.dumps([*cells, {"type": "Point"}]))
    row, output = scores(tmp_path, "a.geojson", "--truth-nuclei")
    assert row["dice"] == 1
    assert "In the truth, 1 outline(s) that are lines" in output
    assert scores(tmp_path, "a.geojson")[0]["dice"] < 0.6


def test_outlines_are_a_mask(tmp_path, truth):
    mask = np.zeros_like(truth)
    mask[5:30, 3:60] = 1
    fs.write(tmp_path / "masks/a.zip", mask)
    fs.run(tmp_path / "images", fs.Otsu(), tmp_path / "out", mask=tmp_path / "masks")
    assert np.array_equal(fs.read(tmp_path / "out/a_labels.tif").data > 0, mask)
