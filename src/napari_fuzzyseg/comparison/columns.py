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
    """`best` is 1 if higher values are better, -1 if lower ones are, and otherwise 0."""

    title: str
    help: str
    pattern: str = "{:.3f}"
    best: int = 0
    is_hint: bool = False

    @property
    def heading(self) -> str:
        return f"{self.title} (hint)" if self.is_hint else self.title

    def text(self, value: Any) -> str:
        """Return a value as it is shown."""
        if pd.isna(value):
            return ""
        return "∞" if value == math.inf else self.pattern.format(value)


SCORES = {
    "dice": TableColumn(
        "Dice", "Overlap with the truth, averaged over its classes. 1 is best.", best=1
    ),
    "object_f1": TableColumn(
        "Object F1", "F1 score of the objects that match with IoU above 0.5. 1 is best.", best=1
    ),
    "iou": TableColumn(
        "IoU", "Intersection over union, averaged over the classes. 1 is best.", best=1
    ),
    "misclassification": TableColumn(
        "Wrong %",
        "Misclassification rate: wrong pixels in per cent of a class's area, averaged. 0 is best.",
        "{:.1f}",
        best=-1,
    ),
    "hausdorff95": TableColumn(
        "HD95",
        "95% Hausdorff distance between the outlines, in the units of the spacing. 0 is best, "
        "and ∞ means that a class was not found.",
        "{:.3g}",
        best=-1,
    ),
}
HINTS = {
    "silhouette": TableColumn(
        "Validity",
        f"The silhouette: how well the classes differ in colour, from -1 to 1. {_HINT}",
        "{:.2f}",
        is_hint=True,
    ),
    "agreement": TableColumn(
        "Agreement",
        f"Dice with the consensus of the methods, or F1 if all find objects. {_HINT}",
        "{:.2f}",
        is_hint=True,
    ),
    "stability": TableColumn(
        "Stability",
        f"Dice with its own result under {NOISE_SHARE:.0%} salt-and-pepper noise. {_HINT}",
        "{:.2f}",
        is_hint=True,
    ),
}
FACTS = {
    "n_classes": TableColumn("Classes", "How many classes it found.", "{:.0f}"),
    "n_objects": TableColumn("Objects", "How many objects it found.", "{:,.0f}"),
    "seconds": TableColumn("Seconds", "Its run time. A first run includes compiling.", "{:.2f}"),
}
COLUMNS = SCORES | HINTS | FACTS
PER_CLASS = {
    "dice": TableColumn("Dice", "Overlap with the true class. 1 is best."),
    "iou": TableColumn("IoU", "Intersection over union. 1 is best."),
    "hausdorff95": SCORES["hausdorff95"],
    "mean_surface_distance": TableColumn(
        "Mean distance", "The mean distance between the outlines. 0 is best.", "{:.3g}"
    ),
    "surface_dice": TableColumn(
        "Surface Dice", "The share of both outlines within the tolerance of the other. 1 is best."
    ),
    "surface_tolerance": TableColumn(
        "Tolerance", "The distance that surface Dice allows.", "{:.3g}"
    ),
    "volume_difference": TableColumn(
        "Size diff.", "Found minus true volume or area, in the units of the spacing.", "{:+,.6g}"
    ),
    "volume_difference_percent": TableColumn(
        "Size %", "Found minus true volume or area, in per cent of the true one.", "{:+.1f}"
    ),
}


def filled_columns(
    table: pd.DataFrame, declared: Mapping[str, TableColumn] = COLUMNS
) -> dict[str, TableColumn]:
    """Return the declared columns that hold a value in this table."""
    return {n: column for n, column in declared.items() if n in table and table[n].notna().any()}


def titled(table: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """Return a table with its methods under the names that the window gives them."""
    return table.assign(method=table["method"].replace(dict(titles)))


def ranking_column(table: pd.DataFrame) -> str | None:
    """Return the score by which to rank: object F1 if every scored row has one, else Dice."""
    if "dice" not in table or table["dice"].isna().all():
        return None
    of_objects = "object_f1" in table and table["object_f1"].count() == table["dice"].count()
    return "object_f1" if of_objects else "dice"
