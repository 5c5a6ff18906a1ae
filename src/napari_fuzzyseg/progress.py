"""Progress and cancellation, without passing a callback through every function.

The callback receives the fraction done, and cancels the work by raising.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[float], object]


@dataclass
class _Tracker:
    callback: Progress
    start: float = 0.0
    span: float = 1.0
    done: float = 0.0


_tracker: ContextVar[_Tracker | None] = ContextVar("tracker", default=None)


@contextmanager
def reporting(callback: Progress | None) -> Iterator[None]:
    """Send this thread's progress to `callback`. With None, any outer callback stays in force."""
    token = _tracker.set(_Tracker(callback) if callback else _tracker.get())
    try:
        yield
    finally:
        _tracker.reset(token)


def report(fraction: float = 0.0) -> None:
    """Say how much of the current stage is done. With no argument, only allow cancelling."""
    if tracker := _tracker.get():
        tracker.done = min(1.0, max(tracker.done, tracker.start + fraction * tracker.span))
        tracker.callback(tracker.done)


@contextmanager
def stage(start: float, stop: float) -> Iterator[None]:
    """Let the enclosed work count as the part from `start` to `stop` of the current stage."""
    tracker = _tracker.get()
    if tracker is None:
        yield
        return
    outer_start, outer_span = tracker.start, tracker.span
    tracker.start, tracker.span = outer_start + start * outer_span, (stop - start) * outer_span
    try:
        yield
    finally:
        tracker.start, tracker.span = outer_start, outer_span
    report(stop)


def staged_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `function` of each item, giving each an equal part of the current stage."""
    results = []
    for index, item in enumerate(items):
        with stage(index / len(items), (index + 1) / len(items)):
            results.append(function(item))
    return results
