"""What one part of a file's metadata says about its image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from napari_fuzzyseg.image.units import MICROMETRE, convert, is_length, unit_symbol


@dataclass(frozen=True)
class Statement:
    """Pixel sizes and the first pixel's position by axis letter, in `unit`, and what else is said.

    `source` names it in a note. `default_depth` is the Z step that its format implies where it
    states none. `annotation` holds the entries that only this package writes.
    """

    source: str
    sizes: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = MICROMETRE
    origin: Mapping[str, float] = field(default_factory=dict)
    channel_names: Sequence[str] = ()
    frame_interval: float | None = None
    default_depth: float | None = None
    annotation: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def positive(value: Any, scale: float = 1) -> float | None:
    """Return the magnitude of a stated number, or None for 0 and anything that is no number."""
    try:
        magnitude = abs(float(value)) * scale
    except (TypeError, ValueError):
        return None
    if not 0 < magnitude < math.inf:
        return None
    return magnitude if scale == 1 else float(f"{magnitude:.15g}")  # without the product's rounding


def stated_sizes(x: Any, y: Any, z: Any = None, scale: float = 1) -> dict[str, float]:
    """Return those of three pixel sizes that are stated."""
    sizes = {"X": positive(x, scale), "Y": positive(y, scale), "Z": positive(z, scale)}
    return {letter: size for letter, size in sizes.items() if size}


def in_unit(length: float, spelt: str | None, unit: str | None) -> float:
    """Return a length in another unit, or as it is if either is no unit of length."""
    own = unit_symbol(spelt or "")
    if own and unit and own != unit and is_length(own) and is_length(unit):
        return convert(length, own, unit)
    return length


def in_seconds(value: Any, spelt: str) -> float | None:
    """Return a stated interval in seconds, or None if its unit is not one of time."""
    name = spelt.lower().replace("\N{GREEK SMALL LETTER MU}", "u").replace("µ", "u")
    seconds = next((each for start, each in _SECONDS.items() if name.startswith(start)), None)
    return positive(value, seconds) if seconds else None


_SECONDS = {"s": 1, "ms": 1e-3, "milli": 1e-3, "us": 1e-6, "micros": 1e-6, "ns": 1e-9}
_SECONDS |= {"min": 60, "h": 3600, "d": 86400}
