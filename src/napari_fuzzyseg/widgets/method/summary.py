"""The line and the table that describe a result under Run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.units import convert
from napari_fuzzyseg.measurement.class_means import class_means
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.parts.table import as_text

COLUMN_HELP = {
    "class": "The label's number and colour. The background, which holds the image's border, is "
    "left clear. Click a row to see that class's membership.",
    "name": "As you have named the class.",
    "mean": "The mean of the class's pixels in each channel, in the image's own units.",
    "share %": "The share of the segmented pixels.",
    "frame": "The frame's index, from 0.",
    "objects": "How many objects there are.",
    "cover %": "The share of the image that the objects cover.",
}


@dataclass(frozen=True, eq=False)
class Summary:
    headline: str
    table: pd.DataFrame

    def table_with(self, names: Mapping[int, str]) -> pd.DataFrame:
        """Return the table, with the classes' names if they have any."""
        table = self.table.copy()
        if names and "class" in table:
            table.insert(1, "name", [names.get(number, "") for number in table["class"]])
            if len(volumes := table.filter(regex="^(volume|mL)").columns) > 1:
                table = table.drop(columns=volumes[0])  # a narrow dock has room for one of them
        return table


def summarize(result: Result, source: Selection, frames: Sequence[Frame]) -> Summary:
    """Describe a result. Classes need the frames that were labelled; objects do not."""
    if result.method.finds_objects:
        return _summarize_objects(result, source)
    planes = _planes(result.labels, source.layout.label_frame_axis)
    counts, centres = class_means(result.model, frames, planes)
    per_frame = " / frame" if len(frames) > 1 else ""
    table = {
        "class": result.classes,
        "mean": [" ".join(map(as_text, centre)) for centre in centres],
        "share %": 100 * counts / max(counts.sum(), 1),
        **{
            name + per_frame: counts * size / len(frames)
            for name, size in _pixel_sizes(source).items()
        },
    }
    headline = _counted(result.n_classes, "class", "classes")
    if result.oversegmentation is not None:
        headline += f" from {_counted(int(result.oversegmentation.max()), 'basin', 'basins')}"
    return Summary(headline, pd.DataFrame(table))


def _summarize_objects(result: Result, source: Selection) -> Summary:
    """Give a row to each frame."""
    planes = _planes(result.labels, source.layout.label_frame_axis)
    sizes = [np.unique(labels[labels > 0], return_counts=True)[1] for labels in planes]
    counts = [len(own) for own in sizes]
    typical = np.array([np.median(own) if len(own) else np.nan for own in sizes])
    table = {
        "objects": counts,
        "cover %": [100 * own.sum() / planes[0].size for own in sizes],
        **{f"median {name}": typical * size for name, size in _pixel_sizes(source).items()},
    }
    headline = _counted(max(counts), "object", "objects")
    if len(planes) > 1:
        fewest = f"{min(counts):,} to " * (min(counts) < max(counts))
        headline = f"{fewest}{headline} per frame"
        table = {"frame": range(len(planes)), **table}
    elif result.oversegmentation is not None and result.oversegmentation.max() > counts[0]:
        basins = _counted(int(result.oversegmentation.max()), "basin", "basins")
        headline = f"{basins} merged into {headline}"
    return Summary(headline, pd.DataFrame(table))


def _planes(labels: Array, frame_axis: int | None) -> Array:
    return labels[None] if frame_axis is None else np.moveaxis(labels, frame_axis, 0)


def _pixel_sizes(source: Selection) -> dict[str, float]:
    """Return the size of a pixel under each heading. Volumes on a patient's scale get mL too."""
    size, unit = math.prod(source.layout.spacing), source.layout.unit
    sizes = {_size_heading(source): size}
    if len(source.layout.spacing) == 3 and unit in ("mm", "cm", "m"):
        sizes["mL"] = size * convert(1, unit, "cm") ** 3
    return sizes


def _size_heading(source: Selection) -> str:
    name, power = ("area", "²") if len(source.layout.spacing) == 2 else ("volume", "³")
    if unit := source.layout.unit:
        return f"{name} {unit}{power}"
    return f"{name} px" if set(source.layout.spacing) == {1} else name


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
