"""Channels that are kept in separate files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.channel_pattern import ChannelPattern
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.io.formats import Series
from tests.batch import wells

NUCLEI = fs.WatershedFCM(channel="dna")


def run(tmp_path, recipe=NUCLEI, pattern=wells.PATTERN, **reading):
    return run_folder(
        [tmp_path], recipe, tmp_path / "out", reading=Reading(channels=pattern, **reading)
    )


@pytest.mark.parametrize(
    ("pattern", "files", "expected"),
    [
        ("*_{channel}.tif", "a_1_x.tif a_1_w.TIF b.tif a_1_z.png", {"a_1.tif": "w x"}),
        ("{channel}.tif", "dna.tif actin.tif", {"well.tif": "actin dna"}),
        ("{channel}_*", "x_a_1.png w_a_1.png", {"a_1.png": "w x"}),
        ("*_{channel}_s*.tif", "a_w1_s1.tif a_w2_s1.tif", {"a_s1.tif": "w1 w2"}),
        ("*_{dna, actin}.*", "a_actin.tif a_DNA.tif a_merged.tif", {"a.tif": "dna actin"}),
        ("*_w{channel}.tif", "a_2_w1.tif a_2_W2.tif a_2_x3.tif", {"a_2.tif": "W2 w1"}),
        ("C{2,1}-*.tif", "C1-a.tif C2-a.tif C3-a.tif", {"a.tif": "C2 C1"}),
        ("(*)+{channel}.tif", "(a)+x.tif a+x.tif", {"(a)+.tif": "x"}),
        (
            "*_{channel}.tif",
            "a_x.tif b_x.tif c_x.tif c_a.tif",
            {"a.tif": "x", "b.tif": "x", "c.tif": "x a"},
        ),
    ],
)
def test_patterns(pattern, files, expected):
    found = ChannelPattern.of(pattern).group(Series(Path("well", name)) for name in files.split())
    assert {each.path.name: " ".join(each.channels) for each in found} == expected


@pytest.mark.parametrize(
    "pattern", ["*.tif", "{a}_{b}.tif", "*_{}.tif", "*_{a,}.tif", "a/{channel}"]
)
def test_a_wrong_pattern_shows_a_right_one(pattern):
    with pytest.raises(fs.InputError, match=r"such as \*_\{channel\}\.tif"):
        ChannelPattern.of(pattern)


def test_files_that_do_not_fit_are_told_of(tmp_path):
    wells.fill(tmp_path)
    with pytest.raises(fs.InputError, match=r"No file's name fits .* One is A01_actin\.tif"):
        run(tmp_path, pattern="*-{channel}.tif")
    assert "such as A01_actin.tif do not fit" in run(tmp_path, pattern="*_{dna,h2ax}.tif").notes[0]


def test_a_faulty_image_fails_alone(tmp_path):
    wells.fill(tmp_path, ["A", "B", "C", "D", "E"])
    (tmp_path / "B_actin.tif").unlink()
    tifffile.imwrite(tmp_path / "C_dna.tif", np.zeros((9, 9), "u1"))
    (tmp_path / "D_h2ax.tif").write_bytes(b"")
    tifffile.imwrite(tmp_path / "E_dna.tif", np.zeros((*wells.SHAPE, 3), "u1"))
    errors = [report.error for report in run(tmp_path).reports]
    assert errors[:2] == ["", "Its channel actin is missing. Add B_actin.tif."]
    assert errors[2].startswith("C_dna.tif has shape (9, 9), and C_actin.tif has (128, 128)")
    assert errors[3].startswith("Its channel D_h2ax.tif cannot be read")
    assert errors[4].startswith("E_dna.tif has 3 channels")


def test_a_change_to_any_channel_is_noticed(tmp_path):
    wells.fill(tmp_path)
    run(tmp_path)
    tifffile.imwrite(tmp_path / "A02_h2ax.tif", np.full(wells.SHAPE, 7, "u1"))
    assert run(tmp_path).headline == "1 segmented, 1 already done."
    assert pd.read_csv(tmp_path / "out/measurements.csv")["mean_intensity_h2ax"].iloc[-1] == 7


@pytest.mark.parametrize("pattern", ["*_{channel}.tif", "*_{h2ax,dna,actin}.tif"])
def test_a_model_finds_its_channels_in_any_order(tmp_path, pattern):
    wells.fill(tmp_path, ["A01"])
    fs.save_recipe(model := fs.fit(wells.well(), NUCLEI), tmp_path / "model.json")
    assert not run(tmp_path, tmp_path / "model.json", pattern).reports[0].notes
    expected = fs.segment(wells.well(), model).labels
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/A01_labels.tif"), expected)


def test_the_axes_are_those_of_each_file(tmp_path):
    for name, plane in zip(wells.CHANNELS, wells.well().data, strict=True):
        tifffile.imwrite(tmp_path / f"A_{name}.tif", np.stack([plane] * 2), metadata=None)
    run(tmp_path, axes="TYX")
    assert pd.read_csv(tmp_path / "out/measurements.csv")["frame"].tolist() == [0, 0, 0, 1, 1, 1]


def test_a_layer_stands_for_its_own_file_whatever_numbers_its_name_has(tmp_path):
    for number, plane in enumerate(wells.well().data, 1):
        tifffile.imwrite(tmp_path / f"field_2_w{number}.tif", plane)
    step = fs.Step(method=fs.WatershedFCM(), channels="field_2_w1")
    table = fs.run(tmp_path, step, tmp_path / "out", channels="*_w{channel}.tif")
    np.testing.assert_allclose(table["equivalent_diameter"], [30] * 3, atol=2)
