"""The three places in which a TIFF states its pixel size: OME-XML, ImageJ's notes, and tags."""

from typing import Any
from xml.etree import ElementTree

import tifffile

from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import LENGTHS, MICROMETRE, convert, is_length, unit_symbol

Calibration = tuple[dict[str, float], str | None]

_ASCII_SPELLINGS = {MICROMETRE: "micron", "in": "inch", "Å": r"\u00C5"}
_TAG_UNITS = {2: "in", 3: "cm", 4: "mm", 5: MICROMETRE}
_PLACEHOLDER_DPI = (1, 72, 96)
_LEAST_DPI = 50  # below any scanner's: there, the inch is only the default of the format


def read_calibration(tiff: tifffile.TiffFile) -> Calibration:
    """Return the pixel size by axis letter, and its unit."""
    if tiff.ome_metadata and (found := _from_ome(tiff.ome_metadata))[0]:
        return found
    page: Any = tiff.series[0].keyframe
    sizes = {}
    for letter in "XY":
        pixels, length = page.tags.valueof(f"{letter}Resolution", (0, 0))
        if pixels and length:
            sizes[letter] = length / pixels
    # Scripts often pass tifffile ImageJ's keys without asking for ImageJ's format.
    notes = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
    if "unit" in notes or isinstance(notes.get("spacing"), int | float):
        return _from_imagej(notes, sizes)
    if "X" not in sizes or (
        page.resolutionunit <= 2 and round(1 / sizes["X"], 1) in _PLACEHOLDER_DPI
    ):
        return {}, None
    unit = _TAG_UNITS.get(page.resolutionunit)
    return sizes, None if unit == "in" and 1 / sizes["X"] < _LEAST_DPI else unit


def imagej_options(image: Image) -> dict[str, Any]:
    """Return the keywords with which tifffile writes a calibrated ImageJ file."""
    metadata: dict[str, Any] = {"axes": image.axes}
    if not (sizes := _stated_sizes(image)):
        return {"imagej": True, "metadata": metadata}
    unit = image.unit or "pixel"
    metadata["unit"] = _ASCII_SPELLINGS.get(unit, unit).encode("ascii", "backslashreplace").decode()
    if "Z" in sizes:
        metadata["spacing"] = sizes["Z"]
    return {"imagej": True, "metadata": metadata, "resolution": (1 / sizes["X"], 1 / sizes["Y"])}


def ome_options(image: Image) -> dict[str, Any]:
    """Return the keywords with which tifffile writes a calibrated OME-TIFF."""
    # A fixed identifier, so that the same labels give the same bytes.
    metadata: dict[str, Any] = {"axes": image.axes, "UUID": "00000000-0000-0000-0000-000000000000"}
    for letter, size in _stated_sizes(image).items():
        metadata[f"PhysicalSize{letter}"] = size
        metadata[f"PhysicalSize{letter}Unit"] = image.unit if image.unit in LENGTHS else "pixel"
    return {"ome": True, "metadata": metadata}


def _stated_sizes(image: Image) -> dict[str, float]:
    letters = spatial_letters(image.axes)
    return dict(zip(letters, image.spacing, strict=True)) if image.is_calibrated else {}


def _from_ome(xml: str) -> Calibration:
    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    sizes = {a: float(stated[key]) for a in "XYZ" if (key := f"PhysicalSize{a}") in stated}
    return _in_one_unit(sizes, {a: stated.get(f"PhysicalSize{a}Unit", MICROMETRE) for a in "XYZ"})


def _from_imagej(notes: dict[str, Any], sizes: dict[str, float]) -> Calibration:
    # ImageJ leaves out a size of 1 and a unit that equals that of X.
    depth = notes.get("spacing", 1)
    if not isinstance(depth, int | float):
        return {}, None
    sizes = {"X": 1.0, "Y": 1.0, "Z": abs(float(depth))} | sizes
    unit = notes.get("unit", "pixel")
    return _in_one_unit(sizes, {a: str(notes.get(f"{a.lower()}unit", unit)) for a in "XYZ"})


def _in_one_unit(sizes: dict[str, float], spelt: dict[str, str]) -> Calibration:
    units = {letter: unit_symbol(unit) or "" for letter, unit in spelt.items()}
    unit = units["X"]
    for letter, own in units.items():
        if letter in sizes and own != unit and is_length(own) and is_length(unit):
            sizes[letter] = convert(sizes[letter], own, unit)
    return sizes, unit or None
