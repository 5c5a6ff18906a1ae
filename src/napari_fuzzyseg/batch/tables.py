"""A run's one table: each image's rows wait in its receipt, and are joined at the end."""

import csv
import io
from pathlib import Path

import pandas as pd

from napari_fuzzyseg.batch.manifest import Ledger
from napari_fuzzyseg.io.csv_text import to_csv


def as_rows(table: pd.DataFrame) -> str:
    """Return a table of numbers as CSV. `to_csv` would add a quarter to a small image's time."""
    pattern = ",".join(["%.12g"] * table.shape[1]) + "\n"
    rows = "".join(pattern % tuple(row) for row in table.to_numpy(float).tolist())
    return ",".join(table.columns) + "\n" + rows.replace("nan", "")


def join_rows(ledger: Ledger, images: pd.DataFrame, path: Path) -> None:
    """Write each receipt's rows after its image's cells. `images` is indexed by receipt name.

    Images of different kinds have different columns, and get empty cells in the others.
    """
    headers = dict.fromkeys(ledger.text(name).partition("\n")[0] for name in images.index)
    columns = list(dict.fromkeys(column for header in headers for column in header.split(",")))
    leading = csv.reader(io.StringIO(to_csv(images), newline=""))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*next(leading), *columns])
        for name, cells in zip(images.index, leading, strict=True):
            rows = csv.DictReader(ledger.text(name).splitlines())
            writer.writerows([*cells, *map(row.get, columns)] for row in rows)
