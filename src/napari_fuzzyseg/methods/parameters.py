"""Parameters that methods share, and the description from which forms and options are made."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from napari_fuzzyseg.image.color_spaces import ColorSpaceName

AUTO = "auto"
MAX_CLASSES = 255


def basic(title: str, help_text: str, **limits: Any) -> Any:
    """Declare a parameter that a widget always shows."""
    return Field(title=title, description=help_text, **limits)


def advanced(title: str, help_text: str, **limits: Any) -> Any:
    """Declare a parameter that a widget folds away."""
    return Field(title=title, description=help_text, json_schema_extra={"advanced": True}, **limits)


def _spelled_plainly(name: Any) -> Any:
    if not isinstance(name, str):
        return name
    return name.lower().replace("gray", "grey").replace("normalised", "normalized")


def _split_names(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


ClassCount = Annotated[int, Field(ge=2, le=MAX_CLASSES)]
NClasses = Annotated[
    ClassCount | Literal["auto"],
    basic("Classes", "How many classes to find. Auto takes it from the image."),
]
FixedNClasses = Annotated[ClassCount, basic("Classes", "How many classes to find.")]
ColorSpace = Annotated[
    ColorSpaceName,
    BeforeValidator(_spelled_plainly),
    basic(
        "Colour space",
        "The space in which pixels are compared. Auto suits the method and the image. "
        "Grey, pca, channels and balanced work on any image; the others need RGB.",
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
Fuzziness = Annotated[
    float,
    advanced(
        "Fuzziness", "How softly classes overlap. Near 1, memberships are crisp.", gt=1, le=10
    ),
]
MaxIter = Annotated[int, advanced("Iterations", "The most iterations to run.", ge=1, le=100_000)]
Tol = Annotated[
    float,
    advanced(
        "Tolerance",
        "Stop when no centre moves by this share of the intensity range. 0 runs all iterations.",
        ge=0,
        le=1,
    ),
]
Seed = Annotated[
    int, advanced("Seed", "Seeds the pixel sample and the starting centres.", ge=0, le=2**31 - 1)
]
MinSize = Annotated[
    int,
    advanced(
        "Smallest region",
        "Regions with fewer pixels than this join the class around them. 0 keeps all.",
        ge=0,
        le=1_000_000,
    ),
]

Kind = Literal["integer", "number", "boolean", "choice", "names"]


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


def parameters_of(method: type[BaseModel]) -> list[Parameter]:
    """Describe a method's parameters, the basic ones first."""
    schemas = method.model_json_schema()["properties"]
    described = [
        _describe(name, schemas[name], field.default) for name, field in method.model_fields.items()
    ]
    return sorted(described, key=lambda parameter: parameter.advanced)


def _describe(name: str, schema: dict[str, Any], default: Any) -> Parameter:
    options = schema.get("anyOf", [schema])
    value = next(option for option in options if option.get("const") != AUTO)
    kinds: dict[str, Kind] = {"string": "choice", "array": "names"}
    return Parameter(
        name=name,
        title=schema["title"],
        help=schema["description"],
        kind=kinds.get(value["type"], value["type"]),
        default=default,
        advanced=schema.get("advanced", False),
        allows_auto=len(options) > 1,
        choices=tuple(value.get("enum", ())),
        minimum=value.get("minimum", value.get("exclusiveMinimum")),
        maximum=value.get("maximum"),
        minimum_excluded="exclusiveMinimum" in value,
    )
