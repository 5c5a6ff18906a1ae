"""The captioned pictures of a comparison, which the figure and the report both lay out."""

from dataclasses import dataclass
from typing import Any

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.columns import COLUMNS, ranking_column
from napari_fuzzyseg.comparison.comparison import Comparison
from napari_fuzzyseg.comparison.pictures import Plane

_STROKE_OPACITY = 1.0


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    caption: str
    picture: Array


def panels_of(comparison: Comparison, plane: Plane) -> list[Panel]:
    """Return the image, the truth, each result, and what the results agree on."""
    panels = [Panel("Image", plane.caption, plane.picture())]
    if truth := comparison.truth:
        strokes = {"opacity": _STROKE_OPACITY} if truth.strokes else {}
        picture = plane.with_labels(truth.labels, **strokes)
        panels.append(Panel("Truth", "strokes" if truth.strokes else "", picture))
    ranked_by = ranking_column(comparison.table)
    for entry, row in zip(comparison.entries, comparison.table.to_dict("records"), strict=True):
        if entry.labels is None:
            panels.append(Panel(entry.name, "failed", plane.picture() // 3))
        else:
            caption = _caption(row, ranked_by, entry.finds_objects)
            panels.append(Panel(entry.name, caption, plane.with_labels(entry.labels)))
    if comparison.has_vote:
        disputed = plane.with_disagreement(comparison.disagreement)
        panels.append(Panel("Consensus", "majority vote", plane.with_labels(comparison.consensus)))
        panels.append(Panel("Disagreement", "brighter where more methods differ", disputed))
    return panels


def basis_of(comparison: Comparison) -> str:
    """Return the sentence that says what the numbers rest on."""
    if comparison.truth is None:
        return "There is no truth, so nothing here measures accuracy."
    return comparison.truth.description


def _caption(row: dict[Any, Any], ranked_by: str | None, objects: bool) -> str:
    counted = "n_objects" if objects else "n_classes"
    parts = [f"{COLUMNS[counted].text(row[counted])} {COLUMNS[counted].title.lower()}"]
    if ranked_by and (value := COLUMNS[ranked_by].text(row[ranked_by])):
        parts.insert(0, f"{COLUMNS[ranked_by].title} {value}")
    if seconds := COLUMNS["seconds"].text(row["seconds"]):
        parts.append(f"{seconds} s")
    return " · ".join(parts)
