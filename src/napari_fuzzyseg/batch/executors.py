"""Spreads the images of a run over threads, processes or a cluster's workers."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.chain_job import ChainJob
from napari_fuzzyseg.batch.file_job import FileReport, explain_failure
from napari_fuzzyseg.batch.inputs import Input
from napari_fuzzyseg.child_process import ChildProcess
from napari_fuzzyseg.engine.workers import WorkerWatch
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.kernels import threads

Task = tuple[Input, str]
"""An image and the stem of its outputs."""
Work = Callable[[Input, str], FileReport | None]
Submit = Callable[[Input, str], Future[FileReport | None]]

_MOST_THREADS = 8  # each holds an image
_MANY, _SMALL = 300, 2_000_000  # files, and bytes each
_QUEUED_PER_THREAD = 3
_POLL_SECONDS = 0.1


class _Stopped(BaseException):
    """Unwinds a thread whose run has ended."""


@dataclass(frozen=True)
class Executor:
    """Where images are worked on: `jobs` threads or processes, or else a dask.distributed client.

    Processes take a second to start, but small images spend most of their time under the GIL.
    With `processes=None`, they are used for many small files.
    """

    jobs: int | None = None
    processes: bool | None = None
    client: Any = None

    def started(
        self, job: ChainJob, tasks: Sequence[Task]
    ) -> AbstractContextManager[tuple[Submit, int]]:
        """Give the function that submits an image, and how many are worked on at once."""
        if self.client:
            return _on_cluster(job, self.client)
        width = self.jobs or min(threads.n_threads, _MOST_THREADS)
        if self.processes or (self.processes is None and width > 1 and _many_small(tasks)):
            return _on_processes(job, width, also_here=not self.processes)
        return _on_threads(job.run, width)


def _many_small(tasks: Sequence[Task]) -> bool:
    """A Zarr counts as small, because a large one is not done here but by tiles."""
    return len(tasks) >= _MANY and all(
        item.is_zarr or (path.is_file() and path.stat().st_size <= _SMALL)
        for item, _ in tasks
        for path in (item.series.parts if item.series.channels else [item.path])
    )


def reports_of(
    job: ChainJob, tasks: Sequence[Task], executor: Executor
) -> Generator[FileReport, None, None]:
    """Yield each image's report as it comes. Chunked images come last, one by one."""
    chunked, n_done = [], 0
    watch = WorkerWatch(executor.client) if executor.client else None
    with executor.started(job, tasks) as (submit, width):
        for task, report in _completed(submit, tasks, width * _QUEUED_PER_THREAD, watch):
            if report is None:
                chunked.append(task)
            else:
                n_done += 1
                progress.report(n_done / len(tasks))
                yield report
    for index, task in enumerate(chunked, n_done):
        with progress.stage(index / len(tasks), (index + 1) / len(tasks)):
            report = job.run(*task, chunked=True)
        assert report is not None
        yield report


def _completed(
    submit: Submit, tasks: Sequence[Task], most_queued: int, watch: WorkerWatch | None
) -> Iterator[tuple[Task, FileReport | None]]:
    waiting = iter(tasks)
    running: dict[Future[FileReport | None], Task] = {}
    while True:
        for task in itertools.islice(waiting, most_queued - len(running)):
            running[submit(*task)] = task
        if not running:
            return
        progress.report()
        if watch:
            watch.check()
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            task = running.pop(future)
            try:
                report = future.result()
            except Exception as error:  # such as a file that kills each worker that opens it
                report = FileReport(task[0], error=explain_failure(error))
            yield task, report


@contextmanager
def _on_threads(work: Work, width: int) -> Iterator[tuple[Submit, int]]:
    stopped = threading.Event()

    def check(_: float) -> None:
        if stopped.is_set():
            raise _Stopped

    def run(item: Input, stem: str) -> FileReport | None:
        with progress.reporting(check):
            return work(item, stem)

    pool = ThreadPoolExecutor(width, thread_name_prefix="fuzzyseg-file")
    try:
        yield lambda item, stem: pool.submit(run, item, stem), width
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def _on_processes(job: ChainJob, width: int, *, also_here: bool) -> Iterator[tuple[Submit, int]]:
    """Give each image to whoever has the fewest.

    If one of the processes is this one, the others only help, from when they have started.
    """
    run = partial(_run_on_a_share, max(1, threads.n_threads // width), job)
    with ExitStack() as leaving:
        children = [
            leaving.enter_context(closing(ChildProcess(run))) for _ in range(width - also_here)
        ]
        here = [leaving.enter_context(_on_threads(run, 1))[0]] if also_here else []
        given: dict[Submit, list[Future[FileReport | None]]] = defaultdict(list)

        def submit(item: Input, stem: str) -> Future[FileReport | None]:
            helpers = [child for child in children if child.has_started] if here else children
            if any(child.has_ended for child in helpers):
                raise InputError(
                    "A worker process died, perhaps for lack of memory. Run again with fewer jobs."
                )
            for futures in given.values():
                futures[:] = [future for future in futures if not future.done()]
            worker = min([*(child.submit for child in helpers), *here], key=lambda w: len(given[w]))
            given[worker].append(worker(item, stem))
            return given[worker][-1]

        yield submit, width


def _run_on_a_share(n_threads: int, job: ChainJob, item: Input, stem: str) -> FileReport | None:
    with threads.at_most(n_threads):
        return job.run(item, stem)


@contextmanager
def _on_cluster(job: ChainJob, client: Any) -> Iterator[tuple[Submit, int]]:
    pool = client.get_executor(pure=False)
    width = max(sum(client.nthreads().values()), _MOST_THREADS)  # workers may yet join
    try:
        yield lambda item, stem: pool.submit(job.run, item, stem), width
    finally:
        pool.shutdown(wait=False)
