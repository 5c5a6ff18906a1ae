"""Units of length, under the one spelling that tables, OME and napari all take."""

MICROMETRE = "µm"
METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, MICROMETRE: 1e-6, "nm": 1e-9, "Å": 1e-10, "in": 0.0254}

_SPELLINGS: dict[str, str | None] = {
    **dict.fromkeys(("um", "μm", r"\u00b5m", "micron", "microns"), MICROMETRE),
    **dict.fromkeys(("micrometer", "micrometre"), MICROMETRE),
    **dict.fromkeys(("pixel", "pixels", "px", "")),
    "inch": "in",
    r"\u00c5": "Å",
}


def plain_unit(spelt: str) -> str | None:
    """Return a unit's usual symbol, None for pixels, and an unknown unit as it is."""
    return _SPELLINGS.get(spelt.lower(), spelt)
