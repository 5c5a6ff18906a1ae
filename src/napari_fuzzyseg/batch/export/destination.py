"""An export's folder. It replaces what the same export wrote before, and nothing else."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.export.formats import ExportFormat, Files
from napari_fuzzyseg.batch.listing import folded
from napari_fuzzyseg.batch.manifest import RECORDS, Manifest, checksum, key_of
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import scratch_folder, write_text


class Destination:
    """Gathers files out of sight, so that a failure or a Cancel leaves the folder as it was.

    A ledger for each source and format holds the checksums of the files that are its own.
    """

    def __init__(self, out: Path, scratch: Path, export_format: ExportFormat, source: str) -> None:
        self._manifest, self._scratch, self._format = Manifest(out), scratch, export_format
        self._ledger = out / RECORDS / f"{key_of(export_format.title, source)[:16]}.export"
        self._sums: dict[str, str] = {}
        self._taken: set[str] = set()

    def add(self, files: Files) -> None:
        for file, write in files:
            progress.report()
            if folded(file) in self._taken:
                raise InputError(f"Two images would be exported as {file}. Rename one of them.")
            self._taken.add(folded(file))
            (path := self._scratch / file).parent.mkdir(exist_ok=True)
            write(path)
            self._sums[file] = checksum(path)

    def publish(self) -> list[str]:
        """Put the files in place of the earlier export's. Return notes."""
        out, own = self._manifest.folder, self._read_ledger()
        found = {file: self._manifest.checksum(file) for file in {**own, **self._sums}}
        present = {file: known for file, known in found.items() if known}
        if foreign := [file for file, known in present.items() if known not in own.get(file, ())]:
            raise InputError(
                f"{out} holds {len(foreign):,} file(s) such as {foreign[0]} that were edited or "
                "made otherwise, and would be replaced. Move them, or choose another folder."
            )
        coming = {file: new for file, new in self._sums.items() if new != present.get(file)}
        stale = [file for file in present if file not in self._sums]
        notes = self._set_caches_aside(list(coming))
        # Wherever it is killed from here on, both versions of a file count as its own, and no
        # new image lies beside an old mask.
        self._write_ledger({file: [*own.get(file, ()), self._sums.get(file, "")] for file in found})
        for file in [*stale, *coming]:
            (out / file).unlink(missing_ok=True)
        for file in coming:
            (out / file).parent.mkdir(exist_ok=True)
            (self._scratch / file).rename(out / file)
        self._write_ledger({file: [new] for file, new in self._sums.items()})
        if stale:
            notes.append(f"{len(stale):,} file(s) of the earlier export were removed.")
        return notes

    def _set_caches_aside(self, files: Sequence[str]) -> list[str]:
        caches = filter(None, map(self._format.cache_of, files))
        manifest = self._manifest
        kept = [manifest.keep(cache) for cache in caches if (manifest.folder / cache).exists()]
        return [f"{len(kept):,} outdated cache(s) were moved, such as {kept[0]}."] if kept else []

    def _read_ledger(self) -> dict[str, list[str]]:
        """A damaged one claims no file."""
        try:
            ledger = dict(json.loads(self._ledger.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}
        # Its names are ones that may be deleted, so they must not lead out of the folder.
        paths = {file: PurePath(file) for file in ledger}
        return {f: ledger[f] for f, p in paths.items() if not p.anchor and ".." not in p.parts}

    def _write_ledger(self, ledger: Mapping[str, Sequence[str]]) -> None:
        write_text(self._ledger, json.dumps(ledger))


@contextmanager
def destination(out: Path, export_format: ExportFormat, source: str) -> Iterator[Destination]:
    """Lock a folder for the export of `source`, which is any text that tells it from others."""
    with Manifest(out).locked(), scratch_folder(out) as scratch:
        yield Destination(out, scratch, export_format, source)
