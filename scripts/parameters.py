"""Writes docs/parameters.md from the methods' declarations."""

from pathlib import Path

from napari_fuzzyseg.methods.parameters import Parameter, parameters_of
from napari_fuzzyseg.methods.registry import all_methods

PAGE = Path(__file__).parents[1] / "docs" / "parameters.md"
INTRODUCTION = """# Parameters

Every parameter is a keyword in Python, a key in a recipe, and an option on the command line, where
`n_classes` is `--n-classes`. `python scripts/parameters.py` writes this page.
"""


def page() -> str:
    """Return the page: what each method takes, then each parameter once."""
    lines = [INTRODUCTION, "| Method | Command line | Widget | Defaults |", "|---|---|---|---|"]
    users: dict[tuple[str, str, str], list[str]] = {}
    for name, method in all_methods().items():
        parameters = parameters_of(method)
        defaults = ", ".join(f"`{each.name}={each.default!r}`" for each in parameters)
        lines.append(f"| `{method.__name__}` | `{name}` | {method.title} | {defaults} |")
        for each in parameters:
            users.setdefault((each.name, _allowed(each), each.help), []).append(method.__name__)
    lines += ["", "| Parameter | Values | Meaning |", "|---|---|---|"]
    names = [name for name, _, _ in users]
    for (name, allowed, meaning), methods in sorted(users.items()):
        owners = f" ({', '.join(methods)})" if names.count(name) > 1 else ""
        lines.append(f"| `{name}`{owners} | {allowed} | {meaning} |")
    return "\n".join(lines) + "\n"


def _allowed(parameter: Parameter) -> str:
    if parameter.choices:
        return ", ".join(parameter.choices)
    if parameter.minimum is None:
        return {"boolean": "true, false", "text": "an index, a name, or auto"}.get(
            parameter.kind, parameter.kind
        )
    return parameter.limits + ", or auto" * parameter.allows_auto


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
