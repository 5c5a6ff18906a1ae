"""OME-XML, as far as it places an image and names its channels."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from napari_fuzzyseg.image.units import MICROMETRE, is_length, unit_symbol
from napari_fuzzyseg.io.tiff.statement import Statement, in_seconds, in_unit, positive

NAMESPACE = "napari-fuzzyseg"


def metadata_file(tiff: Any) -> Path | None:
    """Return the file that holds the OME-XML, if this one has only pixels."""
    if not tiff.pages or "BinaryOnly" not in (xml := tiff.ome_metadata or ""):
        return None
    pointer = ElementTree.fromstring(xml).find("{*}BinaryOnly")
    if pointer is None:
        return None
    return Path(tiff.filehandle.dirname, pointer.get("MetadataFile", ""))


def plainly_describes_one_image(xml: str) -> bool:
    """Tell, without parsing it, that it has one image in one file, and no further axes."""
    files = set(re.findall(r"""FileName=["']([^"']*)""", xml))
    return xml.count("DimensionOrder=") == 1 and len(files) <= 1 and "ModuloAlong" not in xml


def statement(tiff: Any, number: int, name: str) -> Statement | None:
    """Return what is said of the image that is the `number`th of those whose pixels are there."""
    try:
        root = ElementTree.fromstring(tiff.ome_metadata or "")
    except ElementTree.ParseError:
        return None
    images = root.findall("{*}Image")
    images = [image for image in images if _has_pixels(image, root, tiff)] or images
    named = [image for image in images if image.get("Name") == name]
    image = next(iter(named if len(named) == 1 else images[number:]), None)
    if image is None or (pixels := image.find("{*}Pixels")) is None:
        return None
    unit = unit_symbol(pixels.get("PhysicalSizeXUnit", MICROMETRE))
    sizes = {
        letter: in_unit(size, pixels.get(f"PhysicalSize{letter}Unit", MICROMETRE), unit)
        for letter in "XYZ"
        if (size := positive(pixels.get(f"PhysicalSize{letter}")))
    }
    planes = pixels.findall("{*}Plane")
    increment = in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    if "Z" not in sizes and (step := _even_step(_depths(planes, unit))):
        sizes["Z"] = step
    return Statement(
        "OME-XML",
        sizes,
        unit,
        origin=next((_position(plane, unit) for plane in planes if _is_first(plane, "ZCT")), {}),
        channel_names=[c.get("Name") or c.get("Fluor", "") for c in pixels.findall("{*}Channel")],
        frame_interval=increment or _even_step(_times(planes)),
        annotation=_annotation(image, root),
    )


def _has_pixels(image: Element, root: Element, tiff: Any) -> bool:
    def is_there(file: Element | None) -> bool:
        if file is None or file.text == root.get("UUID"):
            return True
        return Path(tiff.filehandle.dirname, file.get("FileName", "")).is_file()

    return any(is_there(data.find("{*}UUID")) for data in image.iterfind("{*}Pixels/{*}TiffData"))


def _is_first(plane: Element, letters: str) -> bool:
    return all(plane.get(f"The{letter}", "0") == "0" for letter in letters)


def _position(plane: Element, unit: str | None) -> dict[str, float]:
    """Return a plane's position, unless it is in a stage's own steps."""
    spellings = {letter: plane.get(f"Position{letter}Unit", unit or "") for letter in "XYZ"}
    return {
        letter: in_unit(float(plane.attrib[f"Position{letter}"]), spelt, unit)
        for letter, spelt in spellings.items()
        if f"Position{letter}" in plane.attrib
        and ((own := unit_symbol(spelt)) == unit or (is_length(own) and is_length(unit)))
    }


def _depths(planes: list[Element], unit: str | None) -> list[float]:
    return sorted(_position(p, unit).get("Z", 0) for p in planes if _is_first(p, "CT"))


def _times(planes: list[Element]) -> list[float]:
    firsts = (plane for plane in planes if _is_first(plane, "CZ"))
    return sorted(in_seconds(p.get("DeltaT"), p.get("DeltaTUnit", "s")) or 0 for p in firsts)


def _even_step(values: list[float]) -> float | None:
    """Return the mean step of values, if each is within a tenth of it."""
    steps = np.diff(values)
    return positive(steps.mean()) if len(steps) and np.allclose(steps, steps.mean(), 0.1) else None


def _annotation(image: Element, root: Element) -> dict[str, str]:
    linked = {reference.get("ID") for reference in image.iterfind("{*}AnnotationRef")}
    return {
        entry.attrib["K"]: entry.text or ""
        for each in root.iterfind("{*}StructuredAnnotations/{*}MapAnnotation")
        if each.get("ID") in linked and each.get("Namespace") == NAMESPACE
        for entry in each.iterfind("{*}Value/{*}M")
    }
