"""ImageJ's description of an image: its calibration in space, time and value."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.units import unit_symbol
from napari_fuzzyseg.io.tiff.contents import Stack
from napari_fuzzyseg.io.tiff.statement import Statement, in_seconds, in_unit, positive

PREFIX = "fuzzyseg_"
"""Starts the keys that only this package writes."""

_POLYNOMIALS = range(4)
_OPTICAL_DENSITY = 21
_NO_FUNCTION = 20
_SIGNED_16_BIT = [-32768, 1]

# By their numbers in ImageJ's CurveFitter.
_CURVES: dict[int, Callable[..., Array]] = {
    4: lambda x, a, b: a * np.exp(b * x),
    5: lambda x, a, b: a * x**b,
    6: lambda x, a, b: a * np.log(b * x),
    7: lambda x, a, b, c, d: d + (a - d) / (1 + (x / c) ** b),
    9: lambda x, a, b, c: a + b * np.log(x - c),
    10: lambda x, a, b, c, d: np.where((x < a) | (x >= d), 0, c * ((x - a) / (d - x)) ** (1 / b)),
    11: lambda x, a, b, c: a * np.exp(-b * x) + c,
    13: lambda x, a, b, c: a * (1 - np.exp(-b * x)) + c,
}


def script_keys(tiff: Any, stack: Stack) -> dict[str, Any]:
    """Return what a script passed to tifffile with this image, often ImageJ's keys."""
    described = (tiff.shaped_metadata or ()) if stack.series.kind == "shaped" else ()
    return described[stack.number] if stack.number < len(described) else {}


def statement(tiff: Any, stack: Stack, tag_sizes: dict[str, float]) -> Statement:
    """Return what the description says. The sizes along X and Y are those of the TIFF's tags."""
    keys = tiff.imagej_metadata or script_keys(tiff, stack)
    annotation = {k.removeprefix(PREFIX): str(v) for k, v in keys.items() if k.startswith(PREFIX)}
    spelt = str(keys.get("unit", "pixel"))
    unit, depth = unit_symbol(spelt), positive(keys.get("spacing"))
    # ImageJ leaves out a size of 1, and a unit that equals that of X.
    sizes = {"X": 1.0, "Y": 1.0} | tag_sizes | ({"Z": depth} if depth else {})
    sizes = {
        a: in_unit(n, str(keys.get(f"{a.lower()}unit", spelt)), unit) for a, n in sizes.items()
    }
    is_calibrated = depth or ("unit" in keys and "spacing" not in keys)
    origin = {
        letter: -pixels * sizes.get(letter, 1)
        for letter in "XYZ"
        if isinstance(pixels := keys.get(f"{letter.lower()}origin"), int | float)
    }
    return Statement(
        "ImageJ description",
        sizes if is_calibrated or keys.get("spacing") == 0 else {},
        unit,
        origin,
        _channel_names(keys.get("Labels", ()), stack),
        in_seconds(keys.get("finterval"), _unescaped(str(keys.get("tunit", "s")))),
        default_depth=1 if tiff.is_imagej and "unknown_steps" not in annotation else None,
        annotation=annotation,
    )


def value_table(tiff: Any, page: Any, as_labels: bool) -> tuple[Array | None, tuple[str, ...]]:
    """Return the real value of each stored one under a calibration function, and any note."""
    keys = tiff.imagej_metadata or {}
    function = keys.get("cf", _NO_FUNCTION)
    if function == _NO_FUNCTION or page.dtype not in (np.uint8, np.uint16):
        return None, ()
    coefficients = [keys[f"c{order}"] for order in range(5) if f"c{order}" in keys]
    stored = np.arange(np.iinfo(page.dtype).max + 1, dtype=float)
    if function == 0 and coefficients == _SIGNED_16_BIT:
        return (stored + coefficients[0]).astype(np.int16), ()
    if as_labels:
        return None, ()
    with np.errstate(all="ignore"):  # values outside a curve's domain are left out, as NaN
        if function in _POLYNOMIALS:
            real = np.polynomial.polynomial.polyval(stored, coefficients)
        elif function in _CURVES:
            real = _CURVES[function](stored, *coefficients)
        elif function == _OPTICAL_DENSITY and page.dtype == np.uint8:
            light = 255 - stored if page.photometric.name == "MINISWHITE" else stored
            real = np.log10(255 / np.maximum(light, 0.5))
        else:
            return None, (f"ImageJ's calibration function {function} is unknown, and not applied.",)
        return real.astype(np.float32), ()


def _channel_names(labels: Any, stack: Stack) -> list[str]:
    """Take the planes' labels for names if they differ by channel, and by nothing else."""
    labels = [labels] if isinstance(labels, str) else list(labels)
    if "C" not in stack.axes:
        return []
    n_channels = stack.shape[stack.axes.index("C")]
    names = [str(label).partition("\n")[0] for label in labels[:n_channels]]
    repeats = labels == labels[:n_channels] * (len(labels) // n_channels)
    are_counters = any(re.match(r"c:\d+/\d+", name) for name in names)  # as Bio-Formats gives
    return names if repeats and not are_counters else []


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), text)
