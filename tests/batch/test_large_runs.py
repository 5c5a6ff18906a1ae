"""Folder runs on OME-Zarr, on TIFFs that are read in pieces, and on a cluster."""

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
import zarr
from click.testing import CliRunner

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.engine.tiles.scheduler import connect
from napari_fuzzyseg.io import formats, zarr_folders
from tests import pictures
from tests.batch.folders import contents, fill, names
from tests.engine.clusters import kill_worker, two_workers  # noqa: F401

FCM = fs.FCM(n_classes=2)
ALL = Extras(memberships=True, overlays=True)


def write_zarr(path, data):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group.create_array("0", data=data[None], chunks=(1, 32, 32))
    space = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 2, 0.25]}]}
    axes = [{"name": "c", "type": "channel"}, *space]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [level]}]
    return group


@pytest.mark.parametrize("small", [0, 10**6], ids=["by tiles", "whole"])
def test_ome_zarr_gives_ome_zarr_and_resumes(tmp_path, monkeypatch, small):
    monkeypatch.setattr(zarr_folders, "_SMALL_PIXELS", small)
    image = write_zarr(tmp_path / "a.ome.zarr", pictures.grey())
    assert run_folder([tmp_path], FCM, tmp_path, extras=ALL).headline == "1 segmented."
    made = ["a_labels.ome.zarr", "a_memberships.ome.zarr", "a_overlay.png"]
    assert names(tmp_path) == ["a.ome.zarr", *made]
    np.testing.assert_array_equal(zarr.open(tmp_path / made[0])["0"], pictures.discs() + 1)
    bright = pd.read_csv(tmp_path / "measurements.csv").iloc[1]
    assert (bright["unit"], bright["area"]) == ("µm", pictures.discs().sum() / 2)
    assert run_folder([tmp_path], FCM, tmp_path, extras=ALL).headline == "1 already done."
    image["0"][0] = 255 - pictures.grey()
    assert run_folder([tmp_path / "a.ome.zarr"], FCM, tmp_path).headline == "1 segmented."
    np.testing.assert_array_equal(zarr.open(tmp_path / made[0])["0"], 2 - pictures.discs())
    assert names(tmp_path) == ["a.ome.zarr", *made, "kept"]


@pytest.mark.parametrize(
    ("axes", "data"),
    [("YXS", pictures.colour()), ("ZTYX", np.broadcast_to(pictures.grey(), (5, 2, 64, 96)))],
)
def test_a_tiff_in_pieces_gives_the_same_as_in_memory(tmp_path, monkeypatch, axes, data):
    metadata = {"axes": axes, "PhysicalSizeX": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", data, tile=(32, 32), metadata=metadata)
    whole, tiled = tmp_path / "whole", tmp_path / "tiled"
    run_folder([tmp_path], FCM, whole, extras=ALL)
    monkeypatch.setattr(formats, "_LARGE_PIXELS", 1000)
    assert not run_folder([tmp_path], FCM, tiled, extras=ALL).failures
    for name in ("a_labels.tif", "a_memberships.tif"):
        with tifffile.TiffFile(tiled / name) as tiff:
            assert tiff.pages[0].is_tiled
            assert 'PhysicalSizeX="0.5"' in tiff.ome_metadata
            np.testing.assert_array_equal(tiff.asarray(), tifffile.imread(whole / name))
    pd.testing.assert_frame_equal(
        *(pd.read_csv(out / "measurements.csv") for out in (tiled, whole))
    )
    with (
        PIL.Image.open(tiled / "a_overlay.png") as one,
        PIL.Image.open(whole / "a_overlay.png") as two,
    ):
        np.testing.assert_array_equal(one, two)


def test_a_cluster_that_loses_a_worker_writes_the_same_files(tmp_path, two_workers):  # noqa: F811
    images = fill(tmp_path / "images", 60)
    run_folder([images], FCM, tmp_path / "threads")
    ended, killed = [], []

    def kill_one_midway(report, total):
        ended.append(report)
        if len(ended) == 10:
            killed.append(kill_worker(two_workers))

    with connect(two_workers.scheduler_address) as client:
        summary = run_folder(
            [images],
            FCM,
            tmp_path / "cluster",
            executor=Executor(client=client),
            on_report=kill_one_midway,
        )
        assert killed[0] not in client.nthreads()
    assert summary.failures == []
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads")


def test_the_scheduler_option_serves_files_and_zarr(tmp_path, two_workers):  # noqa: F811
    write_zarr(fill(tmp_path / "images") / "a.zarr", pictures.grey())
    zarr.create_array(tmp_path / "images/large.zarr", data=np.tile(pictures.grey(), (46, 31)))
    command = ["run", str(tmp_path / "images"), "--method=fcm", "--fit=once", "--out"]
    CliRunner().invoke(main, [*command, str(tmp_path / "threads")])
    two_workers.scheduler.transition_log.clear()
    address = ["--scheduler", two_workers.scheduler_address]
    result = CliRunner().invoke(main, [*command, str(tmp_path / "cluster"), *address])
    assert result.output.startswith("5 segmented.")
    tasks = " ".join(str(entry.key) for entry in two_workers.scheduler.transition_log)
    assert "run-" in tasks
    assert "segment-" in tasks
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads")
