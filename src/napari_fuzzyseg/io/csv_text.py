"""Tables as CSV that a spreadsheet shows and never runs."""

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Return the table as CSV. Text that would read as a formula gets a leading apostrophe."""
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(_as_text) for name in texts})
    return safe.rename(columns=_as_text).to_csv(
        index=False, header=header, lineterminator="\n", float_format="%.10g"
    )


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
