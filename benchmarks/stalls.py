"""How long the GUI thread is kept from its events, and how much of that is not napari's."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Self

_SAMPLE_SECONDS = 0.002


class StallWatch:
    """Times turns of the event loop by the thread's CPU clock, and samples its stack meanwhile.

    Time is napari's if the innermost frame of either project is in napari or vispy, even where
    the plugin asked for that work. All the rest counts as our own, Qt's painting included.
    """

    def __init__(self) -> None:
        self.longest = self.longest_own = self._in_napari = 0.0
        self._thread = threading.get_ident()
        self._stopped = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._sampler.join()

    def turn(self, work: Callable[[], object]) -> None:
        start, in_napari = time.thread_time(), self._in_napari
        work()
        spent = time.thread_time() - start
        self.longest = max(self.longest, spent)
        self.longest_own = max(self.longest_own, spent - (self._in_napari - in_napari))

    def _sample(self) -> None:
        clock = time.pthread_getcpuclockid(self._thread)
        last = time.clock_gettime(clock)
        while not self._stopped.wait(_SAMPLE_SECONDS):
            before, last = last, time.clock_gettime(clock)
            if _is_in_napari(sys._current_frames()[self._thread]):
                self._in_napari += last - before


def _is_in_napari(frame: Any) -> bool:
    while frame is not None:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("napari", "vispy", "napari_fuzzyseg"):
            return package != "napari_fuzzyseg"
        frame = frame.f_back
    return False
