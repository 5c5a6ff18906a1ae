"""GeoJSON in pixels, with the keys that QuPath adds to it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.outlines.outline import Outline, closed_ring, outlines_of, stated_label
from napari_fuzzyseg.io.outlines.tracing import Polygon

# Measurements, since QuPath keeps them on any object.
_OBJECT_NUMBER, _CLASS_NUMBER = "FuzzySeg object", "FuzzySeg class"
_DETECTIONS = ("detection", "cell", "PathDetectionObject", "PathCellObject")
_CONTAINERS = ("root", "tmaCore", "tma_core", "PathRootObject", "TMACoreObject")
_WORKING_REGION = "Region*"  # QuPath's class for an area in which to annotate


def write(path: Path, labelled: Labelled) -> None:
    """Write objects as detections, and classes as annotations."""
    features = ",\n".join(
        json.dumps(_feature(outline), separators=(",", ":")) for outline in outlines_of(labelled)
    )
    path.write_bytes(f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'.encode())


def _feature(outline: Outline) -> dict[str, Any]:
    polygons = [[ring.tolist() for ring in polygon] for polygon in outline.polygons]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    if outline.z or outline.t:
        geometry["plane"] = {"c": -1, "z": outline.z, "t": outline.t}
    properties: dict[str, Any] = {
        "objectType": "detection" if outline.is_object else "annotation",
        "measurements": {_OBJECT_NUMBER if outline.is_object else _CLASS_NUMBER: outline.label},
    }
    if outline.class_name:
        parts = [part.strip() for part in outline.class_name.split(":") if part.strip()]
        named = {"names": parts} if len(parts) > 1 else {"name": outline.class_name}
        properties["classification"] = {**named, "color": outline.color}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def read(data: bytes) -> list[Outline]:
    """Read a collection, a list of features, a feature or a bare geometry."""
    return list(_outlines_in(json.loads(data)))


def _outlines_in(item: Any) -> Iterator[Outline]:
    if isinstance(item, list):
        for each in item:
            yield from _outlines_in(each)
    elif not isinstance(item, dict) or not {"features", "geometry", "type"} & set(item):
        raise InputError("It is not GeoJSON. In QuPath, use File > Export objects as GeoJSON.")
    elif "features" in item:
        yield from _outlines_in(item["features"])
    else:
        yield from _feature_outlines(item if "geometry" in item else {"geometry": item})


def _feature_outlines(feature: Mapping[str, Any]) -> Iterator[Outline]:
    properties, geometry = feature.get("properties") or {}, feature["geometry"] or {}
    yield from _outlines_in(properties.get("childObjects", []))
    # QuPath 0.2 has the type as the id, and 0.3 spells its key otherwise.
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    if kind in _CONTAINERS:
        return
    measured = properties.get("measurements") or {}
    if isinstance(measured, list):  # before 0.4
        measured = {each["name"]: each["value"] for each in measured}
    is_object = kind in _DETECTIONS or _OBJECT_NUMBER in measured
    plane, name = geometry.get("plane", {}), _class_name(properties.get("classification"))
    yield Outline(
        polygons=_polygons(geometry),
        t=int(plane.get("t", 0)),
        z=int(plane.get("z", 0)),
        label=stated_label(measured.get(_OBJECT_NUMBER if is_object else _CLASS_NUMBER)),
        is_object=is_object if is_object or _CLASS_NUMBER in measured else None,
        is_region=name == _WORKING_REGION,
        class_name="" if name == _WORKING_REGION else name,
        nucleus=_polygons(feature.get("nucleusGeometry") or {}),
    )


def _polygons(geometry: Mapping[str, Any]) -> list[Polygon]:
    match geometry.get("type"):
        case "GeometryCollection":
            return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
        case "MultiPolygon":
            polygons = geometry["coordinates"]
        case "Polygon":
            polygons = [geometry["coordinates"]]
        case _:
            return []
    return [[closed_ring(ring) for ring in polygon if ring] for polygon in polygons if any(polygon)]


def _class_name(classification: Any) -> str:
    """A derived class, such as "Tumor: Positive", is stored as its parts."""
    if isinstance(classification, dict):
        classification = classification.get("names") or classification.get("name")
    parts = classification if isinstance(classification, list) else [classification or ""]
    return ": ".join(map(str, parts))
