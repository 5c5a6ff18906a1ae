"""Locks by which runs and Annotate windows share a results folder. Each ends with its process."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import locket

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.manifest import RECORDS

_POLL_SECONDS = 0.2  # far longer than `is_claimed` holds a lock


def writing_image(out: Path, stem: str) -> AbstractContextManager[None]:
    """Wait until nobody else makes or measures this image's outputs, and keep them waiting."""
    return _held(_path(out, f"{stem}.writing"))


def writing_tables(out: Path) -> AbstractContextManager[None]:
    """Likewise for the tables, and the recipes that they name."""
    return _held(_path(out, "tables"))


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
    lock = _lock(path, _POLL_SECONDS)
    while not _acquire(lock):
        progress.report()
    try:
        yield
    finally:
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
