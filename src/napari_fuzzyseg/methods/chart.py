"""A plot that explains a fit, as plain data that any front end can draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from napari_fuzzyseg.arrays import Array


@dataclass(frozen=True)
class Curve:
    """One series. A secondary one has its own vertical scale."""

    label: str
    x: Sequence[float] | Array
    y: Sequence[float] | Array
    style: Literal["line", "area", "points"] = "line"
    secondary: bool = False


@dataclass(frozen=True)
class VerticalLines:
    """Lines at `x`. Those of a reference, such as another method's thresholds, are dashed."""

    label: str
    x: Sequence[float] | Array
    reference: bool = False


@dataclass(frozen=True)
class Chart:
    """`caption` tells a user who does not know the method how to read it."""

    x_label: str
    y_label: str
    curves: Sequence[Curve]
    lines: Sequence[VerticalLines] = ()
    caption: str = ""
