"""The captioned pictures of a comparison, which the figure and the report both lay out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.columns import COLUMNS, ranking_column
from napari_fuzzyseg.comparison.consensus import Vote
from napari_fuzzyseg.comparison.entries import Entry
from napari_fuzzyseg.comparison.pictures import DisplayPlane
from napari_fuzzyseg.comparison.truth import Truth

_STROKE_OPACITY = 1.0


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    caption: str
    picture: Array


def panels_of(
    plane: DisplayPlane,
    truth: Truth | None,
    entries: Sequence[Entry],
    table: pd.DataFrame,
    vote: Vote | None,
    background: int | None,
) -> list[Panel]:
    """Return the image, the truth, each result, and what the results agree on."""

    def tinted(labels: Array, are_objects: bool) -> Array:
        return plane.with_labels(labels, clear=None if are_objects else background)

    panels = [Panel("Image", plane.caption, plane.picture())]
    if truth:
        if truth.strokes:
            picture = plane.with_labels(truth.labels, _STROKE_OPACITY)
        else:
            picture = tinted(truth.labels, truth.objects)
        panels.append(Panel("Truth", "strokes" if truth.strokes else "", picture))
    ranked_by = ranking_column(table)
    for entry, row in zip(entries, table.to_dict("records"), strict=True):
        if entry.labels is None:
            panels.append(Panel(entry.title, "failed", plane.picture() // 3))
        else:
            caption = _caption(row, ranked_by, entry.finds_objects)
            panels.append(Panel(entry.title, caption, tinted(entry.labels, entry.finds_objects)))
    if vote:
        disputed = plane.with_disagreement(vote.disagreement)
        agreed = tinted(vote.consensus, vote.of_objects)
        panels.append(Panel("Consensus", "majority vote", agreed))
        panels.append(Panel("Disagreement", "brighter where more methods differ", disputed))
    return panels


def _caption(row: dict[Any, Any], ranked_by: str | None, objects: bool) -> str:
    counted = "n_objects" if objects else "n_classes"
    parts = [f"{COLUMNS[counted].text(row[counted])} {COLUMNS[counted].title.lower()}"]
    if ranked_by and (value := COLUMNS[ranked_by].text(row[ranked_by])):
        parts.insert(0, f"{COLUMNS[ranked_by].title} {value}")
    if seconds := COLUMNS["seconds"].text(row["seconds"]):
        parts.append(f"{seconds} s")
    return " · ".join(parts)
