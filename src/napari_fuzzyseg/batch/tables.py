"""A results folder's tables: each image's rows wait in its record, and are joined at the end."""

import csv
import io
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.listing import shortest_names
from napari_fuzzyseg.batch.manifest import Manifest, Writer, text_writer
from napari_fuzzyseg.batch.provenance import Provenance, labels_file, provenances
from napari_fuzzyseg.batch.recipe_files import prune_recipes
from napari_fuzzyseg.batch.review_record import REVIEW, State, recorded_state
from napari_fuzzyseg.batch.step_folders import step_folders, top_folder
from napari_fuzzyseg.batch.step_tables import (
    counts_of,
    outdated_notes,
    rows_with_children,
    summary_of_steps,
)
from napari_fuzzyseg.edit.review import Status
from napari_fuzzyseg.io.csv_text import to_csv
from napari_fuzzyseg.measurement.channel_columns import named_alike
from napari_fuzzyseg.measurement.table import CLASS_NAME

TABLE = "measurements.csv"
SUMMARY = "summary.csv"
_SIZES = ("area", "volume", "volume_ml")


def as_rows(table: pd.DataFrame) -> str:
    """Return measurements as CSV. `to_csv` would add a quarter to a small image's time."""
    if CLASS_NAME in table or REVIEW in table:
        return to_csv(table)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table.columns)
    writer.writerows(map(_as_cell, row) for row in table.to_numpy(object).tolist())
    return text.getvalue()


def _as_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return value


def publish_tables(manifest: Manifest) -> list[str]:
    """Write the tables from the records of all the folder's images. Return notes.

    Those of several steps depend on each other, so for any one's folder all are written.
    """
    top = top_folder(manifest.folder)
    with locks.writing_tables(top):
        folders = step_folders(top)
        return _publish_steps(top, folders) if folders else _publish_tables(manifest)[1]


def _publish_steps(top: Path, folders: Mapping[str, Path]) -> list[str]:
    published = {name: _publish_tables(Manifest(folder)) for name, folder in folders.items()}
    notes = [f"{name}: {note}" for name, (_, own) in published.items() for note in own]
    prune_recipes(Manifest(top), ())  # each step keeps those of its own results
    if summaries := {name: own for name, (own, _) in published.items() if not own.empty}:
        writer = text_writer(to_csv(summary_of_steps(summaries)))
        notes += Manifest(top).publish(f".{SUMMARY}", "", {SUMMARY: writer})
    return notes


def _publish_tables(manifest: Manifest) -> tuple[pd.DataFrame, list[str]]:
    """Write one step's two tables. Return its summary by record name, and notes."""
    recorded = dict(provenances(manifest))
    if not recorded:
        return pd.DataFrame(), []
    names = _file_names(recorded, manifest.folder)
    recipes = prune_recipes(manifest, {each.recipe for each in recorded.values()})
    images = pd.DataFrame.from_dict(
        {
            stem: {
                "file": names[stem],
                "labels_file": labels_file(manifest, stem),
                "count": each.count,
                "counted": {True: "objects", False: "classes", None: ""}[each.objects],
                "unit": each.unit,
                **_totals(manifest.text(stem)),
                **counts_of(each, manifest, stem),
                "corrected": bool(each.corrected),
                "recipe": recipes.get(each.recipe, ""),
                "version": each.version,
                "notes": " ".join([*each.notes, *outdated_notes(each, manifest, stem)]),
            }
            for stem, each in sorted(recorded.items(), key=lambda item: names[item[0]])
        },
        "index",
    )
    last = ["corrected", "recipe", "version", "notes"]
    states = [recorded_state(manifest.folder / file).value for file in images["labels_file"]]
    if set(states) != {State.NEW}:
        images["annotation"] = states
    writers: dict[str, Writer] = {
        TABLE: partial(_join_rows, manifest, images),
        SUMMARY: text_writer(to_csv(images[[*images.columns.drop(last), *last]])),
    }
    return images, [
        note for file in writers for note in manifest.publish(f".{file}", "", {file: writers[file]})
    ]


def withdraw_tables(manifest: Manifest) -> list[str]:
    with locks.writing_tables(top_folder(manifest.folder)):
        return [note for file in (TABLE, SUMMARY) for note in manifest.withdraw(f".{file}")]


def _file_names(recorded: dict[str, Provenance], out: Path) -> dict[str, str]:
    """Name each image as its run did, and by more of its path where that is another's name too."""
    paths = {stem: out / each.source for stem, each in recorded.items()}
    unnamed = shortest_names([paths[stem] for stem, each in recorded.items() if not each.name])
    namesakes = defaultdict(list)
    for stem, each in recorded.items():
        namesakes[each.name or unnamed[paths[stem]]].append(stem)
    names = {}
    for name, stems in namesakes.items():
        longer = shortest_names([paths[stem] for stem in stems]) if len(stems) > 1 else {}
        for stem in stems:
            folders = longer.get(paths[stem], "").rpartition("/")[0]
            names[stem] = f"{folders}/{name}" if folders and "/" not in name else name
    return names


def _totals(text: str) -> dict[str, float]:
    """Add up the sizes in an image's rows."""
    reader = csv.DictReader(io.StringIO(text))
    sizes = [name for name in reader.fieldnames or () if name in _SIZES]
    rows = list(reader)
    return {f"total_{name}": sum(float(row[name] or 0) for row in rows) for name in sizes}


def _join_rows(manifest: Manifest, images: pd.DataFrame, path: Path) -> None:
    """Write each record's rows between its image's cells. `images` is indexed by record name.

    Images of different kinds have different columns, and get empty cells in the others.
    """
    is_step = top_folder(manifest.folder) != manifest.folder
    rows_of = partial(rows_with_children, manifest) if is_step else manifest.text
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as spool:
        # Each record is read once, since a run or a window may replace it meanwhile.
        texts = (rows_of(name).partition("\n") for name in images.index)
        parts = [(header, spool.write(lines)) for header, _, lines in texts]
        spool.seek(0)
        headers = [header for header, _ in parts]
        _write_rows(images, headers, (spool.read(length) for _, length in parts), path)


def _write_rows(
    images: pd.DataFrame, headers: list[str], bodies: Iterator[str], path: Path
) -> None:
    kinds = dict.fromkeys(headers)
    fields = dict(zip(kinds, named_alike(list(csv.reader(kinds))), strict=True))
    columns = list(dict.fromkeys(column for header in fields.values() for column in header))
    cells = csv.reader(io.StringIO(to_csv(images[["file", "unit", "labels_file"]]), newline=""))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        *leading, last = next(cells)
        writer.writerow([*leading, *columns, last])
        for corrected, header, lines, (*leading, last) in zip(
            images["corrected"], headers, bodies, cells, strict=True
        ):
            rows: Iterable[dict[str, str]] = csv.DictReader(io.StringIO(lines), fields[header])
            if REVIEW in columns and not corrected:
                rows = ({REVIEW: Status.MACHINE.value} | row for row in rows)
            writer.writerows([*leading, *map(row.get, columns), last] for row in rows)
