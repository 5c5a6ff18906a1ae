"""The layers that show a segmentation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import Colormap

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.recipes import recipe_to_dict
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.widgets.axes import guess_axes
from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY
from napari_fuzzyseg.widgets.layers.palette import (
    LABEL_OPACITY,
    class_color,
    class_colormap,
    glow,
    one_color,
)
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.method.segmentation import Segmentation

LABELS = "labels"
MEMBERSHIPS = "memberships"
UNCERTAINTY = "uncertainty"
OVERSEGMENTATION = "over-segmentation"

_OUTLINE_COLOR = "#ffe14d"
_LINE_COLORS = ("#2f9bff", "#ffe14d", "#ff3b3b")
_OBJECT_SIDES = ("background", "foreground")
_INHERITED_METADATA = (FILE_KEY,)
_CONTRAST_SAMPLE = 1 << 16


@dataclass(frozen=True, eq=False)
class LayerSpec:
    """One layer to be. `role` tells it from the others of its `group`, from run to run.

    `data` is an array, or a list of them for a pyramid. `style` applies to a new layer only, so
    that the user's later adjustments survive a rerun; `updates` apply each time. `clear` is the
    class that has no colour.
    """

    role: str
    group: str
    kind: type[Layer]
    data: Any
    style: dict[str, Any] = field(default_factory=dict)
    updates: dict[str, Any] = field(default_factory=dict)
    clear: int | None = None


def groups_of(method: type[Method]) -> list[str]:
    """Return the kinds of layer that a method can add, from the top of the layer list down."""
    fuzzy = [MEMBERSHIPS, UNCERTAINTY] * method.fuzzy
    return [LABELS, *[OVERSEGMENTATION] * method.oversegments, *fuzzy, *method.maps]


def layer_name(segmentation: Segmentation, role: str) -> str:
    """Return a name that starts with the role, because the layer list cuts out the middle."""
    method = segmentation.result.method
    details = [method.title]
    if segmentation.window is not None:
        details.append("preview")
    elif role == LABELS:
        details.append(segmentation.source.title)
    title = "objects" if role == LABELS and method.finds_objects else role
    return f"{title} ({', '.join(details)})"


def layer_metadata(segmentation: Segmentation) -> dict[str, Any]:
    """Return the recipe with its fitted model, what it ran on, and what saving needs."""
    source = segmentation.source
    own = {
        "source": source.name,
        "channels": list(source.names[1:]),
        "axes": source.layout.axes,
        "preview": segmentation.window is not None,
        "recipe": recipe_to_dict(Recipe.of(segmentation.result.model)),
    }
    chosen = (source.layout.channel_axis, source.layout.frame_axis)
    if len(source.layers) == 1 and not source.layout.rgb and chosen != guess_axes(source.layer):
        own["chosen_axes"] = source.layout.axes
    given = segmentation.source.layer.metadata
    return {METADATA_KEY: own} | {key: given[key] for key in _INHERITED_METADATA if key in given}


def layer_specs(segmentation: Segmentation) -> Iterator[LayerSpec]:
    """Describe all the layers of a segmentation, from the top of the layer list down."""
    result = segmentation.result

    def data(output: str, key: int | str | None = None) -> Any:
        arrays = [getattr(level, output) for level in segmentation.lazy_levels or [result]]
        levels = [segmentation.transform.place(a if key is None else a[key]) for a in arrays]
        return levels if len(levels) > 1 else levels[0]

    def image(role: str, group: str, array: Any, limits: Any, colormap: Any) -> LayerSpec:
        updates = {"contrast_limits_range": limits, "contrast_limits": limits}
        return LayerSpec(role, group, Image, array, {"colormap": colormap}, updates)

    clear = segmentation.background
    tinted = {"opacity": LABEL_OPACITY, "colormap": class_colormap(clear)}
    yield LayerSpec(LABELS, LABELS, Labels, data("labels"), tinted, clear=clear)
    if result.oversegmentation is not None:
        style = {"colormap": one_color(_OUTLINE_COLOR), "opacity": 0.8, "contour": 1}
        yield LayerSpec(OVERSEGMENTATION, OVERSEGMENTATION, Labels, data("oversegmentation"), style)
    if result.method.fuzzy:
        for index, number in enumerate(result.classes):
            role = membership_role(result, index)
            yield image(role, MEMBERSHIPS, data("memberships", index), (0, 1), _tint(number))
        yield image(UNCERTAINTY, UNCERTAINTY, data("uncertainty"), (0, 1), glow())
    for name, values in result.maps.items():
        if name in result.method.line_maps:
            yield image(name, name, data("maps", name), (0, 1), _lines())
        else:
            colormap = "gray" if name in result.method.intensity_maps else "viridis"
            yield image(name, name, data("maps", name), _limits(values), colormap)


def membership_role(result: Result, index: int) -> str:
    if result.method.finds_objects:
        return f"{_OBJECT_SIDES[index]} membership"
    return f"membership {result.classes[index]}"


@cache
def _tint(number: int) -> Colormap:
    """Return a ramp from clear to a class's colour, through which the image stays visible."""
    rgb = class_color(number)[:3]
    return Colormap([[*rgb, 0], [*rgb, 1]], name=f"class {number}")


@cache
def _lines() -> Colormap:
    """Return a ramp from blue to red that is clear at 0 alone."""
    return Colormap(
        ["transparent", *_LINE_COLORS], controls=[0, 1e-6, 0.5, 1], name="weak to strong"
    )


def _limits(values: Array) -> tuple[float, float]:
    """Return the range of a map. Its zeros are pixels left out, and would squeeze the rest."""
    sample = values.reshape(-1)[:: values.size // _CONTRAST_SAMPLE | 1]
    sample = sample[sample != 0]
    low, high = (float(sample.min()), float(sample.max())) if sample.size else (0.0, 1.0)
    margin = (high - low) / 10 or 1.0  # keeps the lowest value apart from those zeros
    return low - margin, high
