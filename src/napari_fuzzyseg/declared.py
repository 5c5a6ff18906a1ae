"""The base of everything that is declared once and stored in recipes."""

import operator
from difflib import get_close_matches
from functools import reduce
from inspect import Parameter, Signature
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from napari_fuzzyseg.brief_help import BriefHelp
from napari_fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)  # which has no public name

ADVANCED: dict[str, Any] = {"advanced": True}
"""Marks a field that most users leave alone."""


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,))
class _DeclaredType(BriefHelp, ModelMetaclass):
    """Gives a class its fields as a signature, both for editors and for `inspect`."""

    @property
    def __signature__(cls) -> Signature:
        return Signature([_keyword(*item) for item in fields_of(cls).items()])

    @__signature__.setter
    def __signature__(cls, _: object) -> None:
        """Decline pydantic's signature, which spells out every constraint."""


class Declared(BaseModel, metaclass=_DeclaredType):
    """Immutable, keyword-only, checked plain data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    _shown_in_help: ClassVar[tuple[str, ...]] = ("replace",)

    if not TYPE_CHECKING:  # editors would show this signature in place of the fields

        def __init__(self, /, **fields):
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise InputError(_explain(error, type(self))) from None

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some fields changed."""
        return type(self)(**(dict(self) | changes))


def fields_of(cls: Any) -> dict[str, FieldInfo]:
    """Return the fields of a declared class, the advanced ones last."""
    return dict(sorted(cls.model_fields.items(), key=lambda item: is_advanced(item[1])))


def is_advanced(field: FieldInfo) -> bool:
    return field.json_schema_extra == ADVANCED


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """Return the members of a union, or else the type itself."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _keyword(name: str, field: FieldInfo) -> Parameter:
    default = Parameter.empty if field.is_required() else field.default
    annotation = reduce(operator.or_, map(_unconstrained, alternatives(field.annotation)))
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _unconstrained(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return origin[tuple(map(_unconstrained, arguments))]
    return arguments[0] if origin is Annotated else annotation


def _explain(error: ValidationError, cls: type[BaseModel]) -> str:
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        name = str(problem["loc"][0]) if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            close = get_close_matches(name, cls.model_fields, n=1)
            hint = f"use {close[0]!r}" if close else f"use {', '.join(cls.model_fields)}"
            problems[f"{name!r}"] = [f"is unknown; {hint}"]
        elif problem["type"] == "missing":
            problems[f"{name!r}"] = ["is missing"]
        elif problem["type"] == "value_error":
            problems[f"{name}:" if name else ""] = [reason]
        else:
            problems.setdefault(f"{name}={problem['input']!r:.60}", []).append(reason)
    listed = (f"{subject} {', or '.join(reasons)}".strip() for subject, reasons in problems.items())
    return f"{cls.__name__}: {'; '.join(listed)}."
