"""The tools that correct classes."""

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.session import Session
from napari_fuzzyseg.widgets.annotate.tools import Stroke, Tool, with_left_button
from napari_fuzzyseg.widgets.layers.features import class_names_of


def _assign(session: Session, stroke: Stroke) -> str:
    layer, editor = session.layer, session.editor
    if stroke.is_right:
        layer.selected_label = session.number_at(stroke.start)
        return f"Basins now get {_class_name(session, layer.selected_label)}."
    if not session.has_image:
        raise InputError("Basins are found from the image. Open it, and choose it as Image.")
    number, basins = layer.selected_label, session.basins
    if stroke.is_drag:
        count = editor.assign_along(stroke.points, number, basins=basins)
    else:
        count = editor.assign(stroke.start, number, basins=basins)
    return f"Gave {count:,} pixels to {_class_name(session, number)}."


def _remove_island(session: Session, stroke: Stroke) -> str:
    name = _clicked(session, stroke)
    return f"Removed an island of {name}: {session.editor.remove_island(stroke.start):,} pixels."


def _keep_island(session: Session, stroke: Stroke) -> str:
    count = session.editor.keep_island(stroke.start)
    return f"Removed the other islands of {_clicked(session, stroke)}: {count:,} pixels."


def _fill_holes(session: Session, stroke: Stroke) -> str:
    count = session.editor.fill_holes(
        stroke.start, whole_class=stroke.with_shift, depth_axis=stroke.depth_axis
    )
    return f"Filled holes in {_clicked(session, stroke)}: {count:,} pixels."


def _smooth(session: Session, stroke: Stroke) -> str:
    name = _clicked(session, stroke)
    count = session.editor.smooth(stroke.start, whole_class=stroke.with_shift)
    return f"Smoothed {name}: {count:,} pixels changed."


def _fill_between(session: Session, stroke: Stroke) -> str:
    count = session.editor.fill_between(stroke.start)
    return f"Filled {_clicked(session, stroke)} between its slices: {count:,} pixels."


def _clicked(session: Session, stroke: Stroke) -> str:
    return _class_name(session, session.number_at(stroke.start))


def _class_name(session: Session, number: int) -> str:
    return class_names_of(session.layer).get(number) or f"class {number}"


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
