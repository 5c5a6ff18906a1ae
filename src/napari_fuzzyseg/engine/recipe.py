"""`Recipe`: what is to be done to an image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from napari_fuzzyseg.engine.checks import check_method, check_scribbles, check_some_valid
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.base import Apply, Method, Model
from napari_fuzzyseg.methods.memo import Memo
from napari_fuzzyseg.methods.notes import fit_notes


@dataclass(frozen=True)
class Recipe:
    """A method, and the model to apply in place of fitting one, if there is such.

    `class_names` are the model's, or else those that a fitted one is given.
    """

    method: Method
    model: Model | None = None
    class_names: Mapping[int, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.model:
            object.__setattr__(self, "class_names", self.model.class_names)

    @classmethod
    def of(cls, given: Any) -> "Recipe":
        """Take a method or a fitted model, as users pass them."""
        if isinstance(given, Recipe):
            return given
        check_method(given, Method, Model)
        return cls(given.method, given) if isinstance(given, Model) else cls(given)

    def with_method(self, method: Method) -> Self:
        """Return the recipe with other parameters, and what it has learned as it is."""
        model = self.model and self.model.with_method(method)
        return replace(self, method=method, model=model)

    def named(self, names: Mapping[int, str]) -> Self:
        """Return the recipe with these names for its classes, besides those that it has."""
        if not names:
            return self
        names = {**self.class_names, **names}
        model = self.model and self.model.model_copy(update={"class_names": names})
        return replace(self, model=model, class_names=names)

    @property
    def class_count(self) -> int | None:
        """The number of classes, if it is known before a fit."""
        return self.model.n_classes if self.model else self.method.class_count

    def prepare(
        self, read: Callable[[], Sequence[Frame]], workspace: Workspace | None = None
    ) -> tuple[Model, Apply]:
        """Return its model, or else fit one to the frames or windows that `read` gives.

        With it comes the function that applies it.
        """
        if self.model is not None:
            return self.model, self.model.apply
        frames = read()
        check_some_valid(frames)
        if len(channel_counts := {frame.n_channels for frame in frames}) > 1:
            raise InputError(
                f"The images differ in their number of channels: {sorted(channel_counts)}. "
                "Fit each kind by itself."
            )
        check_scribbles(self.method, frames)
        names = frames[0].channel_names if frames[0].n_channels > 1 else ()
        used = [frame.in_order(names) for frame in frames if frame.n_valid]
        memo = workspace.memo_for(used) if workspace and self.method.needs_scribbles else Memo()
        model, apply = self.method.learn(used, memo)
        notes = (*model.notes, *fit_notes(model, frames))
        update = {"notes": notes, "class_names": {**self.class_names}, "channel_names": names}
        return model.model_copy(update=update), apply
