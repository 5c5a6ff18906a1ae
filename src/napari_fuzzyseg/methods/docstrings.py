"""Completes a method's numpydoc docstring from its declaration."""

import re
from inspect import cleandoc
from textwrap import fill
from typing import TYPE_CHECKING

from napari_fuzzyseg.methods.parameters import AUTO, Parameter, parameters_of

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.base import Method

_WIDTH = 92
_FIRST_SECTION = re.compile(r"\n\n(?=\w[\w ]*\n-+\n)|$")
_TYPES = {
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "names": "sequence of str",
    "text": "int or str",
}


def full_docstring(method: type["Method"]) -> str:
    """Put what it is good for, Parameters and Returns between a method's summary and the rest."""
    summary, rest = _FIRST_SECTION.split(cleandoc(method.__doc__ or ""), maxsplit=1)
    parts = [
        summary,
        fill(getattr(method, "good_for", ""), _WIDTH),
        "\n".join(["Parameters", "-" * 10, *map(_parameter, parameters_of(method))]),
        "\n".join(["Returns", "-" * 7, method.__name__, _indented(_returns(method))]),
        rest,
    ]
    return "\n\n".join(filter(None, parts))


def _parameter(parameter: Parameter) -> str:
    kind = _TYPES.get(parameter.kind) or "{" + ", ".join(map(repr, parameter.choices)) + "}"
    auto = f" or {AUTO!r}" * parameter.allows_auto
    limits = f" Range: {parameter.limits}." if parameter.limits else ""
    heading = f"{parameter.name} : {kind}{auto}, default {parameter.default!r}"
    return f"{heading}\n{_indented(parameter.help + limits)}"


def _returns(method: type["Method"]) -> str:
    held = [f"`labels` of {'objects' if method.finds_objects else 'classes'}"]
    held += ["`memberships`", "`uncertainty`"] * method.fuzzy
    held += ["`oversegmentation`"] * method.oversegments
    held += [f"`maps[{name!r}]`" for name in method.maps]
    if method.recut_parameter:
        held.append(f"`recut({method.recut_parameter})`")
    scribbles = " It uses scribbles, if there are any." * method.guided
    if method.needs_scribbles:
        scribbles = " It needs scribbles."
    if method.needs_seeds:
        scribbles = " It needs seeds."
    return f"A method for `segment` or `fit`.{scribbles} Its result holds {', '.join(held)}."


def _indented(text: str) -> str:
    return fill(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")
