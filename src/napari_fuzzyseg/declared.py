"""The base of everything that is declared once and stored in recipes."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from napari_fuzzyseg.errors import InputError


class Declared(BaseModel):
    """Immutable, keyword-only, checked plain data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_explain(error, type(self))) from None

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some fields changed."""
        return type(self)(**(dict(self) | changes))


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
