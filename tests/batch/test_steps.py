"""Recipes of several steps on a folder."""

import logging
import shutil
import subprocess
import sys
from collections import Counter

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.batch import inputs
from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.io import zarr_folders
from tests import pictures
from tests.batch import wells
from tests.batch.folders import contents, fill
from tests.engine.clusters import one_worker

NAMES = [step.name for step in wells.STEPS]
GROUPED = Reading(channels=wells.PATTERN)


@pytest.fixture
def images(tmp_path):
    return wells.fill(tmp_path / "images")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(images, out):
    def start(steps=wells.STEPS, paths=(images,), out=out, **options):
        return run_folder(list(paths), steps, out, **{"reading": GROUPED} | options)

    return start


def rows(out, step, file="A01.tif"):
    return pd.read_csv(out / step / "measurements.csv").query("file == @file")


def summary(out):
    return pd.read_csv(out / "summary.csv", index_col="file", keep_default_na=False)


def erase(path, number):
    labels = tifffile.imread(path)
    tifffile.imwrite(path, labels * (labels != number))


def test_each_step_has_its_labels_and_table_and_each_image_a_row(run, out):
    assert run().headline == "2 segmented."
    for name, result in fs.segment(wells.well(), wells.STEPS).items():
        np.testing.assert_array_equal(tifffile.imread(out / name / "A01_labels.tif"), result.labels)
        written = rows(out, name)[result.table.columns]
        pd.testing.assert_frame_equal(written, result.table, check_dtype=False)
    assert rows(out, "foci")["parent"].tolist() == [2, 3, 3, 3]
    assert rows(out, "cells")["n_foci"].tolist() == wells.N_FOCI
    signal = wells.well().data[2][tifffile.imread(out / "foci/A01_labels.tif") > 0].sum()
    assert rows(out, "cells")["foci_integrated_intensity_h2ax"].sum() == pytest.approx(signal)
    found = summary(out)[["nuclei_count", "cells_count", "foci_count", "foci_per_cells"]]
    np.testing.assert_allclose(found, [[3, 3, 4, 4 / 3]] * 2)
    assert fs.load_recipe(out / "recipe.json") == wells.STEPS
    assert fs.load_recipe(out / "cells/recipe.json") == wells.STEPS[:2]


def test_python_returns_the_rows_of_all_steps(images, out):
    table = fs.run(images, wells.STEPS, out, channels=wells.PATTERN)
    assert Counter(table["step"]) == {"nuclei": 6, "cells": 6, "bright": 4, "foci": 8}


def test_an_image_is_read_once_and_not_at_all_when_done(run, out, monkeypatch):
    opened, original = [], inputs.Input.open
    monkeypatch.setattr(inputs.Input, "open", lambda *a: opened.append(a[0].name) or original(*a))
    run()
    before = contents(out)
    assert run().headline == "2 already done."
    assert (sorted(opened), contents(out)) == (["A01.tif", "A02.tif"], before)


def test_an_empty_well_gives_zeros(run, images, out):
    wells.fill(images, ["B01"], empty=True)
    extras = Extras(memberships=True, overlays=True)
    assert run(extras=extras).headline == "3 segmented."
    assert not summary(out).filter(regex="_count|_per_").loc["B01.tif"].any()
    assert not tifffile.imread(out / "foci/B01_labels.tif").any()
    assert (out / "foci/B01_overlay.png").exists()
    assert run(extras=extras).headline == "3 already done."


def test_a_plate_of_empty_wells_can_be_fitted_once(run, tmp_path):
    empty = wells.fill(tmp_path / "empty", empty=True)
    assert run(paths=[empty], fit="once").headline == "2 segmented."


def test_later_steps_follow_a_correction_unless_they_have_their_own(run, out):
    run()
    erase(out / "nuclei/A01_labels.tif", 3)
    erase(out / "nuclei/A02_labels.tif", 3)
    erase(out / "cells/A02_labels.tif", 1)
    mine = {path: path.read_bytes() for path in out.glob("[nc]*/A02_labels.tif")}
    assert run().headline == "2 measured as corrected."
    assert {path: path.read_bytes() for path in mine} == mine
    assert rows(out, "cells")[["label", "n_foci"]].to_numpy().tolist() == [[1, 0], [2, 1]]
    assert rows(out, "cells", "A02.tif")[["label", "n_foci"]].to_numpy().tolist() == [
        [2, 1],
        [3, 0],
    ]
    assert summary(out)["corrected"].tolist() == ["nuclei", "nuclei cells"]
    assert not (out / "cells/kept").exists()


def test_corrected_children_get_the_parents_of_today(run, out):
    run()
    erase(out / "foci/A01_labels.tif", 4)
    run()
    erase(out / "cells/A01_labels.tif", 2)
    run()
    assert rows(out, "foci")["parent"].tolist() == [0, 3, 3]
    assert summary(out)["foci_per_cells"]["A01.tif"] == 1


def test_a_correction_outside_the_run_marks_the_later_steps(run, images, out):
    run()
    erase(out / "cells/A02_labels.tif", 3)
    run(paths=sorted(images.glob("A01*")))
    assert summary(out)["cells_count"].tolist() == [3, 2]
    assert "foci: The labels of cells have changed" in summary(out)["notes"]["A02.tif"]
    assert rows(out, "cells", "A02.tif")["n_foci"].isna().all()


def test_a_changed_step_leaves_the_earlier_ones(run, out):
    run()
    changed = [*wells.STEPS[:3], wells.STEPS[3].replace(parents="nuclei")]
    steps = run(changed).reports[0].steps
    assert [own.was_done for own in steps.values()] == [True, True, True, False]
    assert "n_foci" not in rows(out, "cells")
    assert rows(out, "nuclei")["n_foci"].tolist() == wells.N_FOCI


def test_a_step_that_is_dropped_is_told_of(run, out):
    run()
    assert "foci/ stays" in " ".join(run(wells.STEPS[:3]).notes)
    assert "foci_count" not in summary(out)


def test_fit_once_fits_each_step_within_its_mask(run, out):
    run(fit="once")
    steps = fs.load_recipe(out / "recipe.json")
    assert all(isinstance(step.method, fs.Model) for step in steps)
    assert summary(out)["foci_count"].tolist() == [4, 4]
    both = [wells.well(seed) for seed in range(2)]
    masks = [fs.segment(each, steps[0]).labels for each in both]
    expected = fs.fit([each.data[2] for each in both], fs.Otsu(), mask=masks)
    assert steps[2].method.thresholds == expected.thresholds
    assert run(fit="once").headline == "2 already done."


def test_the_users_mask_holds_for_every_step(run, images, out):
    mask = np.zeros(wells.SHAPE, "u1")
    mask[:64] = 1
    for well in ("A01", "A02"):
        tifffile.imwrite(images / f"{well}_mask.tif", mask)
    run(reading=Reading(channels=wells.PATTERN, mask=images))
    assert summary(out)[["cells_count", "foci_count"]].to_numpy().tolist() == [[2, 1]] * 2
    assert "mean_intensity_mask" not in rows(out, "cells")


def test_objects_are_classified_and_counted(run, images, out):
    wells.fill(images, ["B01"], empty=True)
    classify = {"measurements": ["h2ax"], "cuts": [35], "class_names": ["intact", "damaged"]}
    lone = wells.STEPS[0].replace(classify=classify)
    run(lone)
    assert rows(out, ".")["class_name"].tolist() == ["intact", "damaged", "damaged"]
    assert summary(out)["damaged_count"].tolist() == [2, 2, 0]
    erase(out / "A01_labels.tif", 3)
    run(lone, paths=sorted(images.glob("A02*")))
    np.testing.assert_allclose(summary(out)["damaged_percent"], [50, 200 / 3, 0])
    run([lone, wells.STEPS[1]], out=out.with_name("two"))
    assert summary(out.with_name("two"))["nuclei_intact_count"].tolist() == [1, 1, 0]


def test_a_failed_step_is_named_and_keeps_the_earlier_ones(run, out):
    ended = run([wells.STEPS[0], wells.STEPS[1].replace(channels=["tubulin"])])
    assert ended.reports[0].error.startswith("In the step cells: The recipe asks for the channel")
    assert summary(out)["nuclei_count"].tolist() == [3, 3]


def test_the_two_layouts_are_not_mixed(run, out):
    run(wells.STEPS[0])
    with pytest.raises(fs.InputError, match="holds results of one step"):
        run()
    run(out=out.with_name("two"))
    with pytest.raises(fs.InputError, match="holds results of the steps nuclei, cells"):
        run(wells.STEPS[0], out=out.with_name("two"))


def test_a_moved_project_is_still_done(run, images, tmp_path):
    run(out=images / "results")
    moved = shutil.move(images, tmp_path / "moved")
    assert run(paths=[moved], out=moved / "results").headline == "2 already done."


def test_a_run_that_was_killed_is_finished(run, images, out, tmp_path):
    fs.save_recipe(wells.STEPS, recipe := tmp_path / "steps.json")
    script = f"""
import os, napari_fuzzyseg as fs
from napari_fuzzyseg.batch import products
writers = products._writers
def die_in_the_second_step(*args, calls=[]):
    calls.append(1)
    return writers(*args) if len(calls) < 2 else os._exit(9)
products._writers = die_in_the_second_step
fs.run({str(images)!r}, {str(recipe)!r}, {str(out)!r}, channels={wells.PATTERN!r}, jobs=1)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert run().reports[0].steps["nuclei"].was_done
    run(out=tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_large_zarr_by_tiles_gives_the_same(run, out, tmp_path, monkeypatch):
    fs.write(tmp_path / "A01.ome.zarr", wells.well())
    fs.write(tmp_path / "B01.ome.zarr", wells.well(empty=True))
    paths = sorted(tmp_path.glob("*.zarr"))
    run(paths=paths, reading=Reading(), out=tmp_path / "whole")
    monkeypatch.setattr(zarr_folders, "_SMALL_PIXELS", 0)
    extras = Extras(memberships=True, overlays=True)
    assert run(paths=paths, reading=Reading(), extras=extras).headline == "2 segmented."
    for name in NAMES:
        whole, tiled = (rows(each, name, "A01.ome.zarr") for each in (tmp_path / "whole", out))
        pd.testing.assert_frame_equal(tiled, whole, check_like=True, rtol=1e-4)


def test_a_cluster_gives_the_same(run, out, tmp_path):
    run(out=tmp_path / "local")
    with one_worker() as client:
        run(executor=Executor(client=client))
    assert contents(out) == contents(tmp_path / "local")


def test_tiled_channel_files_give_a_cluster_one_task_for_each_key(run, monkeypatch, caplog):
    monkeypatch.setattr("napari_fuzzyseg.io.formats.is_large", lambda *_: True)
    with one_worker() as client:
        monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
        assert run(wells.STEPS[:2], executor=Executor(client=client)).headline == "2 segmented."
    assert "run_spec" not in caplog.text


def test_cells_grow_from_the_results_of_an_earlier_run(run, out, tmp_path):
    run(wells.STEPS[0], out=tmp_path / "nuclei")
    cells = wells.STEPS[1].replace(seeds=None)
    with pytest.raises(fs.InputError, match=r"needs seeds.*--seeds"):
        run(cells)
    run(cells, reading=Reading(channels=wells.PATTERN, seeds=tmp_path / "nuclei"))
    expected = fs.segment(wells.well(), wells.STEPS[:2])["cells"].labels
    np.testing.assert_array_equal(tifffile.imread(out / "A01_labels.tif"), expected)


@pytest.mark.parametrize("fit", ["each", "once"])
def test_a_new_fit_keeps_the_class_names(fit, tmp_path, out):
    model = fs.fit(pictures.grey(), fs.Otsu()).replace(class_names={2: "disc"})
    with pytest.warns(fs.SegmentationWarning, match="keep their names by number"):
        table = fs.run(fill(tmp_path / "grey", 1), model, out, fit=fit)
    assert table["class_name"].tolist()[1] == "disc"
    assert fs.segment(pictures.grey(), fs.load_recipe(out / "recipe.json")).model.class_names


def marked(levels):
    """Return nuclei in a first channel, and a marker at these levels in a second."""
    dna, nuclei = scenes.touching_nuclei()
    marker = np.append(0, np.resize(levels, nuclei.max()))[nuclei]
    noisy = np.random.default_rng(0).normal(marker + 100, 5)
    return fs.Image(
        np.stack([10.0 * dna, noisy]).astype("u2"),
        "CYX",
        channel_names=["dna", "marker"],
    )


SORTED = fs.Step(
    name="nuclei", method=fs.WatershedFCM(), channels="dna", classify={"class_names": ["no", "yes"]}
)


def test_one_fit_gives_one_cut_so_that_a_dim_well_can_be_all_positive(tmp_path, out):
    (folder := tmp_path / "plate").mkdir()
    for name, levels in {"a": [0], "b": [300], "c": [0, 300]}.items():
        fs.write(folder / f"{name}.ome.tif", marked(levels))
    fs.run(folder, SORTED, out, fit="once")
    assert pd.read_csv(out / "summary.csv")["yes_percent"].tolist() == pytest.approx(
        [0, 100, 50], abs=2
    )
    assert 30 < fs.load_recipe(out / "recipe.json").classify.cuts[0] - 100 < 200


def test_a_class_of_objects_is_a_later_steps_seeds_mask_or_input(tmp_path, out):
    steps = [
        SORTED,
        fs.Step(name="cells", method=fs.CellsFromNuclei(stain="none"), seeds="nuclei:yes"),
        fs.Step(name="parts", method=fs.KMeans(), channels="dna", mask="nuclei:1"),
        fs.Step(name="again", method=fs.WatershedFCM(), input="nuclei:2"),
    ]
    fs.write(path := tmp_path / "a.ome.tif", image := marked([0, 0, 900]))
    fs.run(path, steps, out)
    lazy = fs.segment(image.replace(data=da.from_array(image.data, 128)), steps)
    written = {step.name: tifffile.imread(out / step.name / "a_labels.tif") for step in steps}
    for labels in (written, {name: np.asarray(each.labels) for name, each in lazy.items()}):
        nuclei = labels["nuclei"]
        positive = np.flatnonzero(ndi.mean(image.data[1], nuclei, range(nuclei.max() + 1)) > 500)
        assert len(positive) == 20
        assert np.unique(labels["cells"])[1:].tolist() == positive.tolist()
        assert np.array_equal(labels["parts"] > 0, (nuclei > 0) & ~np.isin(nuclei, positive))
        assert np.array_equal(labels["again"] > 0, np.isin(nuclei, positive))
