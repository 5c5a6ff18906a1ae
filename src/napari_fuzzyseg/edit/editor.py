"""`Editor`: corrects a label image, one gesture for each fix."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.brief_help import BriefHelp
from napari_fuzzyseg.edit.add import add_object, outline_spanned
from napari_fuzzyseg.edit.canvas import Canvas, Point
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes.gestures import ClassGestures
from napari_fuzzyseg.edit.cut import cut_object
from napari_fuzzyseg.edit.learning.lesson import Learned, Lesson
from napari_fuzzyseg.edit.merge import merge_clicked, merge_crossed
from napari_fuzzyseg.edit.places import Place, Ranking
from napari_fuzzyseg.edit.remove import remove_object
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.edit.split import split_object
from napari_fuzzyseg.edit.stores import LabelStore, OwnLabels, SharedLabels
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image, Spacing
from napari_fuzzyseg.methods.base import Method, Model


class Editor(ClassGestures, metaclass=BriefHelp):
    """Correct any label image by clicks, with outlines found from the image.

    A point is an index along each axis of the labels. A gesture acts on the frame of its points,
    and leaves all other objects alone. One that is impossible raises `InputError`.

    Parameters
    ----------
    image
        An `Image` or an array, as for `segment`. Only windows of it are read, so it may be lazy.
    labels
        Object numbers with 0 for the background, which are copied. An array, or an `Image`, which
        is aligned by its affine.
    review
        The `review` of an earlier editor of these labels. By default all are the machine's.
    spacing, channel_axis, rgb, frame_axis
        As for `segment`.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image = np.zeros((40, 60))
    >>> image[10:20, 10:20] = image[20:30, 40:50] = 1
    >>> editor = fs.Editor(image, np.zeros((40, 60), int))
    >>> editor.add((14, 15)), editor.add((25, 44))
    (1, 2)
    >>> editor.remove((12, 12))
    1
    >>> np.unique(editor.labels).tolist()
    [0, 2]
    """

    _shown_in_help = (
        "labels",
        "add",
        "outline",
        "remove",
        "merge",
        "merge_along",
        "split",
        "cut",
        "undo",
        "review",
        "doubtful",
        "places",
        "accept",
        "learn",
        "start_from",
        "assign",
        "remove_island",
        "keep_island",
        "fill_holes",
        "smooth",
        "fill_between",
    )

    def __init__(
        self,
        image: Any,
        labels: Any,
        *,
        review: Review | None = None,
        spacing: Spacing | None = None,
        channel_axis: int | None = None,
        rgb: bool | None = None,
        frame_axis: int | None = None,
    ) -> None:
        checked = Image.of(
            image, spacing=spacing, channel_axis=channel_axis, rgb=rgb, frame_axis=frame_axis
        )
        self._start(checked, OwnLabels(labels, checked), review)

    @classmethod
    def in_place(
        cls,
        image: Image,
        read: Callable[[], Any],
        write: Callable[[Change], None],
        review: Review | None = None,
    ) -> Self:
        """Return an editor of labels that others change too, and whose owner keeps the history.

        `read` returns them as they are now, and `write` makes a change to them.
        """
        editor = cls.__new__(cls)
        editor._start(image, SharedLabels(read, write, image), review)
        return editor

    def _start(self, image: Image, store: LabelStore, review: Review | None) -> None:
        self.image = image
        self._store = store
        self._done: list[Change] = []
        self._undone: list[Change] = []
        self._review = _checked(review, image) or Review.of(self.labels, image.label_frame_axis)
        self._rankings: dict[int, Ranking] = {}

    @property
    def labels(self) -> Array:
        """The labels as they are now. Their type widens when it runs out of numbers."""
        return self._store.read()

    @property
    def review(self) -> Review:
        """What has been reviewed. It is immutable, and belongs with the labels as they are now."""
        return self._review

    def add(self, point: Point) -> int:
        """Outline the object at a point, and return its new number."""
        canvas, (click,) = self._under([point])
        return self.apply(add_object(canvas, click)).new_numbers[0]

    def outline(self, a: Point, b: Point) -> int:
        """Outline the object that reaches from `a` to `b` along its length, and return its number.

        An object that is halfway between them already is redrawn, and keeps its number.
        """
        change, number = outline_spanned(*self._under([a, b], may_leave=True))
        if len(change.positions):
            self.apply(change)
        return number

    def remove(self, point: Point) -> int:
        """Remove the object at a point, and return the number that it had."""
        canvas, (click,) = self._under([point])
        (number,) = self.apply(remove_object(canvas, click)).old_numbers
        index, labels = canvas.index, self._review.labels_in(self.labels, canvas.index)
        review = self._review.frames[index].removing(labels, number)
        self._review = self._review.with_frame(index, review)
        return number

    def merge(self, a: Point, b: Point, *more: Point) -> int:
        """Merge the objects at some points, and return the first one's number, which they get."""
        return self.apply(merge_clicked(*self._under([a, b, *more]))).new_numbers[0]

    def merge_along(self, path: Sequence[Point]) -> int:
        """Merge the objects that a polyline crosses, and return the first one's number."""
        return self.apply(merge_crossed(*self._under(path, may_leave=True))).new_numbers[0]

    def split(self, a: Point, b: Point) -> int:
        """Split an object between two points, and return the new number of the part at `b`."""
        return self.apply(split_object(*self._under([a, b]))).new_numbers[0]

    def cut(self, line: Sequence[Point], *, depth_axis: int | None = None) -> int:
        """Split an object along a polyline, and return the new number of the smaller part.

        A volume is cut along `depth_axis`, 0 to 2 for Z, Y, X: by default across the line's plane.
        """
        canvas, vertices = self._under(line, may_leave=True)
        return self.apply(cut_object(canvas, vertices, depth_axis)).new_numbers[0]

    def doubtful(self, frame: int | None = None) -> list[int]:
        """Return the numbers of the objects that are not yet reviewed, most doubtful first."""
        return list(dict.fromkeys(place.number for place in self.places(frame) if place.number))

    def places(self, frame: int | None = None) -> list[Place]:
        """Return the unreviewed objects and the probable misses, most doubtful first.

        They are those of one frame, or of all. The first call reads and measures the frame.
        """
        frames = range(self.image.n_frames) if frame is None else [frame]
        places = [place for index in frames for place in self._places_in(index)]
        return sorted(places, key=lambda place: -place.doubt)

    def accept(self, point: Point) -> int:
        """Accept the object at a point, and return its number. On 0, say that none is missing."""
        canvas, (click,) = self._under([point])
        review, number = self._review.frames[canvas.index], int(canvas.labels[tuple(click)])
        review = (
            review.accepting(canvas.labels, [number]) if number else review.dismissing(tuple(click))
        )
        self._review = self._review.with_frame(canvas.index, review)
        return number

    def learn(self, recipe: Method | Model | Recipe | None = None) -> Model | None:
        """Learn from the reviewed objects, and improve the others, in one step of the history.

        `recipe` is what made the labels. Returns a model for further images, or None if that
        would be no better than the recipe.
        """
        learned = self.lesson(recipe).learn()
        self.adopt(learned)
        return learned.model

    def lesson(self, recipe: Method | Model | Recipe | None = None) -> Lesson:
        """Return the slow part of `learn`, whose own `learn` may run on another thread."""
        return Lesson.of(self.image, self.labels, self._review, recipe)

    def adopt(self, learned: Learned) -> Change:
        """Make the improvements that a lesson found, except where the review has since gone on."""
        return self._redraft(learned.redrafted(self.labels, self._review))

    def start_from(self, labels: Any) -> Change:
        """Take other labels of the image, whose objects are yet to be reviewed, in one step."""
        other = OwnLabels(labels, self.image).read()
        frames = range(self.image.n_frames)
        return self._redraft((index, self._review.labels_in(other, index)) for index in frames)

    def _redraft(self, frames: Iterable[tuple[int, Array]]) -> Change:
        """Give frames new labels that are no person's work."""
        review, changes = self._review, []
        for index, after in frames:
            canvas = Canvas(self.image, self.labels, index)
            if (differs := after != canvas.labels).any():
                changes.append(canvas.change(canvas.whole, differs, after[differs]))
                redrafted = review.frames[index].redrafted(canvas.labels, after)
                review = review.with_frame(index, redrafted)
        change = Change.joined(self.image.label_shape, changes)
        if len(change.positions):
            self._review = review  # first, because the labels' owner may ask for it at once
            self.apply(change)
        return change

    def apply(self, change: Change) -> Change:
        """Make a change, as every gesture does, and return it."""
        self._store.write(change)
        if isinstance(self._store, OwnLabels):
            self._done.append(change)
            self._undone.clear()
        return change

    def undo(self) -> bool:
        """Take back the last gesture, which `redo` makes again. Return whether there was one."""
        return self._step(self._done, self._undone)

    def redo(self) -> bool:
        """Make the last undone gesture again. Return whether there was one."""
        return self._step(self._undone, self._done)

    def _step(self, source: list[Change], target: list[Change]) -> bool:
        if not source:
            return False
        target.append(source.pop().reversed())
        self._store.write(target[-1])
        return True

    def _places_in(self, frame: int) -> list[Place]:
        labels = np.array(self._review.labels_in(self.labels, frame))  # others may go on painting
        review, ranking = self._review.frames[frame], self._rankings.get(frame)
        if ranking is None or (places := ranking.open_places(labels, review)) is None:
            ranking = self._rankings[frame] = Ranking.of(self.image, frame, labels)
            places = ranking.open_places(labels, review)
        return places or []

    def _under(self, points: Sequence[Point], *, may_leave: bool = False) -> tuple[Canvas, Array]:
        return Canvas.under(self.image, self.labels, points, may_leave=may_leave)


def _checked(review: Review | None, image: Image) -> Review | None:
    if review is not None and not isinstance(review, Review):
        raise InputError("The review must be an editor's. Read a stored one with Review.from_data.")
    if review and (review.shape, review.frame_axis) != (image.label_shape, image.label_frame_axis):
        raise InputError(
            f"The review is of labels of the shape {review.shape} in {len(review.frames)} "
            f"frame(s), and the image has {image.label_shape} in {image.n_frames}. Use its own."
        )
    return review
