"""Ranks methods by their scores on the images of a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from napari_fuzzyseg.comparison import columns

_ZERO_IF_FAILED = ("dice", "iou", "object_f1")


@dataclass(frozen=True, eq=False)
class Ranking:
    """`scores` has a row per image and method, in the order given. `titles` are for people."""

    scores: pd.DataFrame
    titles: Mapping[str, str]

    @cached_property
    def ranked_by(self) -> str:
        """Dice or object F1, else the agreement with the others."""
        return columns.ranking_column(self.scores[self.scores["error"] == ""]) or "agreement"

    @cached_property
    def table(self) -> pd.DataFrame:
        """Mean scores and median times by method, best first. A failure counts as no overlap."""
        failed = self.scores["error"] != ""
        values = self.scores.select_dtypes("number").dropna(axis=1, how="all").astype(float)
        values.loc[failed, values.columns.intersection(_ZERO_IF_FAILED)] = 0
        methods = self.scores["method"]
        table = values.groupby(methods, sort=False).mean()
        if "seconds" in table:  # the first image's time includes compiling
            table["seconds"] = values["seconds"].groupby(methods).median()
        table["n_failed"] = failed.groupby(methods).sum()
        if self.ranked_by in table:
            table = table.sort_values(self.ranked_by, ascending=False, kind="stable")
        return table.reset_index()

    @property
    def titled_table(self) -> pd.DataFrame:
        return columns.titled(self.table, self.titles)
