"""Units, under the one spelling that tables, OME and napari all take."""

import math
from typing import Any

from napari_fuzzyseg.errors import InputError

MICROMETRE = "\N{MICRO SIGN}m"
LENGTHS = ("m", "cm", "mm", MICROMETRE, "nm", "Å", "in")

# ImageJ's spellings and the commonest others, which spare most runs the start of pint.
_SPELLINGS: dict[str, str | None] = {
    **{symbol.lower(): symbol for symbol in LENGTHS},
    **dict.fromkeys(("um", "\N{GREEK SMALL LETTER MU}m", r"\u00b5m"), MICROMETRE),
    **dict.fromkeys(("micron", "microns", "micrometer"), MICROMETRE),
    **dict.fromkeys(("pixel", "pixels", "px", "")),
    r"\u00c5": "Å",
}


def parse_spacing(text: str) -> tuple[float, ...]:
    """Read pixel sizes as a user types them."""
    try:
        sizes = tuple(map(float, text.split(",")))
    except ValueError:
        sizes = ()
    if not sizes or not all(0 < size < math.inf for size in sizes):
        raise InputError("Give the spacing as positive numbers, such as 0.5 or 2,0.5,0.5.")
    return sizes


def unit_symbol(spelt: str) -> str | None:
    """Return a unit's usual symbol, None for pixels, and an unknown unit as it is."""
    if spelt.lower() in _SPELLINGS:
        return _SPELLINGS[spelt.lower()]
    if not is_length(spelt):
        return spelt
    symbol = _registry().get_symbol(spelt)
    return _SPELLINGS.get(symbol.lower(), symbol)


def unit_name(symbol: str) -> str:
    """Return a length's full name, and any other unit as it is."""
    if symbol == MICROMETRE:
        return "micrometer"
    return _registry().get_name(symbol) if is_length(symbol) else symbol


def is_length(unit: str | None) -> bool:
    """Tell whether a unit can be converted to metres."""
    if unit is None or unit in LENGTHS:
        return unit is not None
    known = unit.isalpha() and unit in _registry()
    return known and _registry().Unit(unit).is_compatible_with("m")


def convert(value: float, unit: str, new_unit: str) -> float:
    """Return a value in another unit of the same kind."""
    return value if unit == new_unit else float(_registry().convert(value, unit, new_unit))


def _registry() -> Any:
    import pint  # takes a third of a second

    return pint.get_application_registry()
