"""`Tool`: what a click or a drag does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from napari_fuzzyseg.edit.canvas import Point
from napari_fuzzyseg.widgets.annotate.target import Target


@dataclass(frozen=True, eq=False)
class Stroke:
    """A click or a drag, as the editor's points. A click has one.

    `earlier` is the click that waits for a second, and `depth_axis` the axis of a volume along
    which the viewer looks.
    """

    points: Sequence[Point]
    is_right: bool = False
    with_shift: bool = False
    earlier: Point | None = None
    depth_axis: int | None = None

    @property
    def start(self) -> Point:
        return self.points[0]

    @property
    def is_drag(self) -> bool:
        return len(self.points) > 1


class Waiting(str):
    """What is said after the first of two clicks."""


Action = Callable[[Target, Stroke], str]


def _never(target: Target, stroke: Stroke) -> bool:
    return False


def with_left_button(target: Target, stroke: Stroke) -> bool:
    return not stroke.is_right


@dataclass(frozen=True)
class Tool:
    """`act` makes the gesture and says what it did. A drag pans, unless the tool `draws` it."""

    title: str
    key: str
    hint: str
    act: Action
    draws: Callable[[Target, Stroke], bool] = _never
    takes_right_button: bool = False
