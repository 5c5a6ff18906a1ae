"""Spreads the images of a run over threads or over a cluster's workers."""

import itertools
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.file_job import Job, Outcome, explain
from napari_fuzzyseg.batch.inputs import Input
from napari_fuzzyseg.kernels.threads import n_threads

Task = tuple[Input, str]
"""An image and the stem of its outputs."""
Submit = Callable[[Input, str], Future[Outcome | None]]

_MOST_THREADS = 8  # more gain little under the GIL, and each holds an image
_QUEUED_PER_THREAD = 4
_POLL_SECONDS = 0.1


class _Stopped(BaseException):
    """Unwinds a thread whose run has ended."""


def outcomes(
    job: Job, tasks: Sequence[Task], jobs: int | None, client: Any
) -> Generator[Outcome, None, None]:
    """Yield each image's outcome as it comes. Chunked images come last, one by one."""
    chunked, n_done = [], 0
    with _on_cluster(job, client) if client else _on_threads(job, jobs) as (submit, width):
        for task, outcome in _completed(submit, tasks, width * _QUEUED_PER_THREAD):
            if outcome is None:
                chunked.append(task)
            else:
                n_done += 1
                progress.report(n_done / len(tasks))
                yield outcome
    for index, task in enumerate(chunked, n_done):
        with progress.stage(index / len(tasks), (index + 1) / len(tasks)):
            outcome = job.run(*task, chunked=True)
        assert outcome is not None
        yield outcome


def _completed(
    submit: Submit, tasks: Sequence[Task], most_queued: int
) -> Iterator[tuple[Task, Outcome | None]]:
    waiting = iter(tasks)
    running: dict[Future[Outcome | None], Task] = {}
    while True:
        for task in itertools.islice(waiting, most_queued - len(running)):
            running[submit(*task)] = task
        if not running:
            return
        progress.report()
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            task = running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:  # such as a file that kills each worker that opens it
                outcome = Outcome(task[0], error=explain(error))
            yield task, outcome


@contextmanager
def _on_threads(job: Job, jobs: int | None) -> Iterator[tuple[Submit, int]]:
    width = jobs or min(n_threads, _MOST_THREADS)
    stopped = threading.Event()

    def check(_: float) -> None:
        if stopped.is_set():
            raise _Stopped

    def run(item: Input, stem: str) -> Outcome | None:
        with progress.reporting(check):
            return job.run(item, stem)

    pool = ThreadPoolExecutor(width, thread_name_prefix="fuzzyseg-file")
    try:
        yield lambda item, stem: pool.submit(run, item, stem), width
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _on_cluster(job: Job, client: Any) -> Iterator[tuple[Submit, int]]:
    executor = client.get_executor(pure=False)
    width = max(sum(client.nthreads().values()), _MOST_THREADS)  # workers may yet join
    try:
        yield lambda item, stem: executor.submit(job.run, item, stem), width
    finally:
        executor.shutdown(wait=False)
