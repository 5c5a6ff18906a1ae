"""What every method is: parameters that fit a model, and a model that labels frames."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self, get_type_hints

from pydantic import Field, InstanceOf, PositiveInt, SerializeAsAny

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.chart import Chart
from napari_fuzzyseg.methods.parameters import MinSize
from napari_fuzzyseg.methods.scribbles import impose_scribbles
from napari_fuzzyseg.methods.small_regions import absorb_small_regions, small_region_halo

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.result import Result

Apply = Callable[[Frame], "Result"]
Spacing = tuple[float, ...]


class Method(Declared):
    """A way to segment. Its fields are its parameters, and all have defaults."""

    name: ClassVar[str]
    """On the command line and in recipes."""
    title: ClassVar[str]
    """Of the dock widget."""
    good_for: ClassVar[str]
    """One line that says when to choose it."""
    fuzzy: ClassVar[bool] = True
    """Whether results have memberships and uncertainty."""
    guided: ClassVar[bool] = False
    """Whether it uses scribbles."""
    finds_objects: ClassVar[bool] = False
    """Whether labels number objects on a background of 0, rather than classes."""
    oversegments: ClassVar[bool] = False
    """Whether results have an over-segmentation."""
    maps: ClassVar[tuple[str, ...]] = ()
    """The names of the further float32 images in `Result.maps`."""
    intensity_maps: ClassVar[tuple[str, ...]] = ()
    """Those of the maps that are in the image's own units, and are shown like it."""
    recut_parameter: ClassVar[str | None] = None
    """The parameter whose value `Result.recut` takes."""
    needs_whole_frame: ClassVar[str | None] = None
    """Why its model cannot label a frame window by window, if it cannot."""
    working_bytes: ClassVar[int] = 0
    """About how much memory a pixel takes while a frame is labelled, outputs not counted."""

    @abstractmethod
    def fit(self, frames: Sequence[Frame]) -> "Model":
        """Learn from frames or windows that have the same channels and some valid pixels each."""

    def fit_and_prepare(self, frames: Sequence[Frame]) -> tuple["Model", Apply]:
        """Return a model, and a stand-in for its `apply` that may reuse the work of this fit."""
        model = self.fit(frames)
        return model, model.apply

    def post_process(self, result: "Result", frame: Frame) -> "Result":
        """Finish what a model made of a frame."""
        return result

    @property
    def post_processing_halo(self) -> int:
        """How many pixels further than the model `post_process` looks."""
        return 0

    @property
    def drops_whole_objects(self) -> bool:
        """Whether an object may be left out for what only one of its tiles can see."""
        return False

    @property
    def class_count(self) -> int | None:
        """The number of classes that was asked for, if one was."""
        asked = getattr(self, "n_classes", None)
        return asked if isinstance(asked, int) else None

    def with_class_count(self, count: int) -> Self:
        """Return the method with this number of classes, if it takes one."""
        return self.replace(n_classes=count) if "n_classes" in type(self).model_fields else self

    @property
    def sampling_seed(self) -> int:
        """Seeds the choice of what is fitted on, in an image too large to read."""
        return getattr(self, "seed", 0)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        """Return the method whose sizes in pixels mean the same at another pixel size."""
        return self

    @classmethod
    def model_type(cls) -> type["Model"]:
        """Return the class of the models that this method fits."""
        return get_type_hints(cls.fit, localns={"Model": Model})["return"]


class ClassMethod(Method):
    """A method that sorts pixels into classes."""

    min_size: MinSize = 0

    def post_process(self, result: "Result", frame: Frame) -> "Result":
        """Keep painted pixels as painted, and remove small regions."""
        scribbles = frame.scribbles if self.guided else None
        if scribbles is not None:
            impose_scribbles(result, scribbles)
        if self.min_size <= 1:
            return result
        return replace(result, labels=absorb_small_regions(result.labels, self.min_size, scribbles))

    @property
    def post_processing_halo(self) -> int:
        return small_region_halo(self.min_size)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        if self.min_size <= 1:
            return self
        min_size = round(self.min_size * math.prod(spacing) / math.prod(new_spacing))
        return self.model_copy(update={"min_size": min_size})


class Model(Declared):
    """The few numbers that a method has learned. They label any image of the same kind."""

    method: SerializeAsAny[Method]
    encoder: Encoder
    classes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    """The label of each membership, ascending. For objects: 1 background, 2 foreground."""
    converged: bool = True
    n_iter: int = 0
    notes: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    """What the user should know about this fit. `fit` and `segment` issue them as warnings."""
    chart: InstanceOf[Chart] | None = Field(default=None, exclude=True, repr=False)

    @abstractmethod
    def apply(self, frame: Frame) -> "Result":
        """Label a frame, using no statistic of the frame as a whole."""

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        """Return the margin that a window needs, per axis, to be labelled as in the whole frame."""
        return (0,) * len(spacing)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        """Return the model whose sizes in pixels mean the same at another pixel size."""
        return self.model_copy(update={"method": self.method.rescaled(spacing, new_spacing)})

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def __eq__(self, other: object) -> bool:
        """Compare what a recipe stores, which leaves out the notes and the chart."""
        return (
            isinstance(other, Model)
            and self.method == other.method
            and self.model_dump() == other.model_dump()
        )

    def __hash__(self) -> int:
        return hash((self.method, self.encoder, self.classes))
