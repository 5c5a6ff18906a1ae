"""`Recipe`: what is to be done to an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
    """A method, and the model to apply in place of fitting one, if there is such."""

    method: Method
    model: Model | None = None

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
        used = [frame for frame in frames if frame.n_valid]
        memo = workspace.memo_for(used) if workspace and self.method.needs_scribbles else Memo()
        model, apply = self.method.learn(used, memo)
        return model.model_copy(update={"notes": (*model.notes, *fit_notes(model, frames))}), apply
