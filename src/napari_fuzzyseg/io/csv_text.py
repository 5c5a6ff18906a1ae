"""Tables as CSV that a spreadsheet shows and never runs, and that give their text back."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import pandas as pd

# With the text's own apostrophes, so that the one that is added can be told from them
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Return the table as CSV. Text that would read as a formula gets a leading apostrophe."""
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in texts})
    return safe.rename(columns=_as_text).to_csv(
        index=False, header=header, lineterminator="\n", float_format="%.10g"
    )


def from_csv(source: Path | TextIO, texts: Sequence[str]) -> pd.DataFrame:
    """Read such a table. The columns `texts` come back as they were, even as "NA", "01" or "+"."""
    table = pd.read_csv(
        source, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""]
    )
    for name in table.columns.intersection(list(texts)):
        table[name] = table[name].str.replace(f"^'({_FORMULA.pattern})", r"\1", regex=True)
    return table


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
