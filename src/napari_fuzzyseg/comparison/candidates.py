"""What can take part in a comparison, and what each is called."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_fuzzyseg.engine.checks import check_method
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.result import Result


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method or a model to run, or a finished result or label image.

    `guide` holds the scribbles with which a finished result was made, and `made_by` the method
    of a label image, where they are known.
    """

    name: str
    source: Any
    guide: Any = None
    made_by: Method | None = None
    notes: tuple[str, ...] = ()

    @property
    def method(self) -> Method | None:
        if isinstance(self.source, Model | Result):
            return self.source.method
        return self.source if isinstance(self.source, Method) else self.made_by

    @property
    def runs(self) -> bool:
        return isinstance(self.source, Method | Model)


def sweep(method: Method, parameter: str, values: Iterable[Any]) -> list[Method]:
    """Return the method once for each value of one parameter, to pass to `compare`.

    >>> compare(image, sweep(FCM(), "n_classes", range(2, 7)))
    """
    check_method(method, Method)
    return [method.replace(**{parameter: value}) for value in values]


def candidates_of(sources: Iterable[Any] | Mapping[str, Any]) -> list[Candidate]:
    """Name the entries of a list by what sets them apart. A mapping brings its own names."""
    if isinstance(sources, Method | Model | Result | str | type | np.ndarray):
        raise InputError("Pass a list of methods, such as [KMeans(), FCM()].")
    if isinstance(sources, Mapping):
        candidates = [Candidate(str(name), source) for name, source in sources.items()]
    else:
        candidates = [s if isinstance(s, Candidate) else Candidate("", s) for s in sources]
    if not candidates:
        raise InputError("There is nothing to compare. Choose at least one method.")
    for candidate in candidates:
        if not hasattr(candidate.source, "shape"):
            check_method(candidate.source, Method, Model, Result)
    methods = [c.method for c in candidates if c.method and not c.name]
    return _told_apart([replace(c, name=c.name or name_of(c.method, methods)) for c in candidates])


def name_of(method: Method | None, others: Iterable[Method]) -> str:
    """Return a method's name, with the parameters in which it differs from others of its kind."""
    if method is None:
        return "Labels"
    twins = [other for other in others if type(other) is type(method)]
    differing = [
        f"k={value}" if name == "n_classes" else _setting(name, value)
        for name, value in method
        if any(getattr(twin, name) != value for twin in twins)
    ]
    return " ".join([type(method).__name__, *filter(None, differing)])


def as_call(method: Method | None) -> str:
    """Return the Python expression of a method, without the parameters that are at default."""
    if method is None:
        return ""
    changed = method.model_dump(exclude_defaults=True).items()
    return f"{type(method).__name__}({', '.join(f'{name}={value!r}' for name, value in changed)})"


def _setting(name: str, value: Any) -> str:
    if isinstance(value, tuple):
        return "+".join(value)
    return value if name == "color_space" else f"{name}={value}"


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    seen: Counter[str] = Counter()
    named = []
    for candidate in candidates:
        name = candidate.name
        while seen[name]:
            seen[candidate.name] += 1
            name = f"{candidate.name} ({seen[candidate.name]})"
        seen[name] += 1
        named.append(replace(candidate, name=name))
    return named
