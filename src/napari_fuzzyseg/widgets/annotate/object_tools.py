"""The tools that correct objects."""

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.annotate.tools import Stroke, Tool, Waiting, with_left_button

_SHORTEST_DRAG = 2  # in pixels of the image. Less is a click that slipped.


def _add(target: Target, stroke: Stroke) -> str:
    if not target.has_image:
        raise InputError("An outline is found from the image. Open it, and choose it as Image.")
    # The farthest point and not the last, so that a loop around an object spans it too.
    distances = np.linalg.norm(np.subtract(stroke.points, stroke.start), axis=1)
    if distances.max() >= _SHORTEST_DRAG:
        number = target.editor.outline(stroke.start, stroke.points[distances.argmax()])
        return f"Outlined object {_selected(target, number)}."
    return f"Added object {_selected(target, target.editor.add(stroke.start))}."


def _remove(target: Target, stroke: Stroke) -> str:
    return f"Removed object {target.editor.remove(stroke.start)}."


def _merge(target: Target, stroke: Stroke) -> str:
    if stroke.is_drag:
        number = target.editor.merge_along(stroke.points)
    elif stroke.earlier is not None:
        number = target.editor.merge(stroke.earlier, stroke.start)
    else:
        return Waiting(f"Now click on what belongs to object {_clicked(target, stroke)}.")
    return f"Merged into object {_selected(target, number)}."


def _split(target: Target, stroke: Stroke) -> str:
    if stroke.is_drag:
        number = target.editor.cut(stroke.points, depth_axis=stroke.depth_axis)
    else:
        clicked, earlier = _clicked(target, stroke), stroke.earlier
        is_second = earlier is not None and target.number_at(earlier) == clicked
        if earlier is None or not is_second or np.allclose(earlier, stroke.start, 0, 1):
            return Waiting(f"To split object {clicked}, now click in its other part.")
        number = target.editor.split(earlier, stroke.start)
    return f"Split off object {_selected(target, number)}."


def _fix(target: Target, stroke: Stroke) -> str:
    if stroke.is_right:
        return (_split if stroke.is_drag else _remove)(target, stroke)
    if stroke.is_drag:
        return (_add if stroke.with_shift else _merge)(target, stroke)
    return (_split if target.number_at(stroke.start) else _add)(target, stroke)


def _fix_draws(target: Target, stroke: Stroke) -> bool:
    return stroke.is_right or stroke.with_shift or target.number_at(stroke.start) != 0


def _clicked(target: Target, stroke: Stroke) -> int:
    if number := target.number_at(stroke.start):
        return number
    raise InputError("There is no object here. Click on one.")


def _selected(target: Target, number: int) -> int:
    """Hand an object to the brush, for touching up."""
    target.layer.selected_label = number
    return number


OBJECT_TOOLS = (
    Tool(
        "All in one",
        "Q",
        "Click to add, right-click to remove. Drag from object to object to merge. To split, "
        "click both parts or right-drag a cut. Shift-drag along an object to outline it.",
        _fix,
        _fix_draws,
        takes_right_button=True,
    ),
    Tool(
        "Add",
        "A",
        "Click a missed object. If its outline is wrong, drag from one end of it to the other. "
        "Hold Space to pan.",
        _add,
        with_left_button,
    ),
    Tool("Remove", "D", "Click an object to remove it.", _remove),
    Tool(
        "Merge",
        "G",
        "Drag across the objects, or click on two. Hold Space to pan.",
        _merge,
        with_left_button,
    ),
    Tool(
        "Split",
        "S",
        "Click once in each part, or drag a cutting line. Hold Space to pan.",
        _split,
        with_left_button,
    ),
)
