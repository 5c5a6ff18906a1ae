"""Weighs what a TIFF says in several places into one geometry, and names for the channels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_fuzzyseg.image.axes import SPATIAL_AXES
from napari_fuzzyseg.image.geometry import scaling
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import MICROMETRE, is_length
from napari_fuzzyseg.io import class_names
from napari_fuzzyseg.io.tiff import imagej, ome, vendors
from napari_fuzzyseg.io.tiff.contents import Stack
from napari_fuzzyseg.io.tiff.statement import Statement, in_unit

_TAG_UNITS = {2: "in", 3: "cm", 4: "mm", 5: MICROMETRE}
_PER_INCH = {"in": 1, "cm": 2.54}
_SCREEN_DPI = (72, 96)
_PRINT_DPI = (100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 600)
_LEAST_DPI = 50  # below any scanner's: there, the inch is only the default of the format
_COARSEST = 1  # pixel per cm; no microscope or scanner has fewer
_SAME_SIZE = 0.01


def read_statements(tiff: Any, stack: Stack) -> list[Statement]:
    """Return all that a file says of an image, the most trusted first."""
    tag_sizes = {}
    for letter in "XY":
        pixels, length = stack.keyframe.tags.valueof(f"{letter}Resolution", (0, 0))
        if pixels and length:
            tag_sizes[letter] = length / pixels
    is_split = stack.series.kind == "mmstack" and stack.position  # the XML has an image for each
    number = stack.position[0][1] if is_split else stack.number
    from_ome = ome.statement(tiff, number, stack.series.name)
    from_imagej = imagej.statement(tiff, stack, tag_sizes)
    statements = [*filter(None, [from_ome]), *vendors.statements(tiff, stack)]
    if tiff.is_mmstack:  # which fills the other places with 1 µm if it knows no size
        return statements
    if from_imagej.sizes:
        return [*statements, from_imagej]
    return [*statements, from_imagej, _from_tags(tag_sizes, stack)]


def own_annotation(statements: Sequence[Statement]) -> dict[str, str]:
    return {key: value for each in statements for key, value in each.annotation.items()}


def described(image: Image, statements: Sequence[Statement]) -> Image:
    """Return an image with the geometry, the names and the interval that its file gives."""
    names = (s.channel_names for s in statements if len(s.channel_names) == image.n_channels)
    image = image.replace(
        channel_names=next((each for each in names if any(each)), ()),
        frame_interval=next((s.frame_interval for s in statements if s.frame_interval), None),
        **_geometry(image, statements),
    )
    annotation = own_annotation(statements)
    if class_names.KEY in annotation:
        image = image.replace(class_names=class_names.from_line(annotation[class_names.KEY]))
    if "affine" in annotation:
        stated = image
        affine = np.array(annotation["affine"].split(), float).reshape(4, 4)
        image = image.replace(affine=affine, coordinates=annotation["coordinates"])
        if not (image.unknown_steps or np.allclose(stated.spacing, image.spacing, _SAME_SIZE, 0)):
            note = "The file's pixel size differs from that of its affine, which was used."
            image = image.replace(notes=(*image.notes, note))
    if sorted(order := annotation.get("axes", "")) == sorted(image.axes):
        image = image.in_order(order)
    return image.replace(is_labels=True) if annotation.get("content") == "labels" else image


def _geometry(image: Image, statements: Sequence[Statement]) -> dict[str, Any]:
    """Return the keywords of `Image` that place it."""
    sized = sorted((s for s in statements if "X" in s.sizes), key=lambda s: s.unit is None)
    if sized:
        best = sized[0]
        alike = [s for s in statements if s is best or (is_length(s.unit) and is_length(best.unit))]
        sizes = {a: in_unit(n, s.unit, best.unit) for s in alike[::-1] for a, n in s.sizes.items()}
        sizes["Y"] = best.sizes.get("Y", sizes["X"])
        notes = [note for other in alike for note in _disagreement(best, other, sizes, image.axes)]
    else:
        best = next(
            (s for s in statements if s.origin and s.unit is None), Statement("", unit=None)
        )
        sizes, notes = dict.fromkeys(SPATIAL_AXES, 1.0), [n for s in statements for n in s.notes]
    affine: Any = scaling({"Z": best.default_depth or sizes["X"]} | sizes)
    # A plane lies at z = 0 whatever the focus was, so that it meets others of the same field.
    affine[:3, 3] = [best.origin.get(a, 0) if a in image.axes else 0 for a in SPATIAL_AXES]
    return {
        "affine": affine,
        "coordinates": "stage" if affine[:3, 3].any() else "image",  # 0 is every writer's default
        "unit": best.unit,
        "unknown_steps": "" if "Z" in sizes else "Z",
        "notes": (*image.notes, *notes[:1]),
    }


def _disagreement(
    best: Statement, other: Statement, used: dict[str, float], axes: str
) -> list[str]:
    return [
        f"The file states two pixel sizes along {letter}. {used[letter]:g} {best.unit}, from its "
        f"{best.source}, was used, and not {size:g} {other.unit}, from its {other.source}."
        for letter, size in other.sizes.items()
        if letter in axes
        and not math.isclose(in_unit(size, other.unit, best.unit), used[letter], rel_tol=_SAME_SIZE)
    ]


def _from_tags(sizes: dict[str, float], stack: Stack) -> Statement:
    """Read the resolution tags, which most programs fill in for a screen or a printer."""
    nothing = Statement("resolution tags")
    if sizes.get("X", 1) == 1 and stack.keyframe.resolutionunit <= 3:
        return nothing
    unit = _TAG_UNITS.get(stack.keyframe.resolutionunit)
    resolution = 1 / sizes.get("X", 1)
    dpi = round(resolution * _PER_INCH.get(unit or "in", 0))
    outcome = "so it is not used as a pixel size."
    if dpi in _SCREEN_DPI:
        return nothing
    if unit is None or (unit == "in" and dpi < _LEAST_DPI):
        return replace(nothing, notes=(f"Its resolution of {resolution:g} has no unit, {outcome}",))
    if unit == "cm" and resolution < _COARSEST:
        size = f"{1 / resolution:g} cm a pixel"
        return replace(nothing, notes=(f"Its resolution of {size} is a placeholder, {outcome}",))
    if dpi in _PRINT_DPI:
        return replace(nothing, notes=(f"Its {dpi} dpi is a setting for print, {outcome}",))
    if stack.series.is_pyramidal or stack.series.kind == "qpi":  # a slide
        return replace(nothing, sizes={a: in_unit(n, unit, MICROMETRE) for a, n in sizes.items()})
    return replace(nothing, sizes=sizes, unit=unit)
