"""Real clusters on loopback. Import the fixture where it is used."""

import psutil
import pytest
from distributed import Client, LocalCluster

ANY_PORT = "127.0.0.1:0"  # None would leave the dashboard's plain HTTP routes on a fixed port


@pytest.fixture(scope="module")
def two_workers():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=ANY_PORT,
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    ) as cluster:
        yield cluster


def one_worker():
    """Return the client of a cluster within this process."""
    return Client(
        processes=False,
        n_workers=1,
        dashboard_address=ANY_PORT,
        scheduler_kwargs={"dashboard": False},
    )


def kill_worker(cluster):
    """Kill one of the cluster's own worker processes outright. Its nanny starts another."""
    cluster.scale(2)  # an earlier victim that was slow to restart has been given up
    cluster.wait_for_workers(2, timeout=120)
    nanny = next(iter(cluster.workers.values()))
    address = nanny.worker_address
    psutil.Process(nanny.pid).kill()
    return address
