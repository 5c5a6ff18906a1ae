"""One thread pool for all kernels. `NUMBA_NUM_THREADS` sets its size."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba

from napari_fuzzyseg import progress

T = TypeVar("T")
R = TypeVar("R")

CHUNK = 1 << 15  # pixels: a few float32 planes of this length stay in a core's cache
n_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_most: ContextVar[int] = ContextVar("most_threads")


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Return this process's pool: a forked child inherits the parent's, without its threads."""
    return ThreadPoolExecutor(thread_name_prefix="fuzzyseg")


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Let this thread's work use so many threads, as when others keep the other cores busy."""
    token = _most.set(count)
    try:
        yield
    finally:
        _most.reset(token)


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `function` of each item, in order.

    The calling thread works too, so calls may nest, and it checks for cancellation between items.
    """
    width = min(_most.get(n_threads), len(items))
    if width <= 1:
        return [_after_check(function, item) for item in items]
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}

    def work() -> None:
        try:
            while job := _take(waiting):
                results[job[0]] = _after_check(function, job[1])
        finally:
            waiting.clear()

    helpers = [_pool(os.getpid()).submit(work) for _ in range(width - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(items))]


def _after_check(function: Callable[[T], R], item: T) -> R:
    progress.report()
    return function(item)


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """Return the results of two calls, made side by side. Only the first can be cancelled."""
    if _most.get(n_threads) <= 1:
        return first(), second()
    helper = _pool(os.getpid()).submit(second)
    try:
        result = first()
    finally:
        if not helper.cancel():
            wait([helper])
    return result, second() if helper.cancelled() else helper.result()


def _take(waiting: deque[T]) -> T | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def map_chunks(function: Callable[[int, int], R], length: int, chunk: int = CHUNK) -> list[R]:
    """Return `function(start, stop)` over `range(length)`, chunk by chunk.

    The chunks do not depend on the number of threads, so neither do sums over them.
    """
    if 0 < length <= chunk:  # a fit makes hundreds of such calls
        progress.report()
        return [function(0, length)]
    starts = range(0, length, chunk)
    return parallel_map(lambda start: function(start, min(start + chunk, length)), starts)
