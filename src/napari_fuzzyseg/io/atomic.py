"""Writing so that a file under its final name is always whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PARTIAL = ".fuzzyseg-partial-"
_LONGEST_SUFFIXES = 16  # a name with a dot in it must not grow past the system's limit
_staging: ContextVar[Path | None] = ContextVar("staging", default=None)


@contextmanager
def replacing(path: Path, *, flush: bool = True) -> Iterator[Path]:
    """Yield a hidden path at which to write a file or a folder, and then rename it to `path`.

    It has the same suffixes, from which libraries take the format. After an error, `path` is as
    it was. `flush` waits for a file to reach the disk, so that it survives a power cut too.
    """
    partial = _partial_beside(path)
    try:
        yield partial
        if partial.is_dir() and path.is_dir():
            _swap_folder(partial, path)
            return
        if flush and partial.is_file():
            flush_to_disk(partial)
        partial.replace(path)
    except BaseException:
        remove(partial)
        raise


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that is removed afterwards, or by `remove_partials` after a kill."""
    folder = _partial_beside(parent / "scratch")
    folder.mkdir()
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def staged_in(folder: Path) -> Iterator[None]:
    """Keep this thread's unfinished files in a folder of the same disk, not beside their places."""
    folder.mkdir(parents=True, exist_ok=True)
    token = _staging.set(folder)
    try:
        yield
    finally:
        _staging.reset(token)


def flush_to_disk(path: Path) -> None:
    """Wait until a file, or each file in a folder, would survive a power cut."""
    for each in filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]):
        with each.open("r+b") as file:
            os.fsync(file.fileno())


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """Write text atomically, with its line endings as they are."""
    with replacing(path) as partial:
        partial.write_text(text, encoding=encoding, newline="")


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Remove a file or a folder so that no part of it ever stays under its name."""
    remove(path.rename(_partial_beside(path)))


def remove_partials(folder: Path) -> None:
    """Remove what a killed process was writing in this folder."""
    for path in partials_in(folder):
        remove(path)


def partials_in(folder: Path) -> list[Path]:
    return list(folder.glob(f"{_PARTIAL}*"))


def is_partial(path: Path) -> bool:
    return path.name.startswith(_PARTIAL)


def _partial_beside(path: Path) -> Path:
    suffixes = "".join(path.suffixes[-2:])[-_LONGEST_SUFFIXES:]
    return (_staging.get() or path.parent) / f"{_PARTIAL}{secrets.token_hex(6)}{suffixes}"


def _swap_folder(new: Path, path: Path) -> None:
    """No system renames one folder over another, so the old one steps aside first."""
    old = path.rename(_partial_beside(path))
    new.rename(path)
    remove(old)
