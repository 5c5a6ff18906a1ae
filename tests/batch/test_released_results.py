"""Results folders as version 0.1.0 wrote them. They stand for users' own: never write them again.

`beside` holds its images too. `apart` was made from `plate1`, which has since moved.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner

import napari_fuzzyseg as fs
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.io import files
from tests.batch.folders import contents

RELEASED = Path(__file__).parent / "results_v1"
RUNS = {
    "beside": ("beside --method otsu --overlays --out beside", 4),
    "apart": ("plate1 --method fcm --n-classes 2 --overlays --out apart", 2),
}


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def run(folder, *changes):
    ended = CliRunner().invoke(main, ["run", *RUNS[folder][0].split(), *changes])
    assert ended.exit_code == 0, ended.output
    return ended.stdout


def outputs(folder):
    """All but the records and the table, which gain fields."""
    files = contents(folder).items()
    return {n: content for n, content in files if not n.startswith((".fuzzyseg", "measurements"))}


def assert_has_the_released_rows(folder, **options):
    released = pd.read_csv(RELEASED / folder / "measurements.csv")
    now = pd.read_csv(Path(folder, "measurements.csv"))
    pd.testing.assert_frame_equal(now[released.columns], released, **options)


@pytest.mark.parametrize("folder", RUNS)
def test_a_finished_folder_is_done_and_loses_nothing(folder):
    for _ in range(2):
        assert run(folder).startswith(f"{RUNS[folder][1]} already done.")
        assert outputs(RELEASED / folder).items() <= outputs(Path(folder)).items()
        assert_has_the_released_rows(folder, check_exact=True)


@pytest.mark.parametrize("folder", RUNS)
def test_an_interrupted_folder_is_finished(folder):
    for name in ("picture_labels.tif", "measurements.csv"):
        Path(folder, name).unlink()
    assert f"1 segmented, {RUNS[folder][1] - 1} already done." in run(folder)
    now, released = contents(Path(folder)), contents(RELEASED / folder)
    for name in ("calibrated_labels.tif", "picture_labels.tif"):
        assert now[name] == released[name]
    assert_has_the_released_rows(folder, atol=1e-3)


def test_other_images_join_the_old_rows():
    fs.write("new.tif", np.eye(9, dtype=np.uint8))
    with pytest.warns(fs.SegmentationWarning, match="another recipe or an earlier version"):
        table = fs.run("new.tif", fs.Otsu(), "apart")
    assert table["file"].unique().tolist() == ["calibrated.tif", "new.tif", "picture.png"]
    assert set(outputs(RELEASED / "apart").values()) <= set(outputs(Path("apart")).values())


def test_labels_corrected_before_the_upgrade_stay_and_are_measured():
    tifffile.imwrite("apart/picture_labels.tif", np.full((64, 96), 5, np.uint8))
    assert run("apart").startswith("1 already done, 1 measured as corrected.")
    assert pd.read_csv("apart/measurements.csv")["label"].tolist() == [1, 2, 5]


def test_old_results_are_set_aside_when_they_are_replaced():
    assert run("beside", "--n-classes", "3").startswith("4 segmented.")
    now = contents(Path("beside"))
    for name, content in outputs(RELEASED / "beside").items():
        assert name == "recipe.json" or content in (now.get(name), now.get(f"kept/{name}"))
    assert len(pd.read_csv("beside/kept/scan_measurements.csv")) == 2


def test_a_file_that_is_now_read_otherwise_is_done_again(monkeypatch):
    read = files.read_image
    monkeypatch.setattr(
        files, "read_image", lambda *args, **options: read(*args, **options).replace(spacing=3)
    )
    assert run("apart").startswith("2 segmented.")
    table = pd.read_csv("apart/measurements.csv")
    assert (table["area"] == 9 * table["count"]).all()


def test_a_file_that_now_holds_several_images_is_counted_once():
    with tifffile.TiffWriter("beside/calibrated.tif", ome=True) as writer:
        for name in "AB":
            writer.write(np.eye(9, dtype=np.uint8), metadata={"Name": name})
    assert run("beside").startswith("2 segmented, 3 already done.")
    listed = pd.read_csv("beside/summary.csv")["file"].tolist()
    assert listed[:3] == ["calibrated.tif [A]", "calibrated.tif [B]", "field.ome.zarr"]
    assert Path("beside/kept/calibrated_labels.tif").exists()


def test_moved_images_are_recognised_under_other_options():
    assert run("apart", "--spacing", "3").startswith("2 segmented.")
    assert pd.read_csv("apart/summary.csv")["file"].tolist() == ["calibrated.tif", "picture.png"]
    assert Path("apart/kept/picture_labels.tif").exists()


def test_a_namesake_of_a_moved_image_is_another_image():
    fs.write("calibrated.tif", fs.read("plate1/calibrated.tif").data[::-1])
    with pytest.warns(fs.SegmentationWarning, match="another recipe"):
        assert fs.run("calibrated.tif", fs.Otsu(), "apart")["file"].nunique() == 3


def test_old_rows_take_the_names_of_their_channels(monkeypatch):
    read = files.read_image

    def with_names(*args, **options):
        image = read(*args, **options)
        return image if image.rgb else image.replace(channel_names=["DAPI"])

    monkeypatch.setattr(files, "read_image", with_names)
    assert run("apart").startswith("2 already done.")
    released, now = (pd.read_csv(Path(f, "apart/measurements.csv")) for f in (RELEASED, "."))
    assert "mean_intensity" not in now
    assert now["mean_intensity_DAPI"].equals(released["mean_intensity"])
    assert now["solidity"].notna().all()
