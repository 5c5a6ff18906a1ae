"""Parameters that methods share, and the description from which forms and options are made."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt
from pydantic.fields import FieldInfo

from napari_fuzzyseg.declared import ADVANCED, alternatives, fields_of, is_advanced
from napari_fuzzyseg.image.color_spaces import ColorSpaceName

AUTO = "auto"
MAX_CLASSES = 255
_CLASS_COUNTS = [2, 3, 4, 5, 6]


def basic(title: str, help_text: str, **limits: Any) -> Any:
    """Declare a parameter that a widget always shows. `examples` are the values of a sweep."""
    return Field(title=title, description=help_text, **limits)


def advanced(title: str, help_text: str, **limits: Any) -> Any:
    """Declare a parameter that a widget folds away."""
    return Field(title=title, description=help_text, json_schema_extra=ADVANCED, **limits)


def _spelled_plainly(name: Any) -> Any:
    if not isinstance(name, str):
        return name
    return name.lower().replace("gray", "grey").replace("normalised", "normalized")


def _split_names(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


def _index_or_name(channel: Any) -> Any:
    """Read what was typed into a form or on the command line."""
    if not isinstance(channel, str):
        return channel
    return int(channel) if re.fullmatch(r"\s*-?[0-9]+\s*", channel) else channel.strip() or AUTO


ClassCount = Annotated[int, Field(ge=2, le=MAX_CLASSES)]
NClasses = Annotated[
    ClassCount | Literal["auto"],
    basic(
        "Classes", "How many classes to find. Auto takes it from the image.", examples=_CLASS_COUNTS
    ),
]
FixedNClasses = Annotated[
    ClassCount, basic("Classes", "How many classes to find.", examples=_CLASS_COUNTS)
]
ColorSpace = Annotated[
    ColorSpaceName,
    BeforeValidator(_spelled_plainly),
    basic(
        "Colour space",
        "The space in which pixels are compared. Auto suits the method and the image. "
        "Grey, pca, channels and balanced work on any image; the others need RGB.",
        examples=["rgb", "lab", "hsv", "hue", "normalized_rgb", "grey"],
    ),
]
Components = Annotated[
    tuple[str, ...],
    BeforeValidator(_split_names),
    advanced(
        "Components",
        "The components of the colour space to use, such as 'a b' for Lab, 'PC1' for pca or "
        "'C1 C3' for channels. Empty means all.",
    ),
]
Channel = Annotated[
    NonNegativeInt | Annotated[str, Field(max_length=200)],
    BeforeValidator(_index_or_name),
    basic(
        "Channel",
        "What to segment: a channel's index from 0 or its name, or in an RGB image brightness, "
        "haematoxylin, eosin or DAB. Auto picks one and says which.",
    ),
]
Fuzziness = Annotated[
    float,
    advanced(
        "Fuzziness",
        "How softly classes overlap. Near 1, memberships are crisp.",
        gt=1,
        le=10,
        examples=[1.3, 1.6, 2, 3],
    ),
]
SmoothingRadius = Annotated[
    int,
    basic(
        "Smoothing",
        "The radius in pixels within which neighbours have a say. 0 keeps the finest detail.",
        ge=0,
        le=31,
    ),
]
MaxIter = Annotated[
    int,
    advanced(
        "Iterations", "The most iterations to run.", ge=1, le=100_000, examples=[1, 3, 10, 300]
    ),
]
Tol = Annotated[
    float,
    advanced(
        "Tolerance",
        "Stop when no centre moves by this share of the intensity range. 0 runs all iterations.",
        ge=0,
        le=1,
        examples=[0.01, 0.001, 0.0001],
    ),
]
Seed = Annotated[
    int,
    advanced(
        "Seed",
        "Seeds the pixel sample and the starting centres.",
        ge=0,
        le=2**31 - 1,
        examples=[0, 1, 2, 3],
    ),
]
MinSize = Annotated[
    int,
    advanced(
        "Smallest region",
        "Regions with fewer pixels than this join the class around them. 0 keeps all.",
        ge=0,
        le=1_000_000,
        examples=[0, 10, 50, 200],
    ),
]

Kind = Literal["integer", "number", "boolean", "choice", "names", "text"]
_KINDS: dict[Any, Kind] = {int: "integer", float: "number", bool: "boolean", tuple: "names"}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a method, as a form, a command line or a reference table needs it."""

    name: str
    title: str
    help: str
    kind: Kind
    default: Any
    advanced: bool
    allows_auto: bool
    choices: tuple[str, ...]
    minimum: float | None
    maximum: float | None
    minimum_excluded: bool
    sweep_values: tuple[Any, ...]

    @property
    def is_class_count(self) -> bool:
        return self.name == "n_classes"

    @property
    def limits(self) -> str:
        """The range of a number in words, such as "above 1 to 10"; empty if it has none."""
        if self.minimum is None:
            return ""
        high = "" if self.maximum is None else f" to {self.maximum:,}"
        return f"{'above ' * self.minimum_excluded}{self.minimum:,}{high}"


def parameters_of(method: type[BaseModel]) -> list[Parameter]:
    """Describe a method's parameters, the basic ones first."""
    return [_describe(name, field) for name, field in fields_of(method).items()]


def _describe(name: str, field: FieldInfo) -> Parameter:
    options = alternatives(field.annotation)
    value = FieldInfo.from_annotation(next(o for o in options if get_args(o) != (AUTO,)))
    origin = get_origin(value.annotation) or value.annotation
    bounds = {
        bound: getattr(constraint, bound)
        for constraint in (*field.metadata, *value.metadata)
        for bound in ("ge", "gt", "le")
        if hasattr(constraint, bound)
    }
    is_text = str in (FieldInfo.from_annotation(option).annotation for option in options)
    return Parameter(
        name=name,
        title=field.title or name,
        help=field.description or "",
        kind="text" if is_text else _KINDS.get(origin, "choice"),
        default=field.default,
        advanced=is_advanced(field),
        allows_auto=len(options) > 1 and not is_text,
        choices=get_args(value.annotation) if origin is Literal else (),
        minimum=None if is_text else bounds.get("ge", bounds.get("gt")),
        maximum=bounds.get("le"),
        minimum_excluded="gt" in bounds,
        sweep_values=tuple(field.examples or ()),
    )
