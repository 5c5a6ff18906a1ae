"""Mends what would make a run pass over a person's work: a broken-off save, or a lost receipt."""

from contextlib import suppress
from pathlib import Path

from napari_fuzzyseg.batch.manifest import RECORDS, Manifest, Record
from napari_fuzzyseg.batch.review_record import SUFFIX, VERSION, read_versioned, record_path
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import discard


def workplace(out: Path) -> Path:
    """Return where windows write unfinished files, which a run would clear from the folder."""
    return out / RECORDS / "annotate"


def swap_store(new: Path, labels: Path) -> None:
    """Replace labels that are a folder. Between the two renames, the old ones can be restored."""
    if labels.exists():
        labels.rename(_earlier(labels))
    try:
        new.rename(labels)
    finally:
        _settle(labels)


def restore_stores(manifest: Manifest, stem: str) -> None:
    """Finish or undo an image's `swap_store` that was killed. Hold the lock on writing it."""
    if workplace(manifest.folder).exists():
        for file in manifest.outputs(stem):
            _settle(manifest.folder / file)


def restore_receipts(manifest: Manifest) -> None:
    """Give annotated images their receipts back, as after a copy without the hidden folder."""
    if not (paths := set(manifest.folder.glob(f"*{SUFFIX}"))):
        return
    outputs = (file for _, record in manifest.records() for file in record.outputs)
    for path in paths - {record_path(manifest.folder / file) for file in outputs}:
        with suppress(InputError, KeyError, TypeError):
            data = read_versioned(path, VERSION)
            stem, lost = data["stem"], Record(**data["receipt"])
            if path.name.startswith(f"{stem}_") and manifest.record(stem) is None:
                manifest.publish(stem, "", {}, lost.facts, staying=lost.outputs)


def _earlier(labels: Path) -> Path:
    return workplace(labels.parent) / labels.name


def _settle(labels: Path) -> None:
    if not (earlier := _earlier(labels)).exists():
        return
    if labels.exists():
        discard(earlier)
    else:
        earlier.rename(labels)
