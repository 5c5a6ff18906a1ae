"""The tools that correct objects."""

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.session import Session
from napari_fuzzyseg.widgets.annotate.tools import Stroke, Tool, Waiting, with_left_button


def _add(session: Session, stroke: Stroke) -> str:
    if not session.has_image:
        raise InputError("An outline is found from the image. Open it, and choose it as Image.")
    return f"Added object {_selected(session, session.editor.add(stroke.start))}."


def _remove(session: Session, stroke: Stroke) -> str:
    return f"Removed object {session.editor.remove(stroke.start)}."


def _merge(session: Session, stroke: Stroke) -> str:
    if stroke.is_drag:
        number = session.editor.merge_along(stroke.points)
    elif stroke.earlier is not None:
        number = session.editor.merge(stroke.earlier, stroke.start)
    else:
        return Waiting(f"Now click on what belongs to object {_clicked(session, stroke)}.")
    return f"Merged into object {_selected(session, number)}."


def _split(session: Session, stroke: Stroke) -> str:
    if stroke.is_drag:
        number = session.editor.cut(stroke.points, depth_axis=stroke.depth_axis)
    else:
        clicked, earlier = _clicked(session, stroke), stroke.earlier
        is_second = earlier is not None and session.number_at(earlier) == clicked
        if earlier is None or not is_second or np.allclose(earlier, stroke.start, 0, 1):
            return Waiting(f"To split object {clicked}, now click in its other part.")
        number = session.editor.split(earlier, stroke.start)
    return f"Split off object {_selected(session, number)}."


def _fix(session: Session, stroke: Stroke) -> str:
    if stroke.is_right:
        return (_split if stroke.is_drag else _remove)(session, stroke)
    if stroke.is_drag:
        return _merge(session, stroke)
    return (_split if session.number_at(stroke.start) else _add)(session, stroke)


def _fix_draws(session: Session, stroke: Stroke) -> bool:
    return stroke.is_right or session.number_at(stroke.start) != 0


def _clicked(session: Session, stroke: Stroke) -> int:
    if number := session.number_at(stroke.start):
        return number
    raise InputError("There is no object here. Click on one.")


def _selected(session: Session, number: int) -> int:
    """Hand an object to the brush, for touching up."""
    session.layer.selected_label = number
    return number


OBJECT_TOOLS = (
    Tool(
        "All in one",
        "Q",
        "Click to add, right-click to remove. Drag from object to object to merge. To split, "
        "click both parts or right-drag a cut.",
        _fix,
        _fix_draws,
        takes_right_button=True,
    ),
    Tool("Add", "A", "Click a missed object. Its outline is found from the image.", _add),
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
