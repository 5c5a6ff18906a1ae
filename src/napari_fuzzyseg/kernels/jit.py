"""How kernels are compiled.

Kernels are serial and release the GIL. `parallel=True` is never used: under numba's workqueue
layer, two such calls at once abort the process, and napari makes one whenever it draws labels.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from napari_fuzzyseg.kernels.disk_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile with strict arithmetic, so a pixel's result never depends on its position."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


class _CompileWatcher(event.Listener):
    depth = 0

    def on_start(self, _: event.Event) -> None:
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1


_watcher = _CompileWatcher()
event.register("numba:compile", _watcher)


def is_compiling() -> bool:
    """Tell whether any thread is compiling a kernel, which explains a slow first run."""
    return _watcher.depth > 0
