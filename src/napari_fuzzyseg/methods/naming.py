"""A method with its parameters, as text."""

from collections.abc import Iterable
from typing import Any

from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.parameters import parameters_of


def call_of(method: Method) -> str:
    """Return the call that makes a method, with only the parameters that are not defaults."""
    changed = method.model_dump(exclude_defaults=True).items()
    return f"{type(method).__name__}({', '.join(f'{name}={value!r}' for name, value in changed)})"


def name_among(method: Method, others: Iterable[Method]) -> str:
    """Return the name that programs go by, with what sets a method apart from its kind."""
    prefixes = {"n_classes": "k=", "color_space": ""}
    settings = [_setting(prefixes.get(n, f"{n}="), v) for n, v in _differences(method, others)]
    return " ".join([type(method).__name__, *filter(None, settings)])


def title_among(method: Method, others: Iterable[Method]) -> str:
    """Return the same for people, in the words of the menu and of the method's form."""
    prefixes = {each.name: f"{each.title.lower()} " for each in parameters_of(type(method))}
    prefixes["color_space"] = ""
    settings = [
        f"{value} classes" if name == "n_classes" else _setting(prefixes[name], value)
        for name, value in _differences(method, others)
    ]
    return ", ".join([method.title, *filter(None, settings)])


def _differences(method: Method, others: Iterable[Method]) -> list[tuple[str, Any]]:
    twins = [other for other in others if type(other) is type(method)]
    return [(n, value) for n, value in method if any(getattr(twin, n) != value for twin in twins)]


def _setting(prefix: str, value: Any) -> str:
    return "+".join(value) if isinstance(value, tuple) else f"{prefix}{value}"
