import threading

import dask
import dask.array as da
import pytest
import zarr
from click.testing import CliRunner
from distributed import Client, LocalCluster

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.executors import Executor
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.engine import workers
from napari_fuzzyseg.engine.tiles.scheduler import compute_each
from napari_fuzzyseg.io import zarr_folders
from tests.batch.folders import fill
from tests.pictures import grey


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(workers, "_CHECK_SECONDS", 0.05)
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    ) as cluster:
        yield cluster


@pytest.fixture
def impatient(cluster):
    with Client(cluster) as client, dask.config.set({workers._WAIT_SETTING: "300ms"}):
        yield client


@pytest.mark.usefixtures("impatient")
def test_the_command_says_that_it_waits_and_then_gives_up(cluster, tmp_path, caplog):
    command = ["run", str(fill(tmp_path / "images")), "--method=otsu", f"--out={tmp_path / 'out'}"]
    result = CliRunner().invoke(main, [*command, "--scheduler", cluster.scheduler_address])
    assert result.exit_code != 0
    assert "has no worker" in " ".join(result.output.split())
    assert caplog.text.count("Waiting up to 0.3 s") == 1


@pytest.mark.usefixtures("impatient")
def test_tiles_in_python_wait_once_for_all_images(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(zarr_folders, "_SMALL_PIXELS", 0)
    for name in "ab":
        zarr.create_array(tmp_path / f"{name}.zarr", data=grey())
    with pytest.raises(fs.InputError, match="has no worker"):
        fs.run(tmp_path, fs.Otsu(), tmp_path / "out")
    assert caplog.text.count("Waiting") == 1
    with pytest.raises(fs.InputError, match="has no worker"):
        fs.segment(da.from_array(grey(), 32), fs.Otsu())


def test_the_last_worker_leaves_midway(cluster, impatient, tmp_path):
    cluster.scale(1)
    impatient.wait_for_workers(1)
    [worker] = cluster.workers.values()
    with pytest.raises(fs.InputError, match="has no worker"):
        run_folder(
            [fill(tmp_path / "images", 60)],
            fs.Otsu(),
            tmp_path / "out",
            executor=Executor(client=impatient),
            on_report=lambda report, total: cluster.sync(worker.close),
        )


def test_workers_that_come_later_do_the_work(cluster, caplog):
    with Client(cluster):
        threading.Timer(1, cluster.adapt, kwargs={"maximum": 1, "interval": "100ms"}).start()
        assert compute_each([(abs, -3)]) == [3]
    assert "has no worker" in caplog.text
