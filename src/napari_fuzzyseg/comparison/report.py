"""One self-contained HTML page about the comparisons of one image or of many."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from napari_fuzzyseg.comparison.columns import filled_columns, ranking_column


@dataclass(frozen=True, eq=False)
class Section:
    """What the report keeps of one comparison: small, so that thousands fit in memory.

    Each picture is its title, its caption and a JPEG file.
    """

    title: str
    text: str
    table: pd.DataFrame
    pictures: Sequence[tuple[str, str, bytes]]
    parameters: Mapping[str, Mapping[str, Any]]


def html_report(
    sections: Sequence[Section], ranking: pd.DataFrame | None = None, notes: Sequence[str] = ()
) -> str:
    """Return the page. `ranking` has a comparison table's columns, and heads it with `notes`."""
    import jinja2  # slow, and most comparisons are not saved

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tables = [section.table for section in sections]
    return pages.get_template("report.html.jinja").render(
        sections=sections,
        ranking=ranking,
        notes=notes,
        legend=filled_columns(pd.concat(tables)).values() if tables else [],
        parameters=_distinct_parameters(sections),
        version=version("napari-fuzzyseg"),
        filled_columns=filled_columns,
        ranked_rows=_ranked_rows,
        base64=lambda file: b64encode(file).decode(),
    )


def _ranked_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    if column := ranking_column(table):
        table = table.sort_values(column, ascending=False, kind="stable")
    return table.to_dict("records")


def _distinct_parameters(sections: Sequence[Section]) -> list[tuple[str, str]]:
    listed = (
        (name, ", ".join(f"{key}={value!r}" for key, value in values.items()))
        for section in sections
        for name, values in section.parameters.items()
    )
    return list(dict.fromkeys(listed))
