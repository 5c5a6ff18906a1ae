"""Performs rehearsals in a child process, from which the kernels reach numba's cache on disk.

A thread would hold the GIL for seconds. A Run never waits for the child: it loads what is there by
then, and compiles the rest as ever. Each rehearsal leaves a mark in the cache, and is not repeated.
"""

import atexit
import hashlib
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from itertools import product
from pathlib import Path

import psutil

from napari_fuzzyseg.child_process import ChildError, ChildProcess
from napari_fuzzyseg.kernels.disk_cache import cache_folder, cache_version
from napari_fuzzyseg.widgets.warm_up.rehearsals import Rehearsal, perform
from napari_fuzzyseg.widgets.warm_up.stand_in import USUAL, StandIn

_LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)


class WarmUp:
    """A queue in which the latest request comes first. Its process lives while there is work."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Rehearsal, StandIn]] = []
        self._lock = threading.Lock()
        self._child: ChildProcess[None] | None = None
        self.busy = False

    def request(
        self, rehearsals: Sequence[Rehearsal], stand_ins: Sequence[StandIn] = USUAL
    ) -> None:
        """Have these performed in their order, but for those that have been."""
        if cache_folder() is None:
            return
        wanted = [job for job in product(rehearsals, stand_ins) if not _mark(*job).exists()]
        with self._lock:
            self._waiting = list(dict.fromkeys([*wanted, *self._waiting]))
            if wanted and not self.busy:
                self.busy = True
                threading.Thread(target=self._work, daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._waiting.clear()
            if self._child:
                self._child.close(at_once=True)

    def _work(self) -> None:
        try:
            while job := self._next():
                self._perform(*job)
        except OSError:  # it stays busy, and so does not try again
            logging.getLogger(__name__).info("Nothing is compiled ahead.", exc_info=True)
            self.stop()

    def _next(self) -> tuple[ChildProcess[None], Rehearsal, StandIn] | None:
        with self._lock:
            self._waiting = [job for job in self._waiting if not _mark(*job).exists()]
            if self._waiting and self._child is None:
                self._child = ChildProcess(perform)
                with suppress(psutil.Error):
                    psutil.Process(self._child.pid).nice(_LOWEST_PRIORITY)
            if self._waiting and self._child and not self._child.has_ended:
                return self._child, *self._waiting.pop(0)
            if self._child:
                self._child.close()
            self._child, self.busy = None, False
            return None

    def _perform(self, child: ChildProcess[None], rehearsal: Rehearsal, stand_in: StandIn) -> None:
        try:
            child.submit(rehearsal, stand_in).result()
        except ChildError as error:  # such as a method that refuses this kind of image
            logging.getLogger(__name__).info("%s on %s: %s", rehearsal, stand_in, error)
        if not child.has_ended:
            _mark(rehearsal, stand_in).touch()


def _mark(rehearsal: Rehearsal, stand_in: StandIn) -> Path:
    folder = cache_folder()
    assert folder is not None
    name = hashlib.sha256(repr((rehearsal, stand_in, _versions())).encode()).hexdigest()[:16]
    return folder / f"{name}.rehearsed"


@cache
def _versions() -> tuple[object, ...]:
    return cache_version(), version("napari-fuzzyseg"), version("napari")


warm_up = WarmUp()
atexit.register(warm_up.stop)
