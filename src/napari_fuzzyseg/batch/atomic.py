"""Writing so that a file under its final name is always whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL = ".fuzzyseg-partial-"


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
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        remove(partial)
        raise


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


def remove_partials(folder: Path) -> None:
    """Remove what a killed process was writing in this folder."""
    for path in folder.glob(f"{_PARTIAL}*"):
        remove(path)


def _partial_beside(path: Path) -> Path:
    return path.with_name(f"{_PARTIAL}{secrets.token_hex(6)}{''.join(path.suffixes[-2:])}")


def _swap_folder(new: Path, path: Path) -> None:
    """No system renames one folder over another, so the old one steps aside first."""
    old = path.rename(_partial_beside(path))
    new.rename(path)
    remove(old)
