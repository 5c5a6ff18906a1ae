"""What a second run takes as done, and what an interrupted one leaves."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch import manifest
from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.products import Extras
from tests import pictures
from tests.batch.folders import contents, fill

FCM = fs.FCM(n_classes=2)


class Killed(BaseException):
    pass


@pytest.fixture
def run(tmp_path):
    images = fill(tmp_path / "images")
    return lambda method=FCM, out="out", **options: run_folder(
        [images], method, tmp_path / out, **options
    )


def test_a_rerun_touches_no_labels(run, tmp_path):
    run()
    labels = tmp_path / "out/00_labels.tif"
    os.utime(labels, (0, 0))
    before = contents(tmp_path / "out")
    assert run().headline == "3 already done."
    assert (contents(tmp_path / "out"), labels.stat().st_mtime) == (before, 0)


def test_other_settings_are_never_done(run, tmp_path):
    run(extras=Extras(memberships=True))
    assert run(FCM.replace(fuzziness=3), extras=Extras(memberships=True)).headline == "3 segmented."
    assert run(reading=Reading(spacing=(2.0,))).headline == "3 segmented."
    assert run().headline == "3 segmented."
    run(out="fresh", extras=Extras(memberships=True))
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_an_input_changed_with_its_size_and_date_kept(run, tmp_path):
    run()
    before = (path := tmp_path / "images/01.tif").stat()
    tifffile.imwrite(path, 255 - pictures.grey())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run().headline == "1 segmented, 2 already done."
    labels = tifffile.imread(tmp_path / "out/01_labels.tif")
    np.testing.assert_array_equal(labels, 2 - pictures.discs())


def test_a_changed_mask(run, tmp_path):
    for rows in (40, 50):
        tifffile.imwrite(tmp_path / "mask.tif", np.indices((64, 96))[0] < rows)
        assert run(reading=Reading(mask=tmp_path / "mask.tif")).headline == "3 segmented."


def test_missing_and_damaged_outputs_are_made_again(run, tmp_path):
    run()
    before = contents(out := tmp_path / "out")
    (out / "00_labels.tif").unlink()
    (out / ".fuzzyseg/01.receipt").write_bytes(b"")
    (out / ".fuzzyseg/02.receipt").write_bytes(before[".fuzzyseg/02.receipt"][:-30])
    assert run().headline == "3 segmented."
    assert contents(out) == before


def test_foreign_files_are_never_lost(run, tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("measurements.csv", "summary.csv", "00_labels.tif"):
        (out / name).write_text("mine")
    ended = run()
    assert "moved to kept/measurements.csv" in ended.notes[0]
    assert "moved to kept/00_labels.tif" in ended.reports[0].notes[0]
    assert [path.read_text() for path in (out / "kept").iterdir()] == ["mine"] * 3


def test_a_moved_data_set_is_still_done(run, tmp_path):
    run()
    moved = (tmp_path / "images").rename(tmp_path / "moved")
    assert run_folder([moved], FCM, tmp_path / "out").headline == "3 already done."


def test_a_full_disk(run, tmp_path, monkeypatch):
    def write_half(path, *args, **options):
        path.write_bytes(b"II*\0")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(tifffile, "imwrite", write_half)
        assert "No space left" in run().failures[0].error
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".fuzzyseg"]
    assert run().headline == "3 segmented."


@pytest.mark.parametrize("out", ["out", "images"])
def test_a_kill_before_any_rename_is_made_good(run, tmp_path, monkeypatch, out):
    """Snapshots the folder before each rename of a run that replaces another recipe's results."""
    run(fs.Otsu(), out, extras=Extras(overlays=True))
    snapshots = []

    def recording(rename):
        def record(path, target):
            snapshots.append(contents(tmp_path / out))
            return rename(path, target)

        return record

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, recording(getattr(Path, name)))
        patch.setattr("napari_fuzzyseg.batch.executors._QUEUED_PER_THREAD", 1)
        run(FCM, out, extras=Extras(memberships=True), executor=Executor(1))
    unbroken = contents(tmp_path / out)
    assert len(snapshots) > 15
    for snapshot in snapshots:
        shutil.rmtree(tmp_path / out)
        (tmp_path / out / ".fuzzyseg" / "locks").mkdir(parents=True)
        for name, content in snapshot.items():
            (tmp_path / out / name).write_bytes(content)
        assert not run(FCM, out, extras=Extras(memberships=True)).failures
        assert contents(tmp_path / out) == unbroken


def test_an_interrupted_run_leaves_the_table_of_the_labels_as_they_are(run, tmp_path):
    def interrupt(report, total):
        raise Killed

    run(fs.Otsu(n_classes=3))
    with pytest.raises(Killed):
        run(on_report=interrupt)
    table = pd.read_csv(tmp_path / "out/measurements.csv")
    counts = [tifffile.imread(path).max() for path in sorted(tmp_path.glob("out/*_labels.tif"))]
    assert table.groupby("file").size().tolist() == counts
    assert 2 in counts
    assert fs.load_recipe(tmp_path / "out/recipe.json") == FCM


def test_two_runs_cannot_share_a_folder(run, tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "_LOCK_SECONDS", 0)
    with (
        manifest.Manifest(tmp_path / "out").locked(),
        pytest.raises(fs.InputError, match="Another"),
    ):
        run()
