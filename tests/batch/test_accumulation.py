"""Results accumulate in their folder, and what a person corrected is what counts."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from tests import pictures
from tests.batch.folders import contents, fill, names

FCM = fs.FCM(n_classes=2)
OUT = Path("out")
CORRECTED = np.zeros((64, 96), np.uint16)
CORRECTED[:10, :10], CORRECTED[30:35, 40:50] = 3, 900


@pytest.fixture(autouse=True)
def plate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fill(Path("plate1"))


def run(path="plate1", method=FCM, **options):
    return run_folder([Path(path)], method, OUT, **options)


def table(name="measurements"):
    return pd.read_csv(OUT / f"{name}.csv")


def rows_of(name):
    return table().query("labels_file == @name")[["label", "count"]].to_numpy().tolist()


def second_plate(folder):
    Path(folder).mkdir()
    tifffile.imwrite(f"{folder}/00.tif", pictures.noisy(pictures.discs(), 20, 90))


def test_a_second_plate_joins_a_first_that_has_moved_away(plate):
    run(extras=Extras(overlays=True))
    before, rows = {name: (OUT / name).read_bytes() for name in names(OUT)}, table()
    plate.rename("archived")
    second_plate("plate2")
    assert run("plate2").headline == "1 segmented."
    assert before.items() <= contents(OUT).items()
    assert table("summary")["file"].tolist() == [
        "01.tif",
        "02.tif",
        "plate1/00.tif",
        "plate2/00.tif",
    ]
    assert set(rows["mean_intensity"]) < set(table()["mean_intensity"])
    assert run("archived").headline == "3 already done."
    assert len(table()) == 8


def test_another_image_under_the_same_path_sets_the_first_aside(plate):
    run()
    labels, rows = (OUT / "00_labels.tif").read_bytes(), table().iloc[:2]
    plate.rename("archived")
    second_plate("plate1")
    assert "moved to kept/" in run().reports[0].notes[0]
    assert (OUT / "kept/00_labels.tif").read_bytes() == labels
    assert table("kept/00_measurements")["mean_intensity"].equals(rows["mean_intensity"])


def test_a_rerun_of_one_file_or_with_fewer_outputs_changes_nothing():
    run(extras=Extras(memberships=True, overlays=True))
    before = contents(OUT)
    assert run("plate1/01.tif").headline == "1 already done."
    assert run().headline == "3 already done."
    assert contents(OUT) == before


def test_earlier_outputs_follow_new_labels_or_are_kept():
    run(extras=Extras(memberships=True, overlays=True))
    before = contents(OUT)
    run("plate1/00.tif", fs.Otsu(n_classes=3))
    now = contents(OUT)
    assert now["00_overlay.png"] != before["00_overlay.png"]
    assert now["kept/00_memberships.tif"] == before["00_memberships.tif"]
    assert "00_memberships.tif" not in now


def test_each_result_keeps_its_recipe():
    run()
    assert "another recipe" in run("plate1/01.tif", fs.Otsu()).notes[0]
    recipes = [fs.load_recipe(OUT / name) for name in table("summary")["recipe"]]
    assert recipes == [FCM, fs.Otsu(), FCM]
    run()
    assert [path.name for path in OUT.glob("*.json")] == ["recipe.json"]


def test_the_summary_counts_an_image_without_objects():
    tifffile.imwrite("plate1/empty.tif", np.zeros((64, 96), np.uint8))
    run(method=fs.WatershedFCM())
    summary = table("summary").set_index("file")
    assert summary["count"].tolist() == [5, 5, 5, 0]
    assert summary.loc["00.tif", "total_area"] == table().query("file == '00.tif'")["area"].sum()
    assert summary.loc["empty.tif", "labels_file"] == "empty_labels.tif"


@pytest.mark.parametrize("again", ["plate1", "plate1/02.tif"])
@pytest.mark.parametrize("method", [FCM, fs.Otsu()])
def test_corrected_labels_stay_and_are_measured(again, method):
    halved = Reading(spacing=(0.5,))
    run(reading=halved, extras=Extras(overlays=True))
    overlay = (OUT / "00_overlay.png").read_bytes()
    for labels in (CORRECTED, CORRECTED * (CORRECTED == 3)):
        tifffile.imwrite(OUT / "00_labels.tif", labels)
        run(again, method, reading=halved)
        np.testing.assert_array_equal(tifffile.imread(OUT / "00_labels.tif"), labels)
        assert rows_of("00_labels.tif") == [[3, 100], [900, 50]][: len(np.unique(labels)) - 1]
    assert table()["area"][0] == 25
    assert table()["mean_intensity"][0] == pytest.approx(pictures.grey(0)[:10, :10].mean())
    assert table("summary")["corrected"].tolist() == [True, False, False]
    assert (OUT / "00_overlay.png").read_bytes() != overlay
    assert not (OUT / "kept").exists()


def test_removing_corrected_labels_has_the_image_segmented_anew():
    run()
    before = contents(OUT)
    tifffile.imwrite(OUT / "00_labels.tif", CORRECTED)
    assert run().headline == "2 already done, 1 measured as corrected."
    (OUT / "00_labels.tif").unlink()
    assert run().headline == "1 segmented, 2 already done."
    assert contents(OUT) == before


def test_corrected_slices_that_were_saved_as_colour():
    stack = np.stack([pictures.grey(seed) for seed in range(3)])
    tifffile.imwrite("stack.tif", stack, photometric="minisblack")
    run("stack.tif")
    tifffile.imwrite(
        OUT / "stack_labels.tif",
        np.stack([CORRECTED.astype("u1")] * 3),
        photometric="rgb",
        planarconfig="separate",
    )
    run("stack.tif")
    assert rows_of("stack_labels.tif") == [[3, 300], [900 % 256, 150]]


def test_labels_that_do_not_fit_are_reported_and_damaged_ones_made_again():
    run()
    tifffile.imwrite(OUT / "00_labels.tif", CORRECTED[:20])
    (OUT / "01_labels.tif").write_bytes(b"")
    ended = run()
    assert ended.headline == "1 segmented, 1 already done, 1 failed."
    assert "00_labels.tif was corrected, but does not fit" in ended.failures[0].error
    assert tifffile.imread(OUT / "00_labels.tif").shape == (20, 96)


def test_a_correction_whose_image_is_gone_is_pointed_out(plate):
    run()
    plate.rename("archived")
    second_plate("plate2")
    tifffile.imwrite(OUT / "01_labels.tif", CORRECTED)
    assert run("plate2").notes[0].startswith("01_labels.tif has changed")


@pytest.mark.parametrize(
    ("out", "copied"), [("plate1/results", "copy"), ("out", "disk/plate1")], ids=["both", "images"]
)
def test_a_copied_folder_is_not_counted_twice(plate, out, copied):
    before = fs.run(plate, FCM, out)
    shutil.copytree(plate, copied)
    after = fs.run(copied, FCM, out.replace("plate1", copied))
    pd.testing.assert_frame_equal(after, before)


def test_equal_files_of_two_plates_are_two_images(plate):
    run()
    assert run(shutil.copytree(plate, "plate2")).headline == "3 segmented."
    assert len(table("summary")) == 6
