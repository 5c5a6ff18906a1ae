"""What every method is: parameters that fit a model, and a model that labels frames."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, get_type_hints

import numpy as np
from pydantic import AfterValidator, Field, InstanceOf, PositiveInt, SerializeAsAny, model_validator

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.class_levels import ClassLevels
from napari_fuzzyseg.image.emptiness import is_empty
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.padding import Padding
from napari_fuzzyseg.image.screening import Screening, padded_pixels
from napari_fuzzyseg.methods.chart import Chart
from napari_fuzzyseg.methods.docstrings import full_docstring
from napari_fuzzyseg.methods.memo import Memo
from napari_fuzzyseg.methods.padded import label_apart
from napari_fuzzyseg.methods.parameters import AUTO, MinSize
from napari_fuzzyseg.methods.scribbles import impose_scribbles
from napari_fuzzyseg.methods.small_regions import absorb_small_regions, small_region_halo

if TYPE_CHECKING:
    from napari_fuzzyseg.image.image import Image
    from napari_fuzzyseg.methods.result import Result

Apply = Callable[[Frame], "Result"]
Spacing = tuple[float, ...]

_WHOLE = 0.99  # of a field's pixels
_ONLY_NOISE = "The image shows only noise, so it is one class."


class Method(Declared):
    """A way to segment: the base class of `FCM`, `Otsu` and the other methods.

    A method is immutable. Its parameters are keywords, which all have defaults and are checked
    when it is made. Give it to `segment`, `fit`, `compare` or `save_recipe`.

    Attributes
    ----------
    name : str
        On the command line and in recipes.
    title : str
        Of the dock widget.
    good_for : str
        One line that says when to choose it.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> method = fs.FCM(n_classes=3)
    >>> isinstance(method, fs.Method), method.name
    (True, 'fcm')
    >>> method.replace(n_classes=4).n_classes, method.n_classes
    (4, 3)
    """

    name: ClassVar[str]
    title: ClassVar[str]
    good_for: ClassVar[str]
    fuzzy: ClassVar[bool] = True
    """Whether results have memberships and uncertainty."""
    guided: ClassVar[bool] = False
    """Whether it uses scribbles."""
    needs_scribbles: ClassVar[bool] = False
    """Whether it cannot be fitted without scribbles. It learns from what lies around them too."""
    grows_from_scribbles: ClassVar[bool] = False
    """Whether even its model needs scribbles, in every frame that it labels."""
    needs_seeds: ClassVar[bool] = False
    """Whether it grows given objects, as its model does too. Its labels are their numbers."""
    takes_examples: ClassVar[bool] = False
    """Whether it uses outlined objects, and strokes on the background."""
    finds_objects: ClassVar[bool] = False
    """Whether labels number objects on a background of 0, rather than classes."""
    oversegments: ClassVar[bool] = False
    """Whether results have an over-segmentation."""
    maps: ClassVar[tuple[str, ...]] = ()
    """The names of the further float32 images in `Result.maps`."""
    intensity_maps: ClassVar[tuple[str, ...]] = ()
    """Those of the maps that are in the image's own units, and are shown like it."""
    line_maps: ClassVar[tuple[str, ...]] = ()
    """Those of the maps that are lines of values up to 1, with 0 between them."""
    after_fit: ClassVar[tuple[str, ...]] = ()
    """The parameters that act only after the fit, so that a model serves any of their values."""
    recut_parameter: ClassVar[str | None] = None
    """The parameter whose value `Result.recut` takes."""
    needs_whole_frame: ClassVar[str | None] = None
    """Why its model cannot label a frame window by window, if it cannot."""
    working_bytes: ClassVar[int] = 0
    """About how much memory a pixel takes while a frame is labelled, outputs not counted."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        cls.__doc__ = full_docstring(cls)

    @abstractmethod
    def fit(self, frames: Sequence[Frame]) -> "Model":
        """Learn from frames or windows that have the same channels and some valid pixels each."""

    def fit_and_prepare(self, frames: Sequence[Frame]) -> tuple["Model", Apply]:
        """Return a model, and a stand-in for its `apply` that may reuse the work of this fit."""
        model = self.fit(frames)
        return model, model.apply

    def learn(self, frames: Sequence[Frame], memo: Memo) -> tuple["Model", Apply]:
        """What the engine calls: `fit_and_prepare`, on what the frames have to teach.

        What is left in `memo` may come back in a later fit of these frames with other scribbles.
        """
        return self.fit_and_prepare(frames)

    def label(self, model: "Model", frame: Frame, apply: Apply) -> "Result":
        """What the engine calls: `apply`, then `post_process`."""
        return self.post_process(apply(frame), frame)

    @classmethod
    def choices_for(cls, image: "Image") -> dict[str, Sequence[int | str]]:
        """Return the values among which an image lets one choose, for the parameters of text."""
        return {}

    def fits_like(self, other: "Method") -> bool:
        """Tell whether a model of one serves the other."""
        return {name for name, _ in set(self) ^ set(other)} <= set(self.after_fit)

    def post_process(self, result: "Result", frame: Frame) -> "Result":
        """Finish what a model made of a frame."""
        return result

    @property
    def post_processing_halo(self) -> int:
        """How many pixels further than the model `post_process` reaches."""
        return 0

    @property
    def numbers_objects(self) -> bool:
        """Whether it numbers objects itself, so that those of frames and tiles must be joined."""
        return self.finds_objects and not self.needs_seeds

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

    favours_rare_signal: ClassVar[bool] = True
    """Whether a few spots on an empty field get more weight than their area gives them."""

    min_size: MinSize = 0

    def learn(self, frames: Sequence[Frame], memo: Memo) -> tuple["Model", Apply]:
        """Fit on the screened frames.

        With an automatic number of classes, an empty field is one, and far brighter objects are
        one more than the rest have.
        """
        found = Screening.of(frames, self.class_count, favour_rare=self.favours_rare_signal)
        is_free = getattr(self, "n_classes", None) == "auto" and not (
            self.guided and any(frame.scribbles is not None for frame in frames)
        )
        if is_free and found.frames is frames and is_empty(frames):
            model = self.model_copy(update={"n_classes": 1}).fit(frames).with_method(self)
            model = model.model_copy(update={"notes": (_ONLY_NOISE,)})
            return model, model.apply
        model, apply = self.fit_and_prepare(found.frames)
        while is_free and model.n_classes > 2 and _cuts(model, found.empty_field[:1]):
            model = self.with_class_count(model.n_classes - 1).fit(found.frames).with_method(self)
        levels = ClassLevels.fit(model.encoder.encode(found.sample[::2], HEADROOM), model.n_classes)
        if is_free and found.bright_objects is not None:
            model = model.with_brightest_class(found.bright_objects)
        is_local = not (self.needs_whole_frame or any(model.halo(frames[0].spacing)))
        padding = None if is_local else found.padding
        model = model.model_copy(update={"class_levels": levels, "padding": padding})
        return model, apply if found.frames is frames else model.apply

    def label(self, model: "Model", frame: Frame, apply: Apply) -> "Result":
        if model.padding is not None:
            padded = padded_pixels(frame, model.padding, model.encoder.low, model.encoder.high)
            if padded.any():
                return self.post_process(label_apart(apply, frame, padded), frame)
        return super().label(model, frame, apply)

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


def _cuts(model: "Model", field: Sequence[Frame]) -> bool:
    """Tell whether a model cuts an empty field into several classes."""
    counts = (np.bincount(model.apply(frame).labels.ravel())[1:] for frame in field)
    return any(count.max() < _WHOLE * count.sum() for count in counts)


class Model(Declared):
    """The few numbers that a method has learned. They label any image of the same kind.

    `fit` and `load_recipe` return one, and `Result.model` holds one. Give it to `segment` in place
    of a method, and a class gets the same number on every image. Each method's model adds fields
    of its own, such as `centres` or `thresholds`.

    Parameters
    ----------
    method : Method
        The method that was fitted.
    encoder : Encoder
        The intensity range and the colour space in which it was fitted.
    classes : tuple of int
        The label of each membership, ascending. For objects: 1 background, 2 foreground.
    class_names : dict of int to str, default {}
        Your names for the classes, by their numbers, for the tables and label files of a run.
    channel_names : tuple of str, default ()
        Those of the fitted image, if it had several. An image may then have them in any order.
    converged : bool, default True
        Whether the fit ended before its limit of iterations.
    n_iter : int, default 0
        How many iterations it took.
    padding : tuple of float or None, default None
        The value of the fitted image's padding, which is kept from its neighbours.
    class_levels : ClassLevels or None, default None
        Where the classes lay, so that an image that does not fit them gets a warning.
    notes : tuple of str, default ()
        What the user should know about this fit. `fit` and `segment` issue them as warnings.
    chart : Chart or None, default None
        A plot that explains the fit. Recipes store neither it nor the notes.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> model = fs.fit(np.array([[10, 10], [90, 90]]), fs.Otsu())
    >>> model.classes, model.thresholds
    ((1, 2), (50.0,))
    >>> fs.segment(np.array([[20, 60], [70, 40]]), model).labels.tolist()
    [[1, 2], [2, 1]]
    """

    _shown_in_help: ClassVar[tuple[str, ...]] = ("n_classes", "chosen", "replace")

    method: SerializeAsAny[Method]
    encoder: Encoder
    classes: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    class_names: Annotated[dict[int, str], AfterValidator(checks.class_names)] = Field(default={})
    channel_names: tuple[str, ...] = ()
    converged: bool = True
    n_iter: int = 0
    padding: Padding | None = None
    class_levels: ClassLevels | None = Field(default=None, repr=False)
    notes: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    chart: InstanceOf[Chart] | None = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.padding is not None and len(self.padding) != self.encoder.n_channels:
            raise ValueError("the padding needs a value for each channel")
        if self.class_levels and len(self.class_levels.axis) != self.encoder.n_features:
            raise ValueError("the axis of the class levels needs a number for each feature")
        return self

    @abstractmethod
    def apply(self, frame: Frame) -> "Result":
        """Label a frame, using no statistic of the frame as a whole."""

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        """Return the margin that a window needs, per axis, to be labelled as in the whole frame."""
        return (0,) * len(spacing)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        """Return the model whose sizes in pixels mean the same at another pixel size."""
        return self.with_method(self.method.rescaled(spacing, new_spacing))

    def with_brightest_class(self, values: Array) -> Self:
        """Add a class for values (pixel, channel) far above the range, if this model can."""
        return self

    def with_method(self, method: Method) -> Self:
        """Return what was learned, with other values for the parameters that act after the fit."""
        return self.model_copy(update={"method": method})

    @classmethod
    def migrated(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        """Return today's fields for those that a recipe of this format version stored."""
        return fields

    @property
    def chosen(self) -> dict[str, Any]:
        """What each parameter that was left at "auto" came to, as a value that it accepts."""
        return {
            name: getattr(self, name)
            for name, value in self.method
            if value == AUTO and hasattr(self, name)
        }

    @property
    def working_bytes(self) -> int:
        """As the method's, unless what was learned bears on it."""
        return self.method.working_bytes

    @property
    def from_examples(self) -> bool:
        """Whether it was learned from outlined examples, which no fit without them can replace."""
        return False

    @property
    def finding(self) -> str:
        """A sentence on what it takes the image to show, if its classes do not say so."""
        return ""

    @property
    def n_classes(self) -> int:
        """How many classes were found."""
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
