"""A run's one table: each image's rows wait in its record, and are joined at the end."""

import csv
import io
import math
from pathlib import Path

import pandas as pd

from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.io.csv_text import to_csv


def as_rows(table: pd.DataFrame) -> str:
    """Return a table of numbers as CSV. `to_csv` would add a quarter to a small image's time."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(table.columns)
    for row in table.to_numpy(float).tolist():
        writer.writerow(["" if math.isnan(value) else f"{value:.12g}" for value in row])
    return text.getvalue()


def join_rows(manifest: Manifest, images: pd.DataFrame, path: Path) -> None:
    """Write each record's rows after its image's cells. `images` is indexed by record name.

    Images of different kinds have different columns, and get empty cells in the others.
    """
    headers = dict.fromkeys(manifest.text(name).partition("\n")[0] for name in images.index)
    columns = list(dict.fromkeys(column for header in csv.reader(headers) for column in header))
    leading = csv.reader(io.StringIO(to_csv(images), newline=""))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*next(leading), *columns])
        for name, cells in zip(images.index, leading, strict=True):
            rows = csv.DictReader(manifest.text(name).splitlines())
            writer.writerows([*cells, *map(row.get, columns)] for row in rows)
