"""A method with its parameters, as text."""

from collections.abc import Iterable
from typing import Any

from napari_fuzzyseg.methods.base import Method


def call_of(method: Method) -> str:
    """Return the call that makes a method, with only the parameters that are not defaults."""
    changed = method.model_dump(exclude_defaults=True).items()
    return f"{type(method).__name__}({', '.join(f'{name}={value!r}' for name, value in changed)})"


def name_among(method: Method, others: Iterable[Method]) -> str:
    """Return a method's name, with the parameters in which it differs from others of its kind."""
    twins = [other for other in others if type(other) is type(method)]
    differing = [
        _setting(name, value)
        for name, value in method
        if any(getattr(twin, name) != value for twin in twins)
    ]
    return " ".join([type(method).__name__, *filter(None, differing)])


def _setting(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return "+".join(value)
    return {"n_classes": "k=", "color_space": ""}.get(name, f"{name}=") + str(value)
