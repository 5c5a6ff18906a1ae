"""Locks by which runs and Annotate windows share a results folder. Each ends with its process.

A run removes a file before its successor gets the name, so readers need the lock too. Take them in
this order: an image, the same image in earlier steps, the tables, the recipes.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import locket

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.manifest import RECORDS

_POLL_SECONDS = 0.2  # far longer than `is_claimed` holds a lock
_holders: dict[Path, int] = {}  # so that a thread may take a lock that it has already


def writing_image(out: Path, stem: str) -> AbstractContextManager[None]:
    """Wait until nobody else makes or measures this image's outputs, and keep them waiting."""
    return _held(_path(out, f"{stem}.writing"))


def writing_tables(out: Path) -> AbstractContextManager[None]:
    """Likewise for the tables, and the recipes that they name."""
    return _held(_path(out, "tables"))


def using_recipes(out: Path) -> AbstractContextManager[None]:
    """Likewise for reading or writing recipes. A folder that no run has begun is left as it is."""
    return _held(_path(out, "recipes")) if (out / RECORDS).exists() else nullcontext()


def writing_plan(out: Path) -> AbstractContextManager[None]:
    """Likewise for what the folder's windows share."""
    return _held(_path(out, "plan"))


def claim(out: Path, stem: str) -> Callable[[], None] | None:
    """Take an image for one window. Return what gives it back, or None if another has it."""
    lock = _lock(_path(out, f"{stem}.open"), _POLL_SECONDS)
    return lock.release if _acquire(lock) else None


def is_claimed(out: Path, stem: str) -> bool:
    """Tell whether a window has an image open."""
    if not (path := _path(out, f"{stem}.open")).exists():
        return False
    if is_free := _acquire(lock := _lock(path, 0)):
        lock.release()
    return not is_free


@contextmanager
def _held(path: Path) -> Iterator[None]:
    if _holders.get(path) == threading.get_ident():
        yield
        return
    lock = _lock(path, _POLL_SECONDS)
    while not _acquire(lock):
        progress.report()
    _holders[path] = threading.get_ident()
    try:
        yield
    finally:
        del _holders[path]
        lock.release()


def _path(out: Path, name: str) -> Path:
    return out / RECORDS / "locks" / name


def _lock(path: Path, seconds: float) -> Any:
    path.parent.mkdir(parents=True, exist_ok=True)
    return locket.lock_file(path, timeout=seconds, retry_period=0.01)


def _acquire(lock: Any) -> bool:
    with suppress(locket.LockError):
        lock.acquire()
        return True
    return False
