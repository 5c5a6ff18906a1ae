"""Where dask graphs run: on local threads, or on a dask.distributed cluster."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.threaded
from dask.base import get_scheduler
from dask.highlevelgraph import HighLevelGraph

from napari_fuzzyseg import progress
from napari_fuzzyseg.engine.workers import WorkerWatch
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.kernels.threads import n_threads

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 60
_SETTLED = ("memory", "released", "error")
_POLL_SECONDS = 0.2


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`, on which dask work runs meanwhile.

    Without an address, yield None and leave the work on local threads.
    """
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs: pip install "napari-fuzzyseg[large]"') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, or leave it out to work on this machine."
        ) from error
    with client:
        yield client


def unique_name(prefix: str) -> str:
    """Return a name for a layer of tasks. Hashing the inputs would mean reading them."""
    return f"{prefix}-{uuid4().hex}"


def with_layer(graph: HighLevelGraph, name: str, tasks: Mapping[Any, Any]) -> HighLevelGraph:
    """Return a graph with further tasks, which may use any that it has."""
    return HighLevelGraph(
        {**graph.layers, name: tasks}, {**graph.dependencies, name: set(graph.layers)}
    )


def compute(graph: HighLevelGraph, keys: Sequence[Any]) -> list[Any]:
    """Compute keys on dask's current scheduler, with progress and cancellation."""
    graph = graph.cull(set(keys))
    get = get_scheduler() or dask.threaded.get
    if client := getattr(get, "__self__", None):
        return _compute_remotely(client, graph, list(keys))
    n_tasks = len(graph)

    def after_task(key: Any, result: Any, tasks: Any, state: Any, worker: Any) -> None:
        progress.report(len(state["finished"]) / n_tasks)

    # A pool of our own is drained on leaving, so that no task still writes after an error.
    with ThreadPoolExecutor(n_threads) as pool:
        options = {"pool": pool} if get is dask.threaded.get else {}
        callbacks = [(None, None, None, after_task, None)]
        return list(get(graph, list(keys), callbacks=callbacks, **options))


def compute_each(tasks: Sequence[Any], graph: HighLevelGraph | None = None) -> list[Any]:
    """Compute tasks that need no keys of their own. They may use those of `graph`."""
    name = unique_name("task")
    layer = {(name, n): task for n, task in enumerate(tasks)}
    return compute(with_layer(graph or HighLevelGraph({}, {}), name, layer), list(layer))


def check_reachable(folder: Path) -> None:
    """Refuse to go on in a worker that cannot see a folder of the client's."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} cannot be found. On a cluster, every worker needs it at that path."
        )


def _compute_remotely(client: Any, graph: HighLevelGraph, keys: list[Any]) -> list[Any]:
    from distributed import wait

    futures, watch = client.get(graph, keys, sync=False), WorkerWatch(client)
    try:
        # A finished task is pending again if its worker dies, so all are looked at each time.
        while waiting := [future for future in futures if not future.done()]:
            client.gather([future for future in futures if future.status == "error"])
            progress.report(1 - len(waiting) / len(futures))
            watch.check()
            with suppress(TimeoutError):
                wait(waiting[:1000], timeout=_POLL_SECONDS)
        return client.gather(futures)
    except BaseException:
        client.cancel(futures)
        _drain(client, set(graph.layers))
        raise


def _drain(client: Any, names: set[str]) -> None:
    """Wait for cancelled tasks that had begun, so that none writes after the clean-up."""
    deadline = time.monotonic() + _DRAIN_SECONDS
    while time.monotonic() < deadline:
        if not any(client.run(_is_busy_with, names, on_error="ignore").values()):
            return
        time.sleep(_POLL_SECONDS)


def _is_busy_with(names: set[str], dask_worker: Any) -> bool:
    return any(
        isinstance(key, tuple) and key[0] in names and task.state not in _SETTLED
        for key, task in dask_worker.state.tasks.items()
    )
