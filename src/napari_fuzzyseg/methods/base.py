"""What every method is: parameters that fit a model, and a model that labels frames."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, get_type_hints

from pydantic import Field, InstanceOf, PositiveInt, SerializeAsAny

from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.chart import Chart
from napari_fuzzyseg.methods.parameters import MinSize

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.result import Result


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
    needs_whole_frame: ClassVar[str | None] = None
    """Why its model cannot label a frame window by window, if it cannot."""
    working_bytes: ClassVar[int] = 0
    """About how much memory a pixel takes while a frame is labelled, outputs not counted."""

    @abstractmethod
    def fit(self, frames: Sequence[Frame]) -> "Model":
        """Learn from frames or windows that have the same channels and some valid pixels each."""

    @classmethod
    def model_type(cls) -> type["Model"]:
        """Return the class of the models that this method fits."""
        return get_type_hints(cls.fit, localns={"Model": Model})["return"]


class ClassMethod(Method):
    """A method that sorts pixels into classes."""

    min_size: MinSize = 0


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
