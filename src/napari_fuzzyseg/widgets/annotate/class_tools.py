"""The tools that correct classes."""

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.annotate.tools import Stroke, Tool, with_left_button
from napari_fuzzyseg.widgets.layers.features import class_names_of


def _assign(target: Target, stroke: Stroke) -> str:
    layer, editor = target.layer, target.editor
    if stroke.is_right:
        layer.selected_label = target.number_at(stroke.start)
        return f"Basins now get {_class_name(target, layer.selected_label)}."
    if not target.has_image:
        raise InputError("Basins are found from the image. Open it, and choose it as Image.")
    number, basins = layer.selected_label, target.basins
    if stroke.is_drag:
        count = editor.assign_along(stroke.points, number, basins=basins)
    else:
        count = editor.assign(stroke.start, number, basins=basins)
    return f"Gave {count:,} pixels to {_class_name(target, number)}."


def _remove_island(target: Target, stroke: Stroke) -> str:
    name = _clicked(target, stroke)
    return f"Removed an island of {name}: {target.editor.remove_island(stroke.start):,} pixels."


def _keep_island(target: Target, stroke: Stroke) -> str:
    count = target.editor.keep_island(stroke.start)
    return f"Removed the other islands of {_clicked(target, stroke)}: {count:,} pixels."


def _fill_holes(target: Target, stroke: Stroke) -> str:
    count = target.editor.fill_holes(
        stroke.start, whole_class=stroke.with_shift, depth_axis=stroke.depth_axis
    )
    return f"Filled holes in {_clicked(target, stroke)}: {count:,} pixels."


def _smooth(target: Target, stroke: Stroke) -> str:
    name = _clicked(target, stroke)
    count = target.editor.smooth(stroke.start, whole_class=stroke.with_shift)
    return f"Smoothed {name}: {count:,} pixels changed."


def _fill_between(target: Target, stroke: Stroke) -> str:
    count = target.editor.fill_between(stroke.start)
    return f"Filled {_clicked(target, stroke)} between its slices: {count:,} pixels."


def _clicked(target: Target, stroke: Stroke) -> str:
    return _class_name(target, target.number_at(stroke.start))


def _class_name(target: Target, number: int) -> str:
    return class_names_of(target.layer).get(number) or f"class {number}"


ASSIGN = Tool(
    "Basin",
    "A",
    "Click a basin, or drag across several, to give them the class. A right-click picks up a "
    "class. Hold Space to pan.",
    _assign,
    with_left_button,
    takes_right_button=True,
)
FILL_BETWEEN = Tool(
    "Between slices",
    "I",
    "Paint a class on every few slices, then click on it to fill those between.",
    _fill_between,
)
CLASS_TOOLS = (
    ASSIGN,
    Tool("Remove island", "D", "Click an island. It takes what surrounds it.", _remove_island),
    Tool("Keep island", "K", "Click an island to remove all others of its class.", _keep_island),
    Tool(
        "Fill holes",
        "H",
        "Click an island to fill its holes, or Shift+click for the whole class.",
        _fill_holes,
    ),
    Tool(
        "Smooth",
        "S",
        "Click an island to smooth its outline, or Shift+click for the whole class. Click again "
        "for more.",
        _smooth,
    ),
    FILL_BETWEEN,
)
