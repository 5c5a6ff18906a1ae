"""The columns of a comparison's table, declared once for the widget, figure and report."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from napari_fuzzyseg.comparison.hints import NOISE_SHARE

_HINT = "A hint, not accuracy."


@dataclass(frozen=True)
class TableColumn:
    """`best` is 1 if higher values are better, -1 if lower ones are, and otherwise 0.

    `meaning` says in everyday words what a technical `title` measures.
    """

    title: str
    help: str
    pattern: str = "{:.3f}"
    best: int = 0
    meaning: str = ""
    is_shown: bool = True

    @property
    def heading(self) -> str:
        return f"{self.meaning} ({self.title})" if self.meaning else self.title

    def text(self, value: Any) -> str:
        """Return a value as it is shown."""
        if pd.isna(value):
            return ""
        return "∞" if value == math.inf else self.pattern.format(value)


SCORES = {
    "dice": TableColumn(
        "Dice",
        "Overlap with the truth, averaged over its classes. 1 is a perfect match, and 0 is none.",
        best=1,
        meaning="Overlap",
    ),
    "object_f1": TableColumn(
        "F1",
        "1 if every true object was found and no other. Missed, false, merged and split objects "
        "lower it. Two objects match if their IoU is above 0.5.",
        best=1,
        meaning="Objects right",
    ),
    "iou": TableColumn(
        "IoU",
        "The pixels that a class and its truth share, over those in either, averaged. 1 is best.",
        best=1,
        meaning="Overlap",
    ),
    # It can pass 100, which puzzles more than it adds to Dice, so only programs get it.
    "misclassification": TableColumn(
        "Misclassification", "Wrong pixels in per cent of a class's area.", is_shown=False
    ),
    "hausdorff95": TableColumn(
        "HD95",
        "95% of the outline lies within this distance of the true one, in the units of the "
        "spacing. 0 is best, and ∞ means that a class was not found.",
        "{:.3g}",
        best=-1,
        meaning="Outline error",
    ),
}
HINTS = {
    "silhouette": TableColumn(
        "Distinct classes (hint)",
        f"How well the classes differ in colour or brightness: the silhouette, up to 1. {_HINT}",
        "{:.2f}",
    ),
    "agreement": TableColumn(
        "Like the others (hint)",
        f"Overlap (Dice) with the methods' majority vote, or F1 if all find objects. {_HINT}",
        "{:.2f}",
    ),
    "stability": TableColumn(
        "Same in noise (hint)",
        f"Dice with its own result under {NOISE_SHARE:.0%} salt-and-pepper noise. {_HINT}",
        "{:.2f}",
    ),
}
FACTS = {
    "n_classes": TableColumn("Classes", "How many classes it found.", "{:.0f}"),
    "n_objects": TableColumn("Objects", "How many objects it found.", "{:,.0f}"),
    "seconds": TableColumn("Seconds", "Its run time. A first run includes compiling.", "{:.2f}"),
}
COLUMNS = SCORES | HINTS | FACTS
PER_CLASS = {
    "dice": TableColumn("Dice", "Overlap with the true class. 1 is best.", meaning="Overlap"),
    "iou": TableColumn("IoU", "Intersection over union. 1 is best.", meaning="Overlap"),
    "hausdorff95": SCORES["hausdorff95"],
    "mean_surface_distance": TableColumn(
        "mean",
        "The mean distance between the outlines. 0 is best.",
        "{:.3g}",
        meaning="Outline error",
    ),
    "surface_dice": TableColumn(
        "surface Dice",
        "The share of both outlines that lies within the tolerance of the other. 1 is best.",
        meaning="Outline match",
    ),
    "surface_tolerance": TableColumn(
        "Tolerance", "How far apart two outlines may lie and still match.", "{:.3g}"
    ),
    "volume_difference": TableColumn(
        "Size error", "Found minus true volume or area, in the units of the spacing.", "{:+,.6g}"
    ),
    "volume_difference_percent": TableColumn(
        "Size error (%)", "Found minus true volume or area, in per cent of the true one.", "{:+.1f}"
    ),
}


def filled_columns(
    table: pd.DataFrame, declared: Mapping[str, TableColumn] = COLUMNS
) -> dict[str, TableColumn]:
    """Return the columns to show of a table: those that hold a value."""
    shown = {name: column for name, column in declared.items() if column.is_shown}
    return {n: column for n, column in shown.items() if n in table and table[n].notna().any()}


def titled(table: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """Return a table with its methods under the names that the window gives them."""
    return table.assign(method=table["method"].replace(dict(titles)))


def ranking_column(table: pd.DataFrame) -> str | None:
    """Return the score by which to rank: object F1 if every scored row has one, else Dice."""
    if "dice" not in table or table["dice"].isna().all():
        return None
    of_objects = "object_f1" in table and table["object_f1"].count() == table["dice"].count()
    return "object_f1" if of_objects else "dice"
