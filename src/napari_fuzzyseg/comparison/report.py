"""One self-contained HTML page about the comparisons of one image or of many."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd

from napari_fuzzyseg.comparison.columns import (
    PER_CLASS,
    TableColumn,
    filled_columns,
    ranking_column,
)
from napari_fuzzyseg.methods.base import Method


@dataclass(frozen=True, eq=False)
class Section:
    """What the report keeps of one comparison: small, so that thousands fit in memory.

    Each picture is its title, its caption and a JPEG file.
    """

    title: str
    text: str
    table: pd.DataFrame
    per_class: pd.DataFrame
    pictures: Sequence[tuple[str, str, bytes]]
    methods: Mapping[str, Method]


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
    return pages.get_template("report.html.jinja").render(
        sections=sections,
        ranking=ranking,
        notes=notes,
        legend=_legend(sections),
        parameters=_distinct_parameters(sections),
        version=version("napari-fuzzyseg"),
        filled_columns=filled_columns,
        per_class_columns=PER_CLASS,
        ranked_rows=_ranked_rows,
        base64=lambda file: b64encode(file).decode(),
    )


def _legend(sections: Sequence[Section]) -> list[TableColumn]:
    shown: dict[str, TableColumn] = {}
    for section in sections:
        main = filled_columns(section.table)
        shown |= main | filled_columns(section.per_class, PER_CLASS) | main
    return list(shown.values())


def _ranked_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    if column := ranking_column(table):
        table = table.sort_values(column, ascending=False, kind="stable")
    return table.to_dict("records")


def _distinct_parameters(sections: Sequence[Section]) -> list[tuple[str, str]]:
    listed = (
        (title, repr(method)) for section in sections for title, method in section.methods.items()
    )
    return list(dict.fromkeys(listed))
