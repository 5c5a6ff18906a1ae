"""The manifest of a results folder: records of what each output was made from.

An output counts as done only if its record has the present key and the file has the checksum
in the record. The record is written before the outputs get their names, so whatever moment a
run is killed at, no output is without one. Records hold no time, so reruns write the same bytes.
"""

import hashlib
import itertools
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import locket

from napari_fuzzyseg import progress
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import discard, is_partial, remove_partials, replacing, write_text

RECORDS = ".fuzzyseg"
KEPT = "kept"
_SUFFIX = ".receipt"
_BLOCK = 1 << 20
_LOCK_SECONDS = 3  # long enough for a cancelled run to unwind

Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Record:
    """`key` sums up the input and the settings; `outputs` holds checksums by file name."""

    key: str
    outputs: Mapping[str, str]
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Manifest:
    """The records of one output folder, by name. Each may carry text, such as table rows."""

    folder: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the folder, and clear what killed ones left half-written."""
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. Choose a folder for the results.")
        (self.folder / RECORDS).mkdir(parents=True, exist_ok=True)
        lock = locket.lock_file(self.folder / RECORDS / "lock", timeout=_LOCK_SECONDS)
        try:
            lock.acquire()
        except locket.LockError:
            raise InputError(
                f"Another run is writing to {self.folder}. Wait for it, or choose another folder."
            ) from None
        with ExitStack() as leaving:
            leaving.callback(lock.release)
            for folder in (self.folder, self.folder / RECORDS):
                remove_partials(folder)
                leaving.callback(remove_partials, folder)  # of a cluster's lost workers
            yield

    def names(self) -> list[str]:
        paths = (self.folder / RECORDS).glob(f"*{_SUFFIX}")
        return sorted(path.stem for path in paths if not is_partial(path))

    def records(self) -> Iterator[tuple[str, Record]]:
        return ((name, record) for name in self.names() if (record := self.record(name)))

    def record(self, name: str) -> Record | None:
        """Return a record, unless it is missing or damaged."""
        try:
            with self.path_of(name).open("rb") as file:
                record = Record(**json.loads(file.readline()))
        except (OSError, ValueError, TypeError):
            return None
        # Its names are ones that may be deleted, so they must not lead out of the folder.
        is_plain = all(name == Path(name).name and name.strip(".") for name in record.outputs)
        return record if is_plain else None

    def outputs(self, name: str) -> Mapping[str, str]:
        record = self.record(name)
        return record.outputs if record else {}

    def text(self, name: str) -> str:
        return self.path_of(name).read_bytes().partition(b"\n")[2].decode(errors="replace")

    def has_key(self, name: str, key: str) -> bool:
        """Tell whether a record was published with this key, and its text is whole."""
        record = self.record(name)
        return record is not None and record.key == key_of(key, self.text(name))

    def publish(
        self,
        name: str,
        key: str,
        writers: Mapping[str, Writer],
        facts: Mapping[str, Any] | None = None,
        text: str = "",
        *,
        staying: Mapping[str, str] | None = None,
    ) -> list[str]:
        """Replace a record's outputs. Return notes on the files that were in the way.

        `staying` holds the checksums of outputs that remain as they are. The first writer's file
        gets its name last.
        """
        with ExitStack() as renames:
            outputs = {}
            for file, write in writers.items():
                # Checksums expose what a power cut damages, so nothing waits for the disk.
                write(partial := renames.enter_context(replacing(self.folder / file, flush=False)))
                outputs[file] = checksum(partial)
            notes = self.withdraw(name, outputs, staying or ())
            record = Record(key_of(key, text), {**(staying or {}), **outputs}, facts or {})
            with replacing(self.path_of(name), flush=False) as partial:
                partial.write_bytes(f"{json.dumps(vars(record))}\n{text}".encode())
        return notes

    def withdraw(
        self, name: str, coming: Mapping[str, str] | None = None, staying: Collection[str] = ()
    ) -> list[str]:
        """Remove a record's outputs and make room for the coming ones. Edited files are kept."""
        old, new = self.outputs(name), coming or {}
        notes = []
        for file in {**old, **new}:
            if file in staying or (found := self.checksum(file)) is None:
                continue
            if found in (old.get(file), new.get(file)):
                discard(self.folder / file)
            else:
                notes.append(
                    f"{file} was edited or made elsewhere, so it was moved to {self.keep(file)}."
                )
        return notes

    def remove(self, name: str) -> list[str]:
        """Withdraw a record's outputs, and then the record."""
        notes = self.withdraw(name)
        self.path_of(name).unlink(missing_ok=True)
        return notes

    def set_aside(self, name: str) -> list[str]:
        """Move a record's outputs among the kept files, with its rows. Return their new names."""
        outputs = self.outputs(name)
        present = [file for file in outputs if (self.folder / file).exists()]
        if present:
            write_text(self._free_kept_path(f"{name}_measurements.csv"), self.text(name))
        return [self.keep(file) for file in present]

    def keep(self, file: str) -> str:
        """Move a file into the folder of kept ones, and return its new name."""
        return f"{KEPT}/{(self.folder / file).rename(self._free_kept_path(file)).name}"

    def _free_kept_path(self, file: str) -> Path:
        (kept := self.folder / KEPT).mkdir(exist_ok=True)
        names = (f"{number}_{file}" if number > 1 else file for number in itertools.count(1))
        return next(kept / name for name in names if not (kept / name).exists())

    def checksum(self, file: str) -> str | None:
        return checksum(path) if (path := self.folder / file).exists() else None

    def path_of(self, name: str) -> Path:
        return self.folder / RECORDS / f"{name}{_SUFFIX}"


def key_of(*parts: Any) -> str:
    """Return a checksum of plain data."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def checksum(path: Path) -> str:
    """Return a checksum of a file, or of all that a folder holds. Dates do not count."""
    digest = hashlib.sha256()
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".DS_Store", "._")):
                digest.update(key_of(child.name, checksum(child)).encode())
        return digest.hexdigest()
    with path.open("rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            progress.report()
            digest.update(block)
    return digest.hexdigest()


def text_writer(text: str) -> Writer:
    return lambda path: path.write_bytes(text.encode())
