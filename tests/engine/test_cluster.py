import socket

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles import fitting
from napari_fuzzyseg.engine.tiles import scheduler as cluster
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.ome_zarr.reading import read_zarr
from napari_fuzzyseg.progress import reporting
from tests.engine.clusters import kill_worker, two_workers  # noqa: F401
from tests.engine.test_lazy import assert_same
from tests.io.zarrs import stream_labels
from tests.pictures import discs, noisy

IMAGE = noisy(np.tile(discs(radius=12), (20, 14)))
TWO = fs.FCM(n_classes=2)


@pytest.fixture
def client(two_workers):  # noqa: F811
    with cluster.connect(two_workers.scheduler_address) as client:
        yield client


@pytest.fixture
def stored(tmp_path):
    zarr.create_array(tmp_path / "image.zarr", data=IMAGE, chunks=(200, 200))
    return read_zarr(tmp_path / "image.zarr").data


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_workers_fit_and_segment_as_threads_do(two_workers, stored, monkeypatch):  # noqa: F811
    monkeypatch.setattr(fitting, "_READ_WHOLE", 0)
    mask = da.from_array(IMAGE > 42, 500)
    local = fs.fit(stored, TWO, mask=mask)
    with cluster.connect(two_workers.scheduler_address) as client:
        result = fs.segment(stored, TWO, mask=mask)
        assert result.model == local
        assert_same(result, fs.segment(IMAGE, local, mask=IMAGE > 42))
        assert min(tasks_done(client).values()) > 0


@pytest.mark.parametrize("name", ["FCM", "WatershedFCM"])
def test_a_worker_is_killed_mid_run(name, two_workers, client, stored, tmp_path):  # noqa: F811
    model = fs.fit(IMAGE, getattr(fs, name)())
    expected = stream_labels(Image.of(IMAGE), model, tmp_path / "unbroken.zarr")
    killed = []

    def kill_once(fraction):
        if not killed and 0 < fraction < 0.9:
            killed.append(kill_worker(two_workers))

    with reporting(kill_once):
        table = stream_labels(Image.of(stored), model, tmp_path / "labels.zarr")
    assert killed[0] not in client.nthreads()
    assert_array_equal(read_zarr(tmp_path / "labels.zarr").data, fs.segment(IMAGE, model).labels)
    pd.testing.assert_frame_equal(table, expected, atol=1e-4)


@pytest.mark.usefixtures("client")
def test_a_workers_error_arrives_as_itself_and_leaves_no_output(stored, tmp_path):
    (tmp_path / "image.zarr/c/3/3").write_bytes(b"cut short")
    with pytest.raises(fs.InputError, match="cannot be read"):
        stream_labels(Image.of(stored), fs.fit(IMAGE, TWO), tmp_path / "labels.zarr")
    assert not (tmp_path / "labels.zarr").exists()


def test_an_address_where_nothing_answers(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(fs.InputError, match="No dask scheduler"), cluster.connect(address):
            pass


def test_no_address_means_local_threads():
    with cluster.connect(None) as client:
        assert client is None
