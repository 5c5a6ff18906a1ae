"""Class names as one line of ASCII, which any format's field for free text can hold."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

KEY = "class_names"


def to_line(names: Mapping[int, str]) -> str:
    """Return text such as "1:liver,2:left%20kidney"."""
    return ",".join(f"{number}:{quote(name, safe='')}" for number, name in names.items())


def from_line(line: str) -> dict[int, str]:
    return {int(number): unquote(name) for number, name in re.findall(r"(\d+):([^,]+)", line)}
