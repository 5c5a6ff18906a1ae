"""ImageJ's ROIs: a `.roi` file holds one, and a RoiSet is a zip archive of such files."""

import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import scipy
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.outlines.outline import Outline, closed_ring, outlines_of, stated_label

_OBJECT_NUMBER, _CLASS_NUMBER, _CLASS_NAME = "fuzzyseg_object", "fuzzyseg_class", "fuzzyseg_name"
_MOVE, _LINE, _CLOSE = 0, 1, 4  # steps of a Java path; 2 and 3 are Bézier curves of that degree
_LARGEST_SHORT = 2**15 - 1  # a plain ROI has 16-bit coordinates, and a composite one floats
_POINTS_PER_CURVE = 32
_NAME_WITH_POSITION = re.compile(r"(\d{4,})-\d{4,}-\d{4,}")  # as the ROI Manager gives it


def write(path: Path, labelled: Labelled) -> None:
    """Write a RoiSet, in which an outline with holes or in several pieces is a composite ROI."""
    stack = _stack_shape(labelled.image or labelled.labels)
    with zipfile.ZipFile(path, "w") as archive:
        for outline in outlines_of(labelled):
            roi = _roi(outline, stack)
            # A ZipInfo bears no date, so the same labels give the same bytes.
            entry = zipfile.ZipInfo(f"{roi.name}.roi")
            archive.writestr(entry, roi.tobytes(), zipfile.ZIP_DEFLATED)


def _roi(outline: Outline, stack: tuple[int, int, int]) -> ImagejRoi:
    rings = [ring[:-1] for ring in outline.rings]
    points = np.concatenate(rings)
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    roi = ImagejRoi(left=left, top=top, right=right, bottom=bottom)
    if len(rings) == 1 and max(right, bottom, len(points)) <= _LARGEST_SHORT:
        roi.roitype, roi.n_coordinates = ROI_TYPE.TRACED, len(points)
        roi.integer_coordinates = points - (left, top)
    else:
        path = np.concatenate([_path_of(ring) for ring in rings])
        roi.roitype, roi.multi_coordinates, roi.shape_roi_size = ROI_TYPE.RECT, path, len(path)
    if outline.color:
        roi.stroke_color = bytes([255, *outline.color])
    roi.properties = {_OBJECT_NUMBER if outline.is_object else _CLASS_NUMBER: outline.label} | (
        {_CLASS_NAME: quote(outline.class_name)} if outline.class_name else {}
    )
    # ImageJ wants distinct names, and makes file names of them.
    words = [str(outline.label), *re.findall(r"[^\W_]+", outline.class_name, re.ASCII)]
    t, z = (outline.t or 0) + 1, (outline.z or 0) + 1
    roi.name = "_".join([*words, *[f"t{t}"] * (stack[0] > 1), *[f"z{z}"] * (stack[1] > 1)])
    if sum(length > 1 for length in stack) > 1:
        roi.t_position, roi.z_position = t, z
    elif max(stack[:2]) > 1:
        roi.position = max(t, z)
    return roi


def _path_of(ring: Array) -> Array:
    steps = np.column_stack([np.full(len(ring), _LINE), ring])
    steps[0, 0] = _MOVE
    return np.append(steps, _CLOSE).astype(np.float32)


def read(data: bytes, like: Image) -> Outline:
    """Read one ROI. The image tells which plane a position in its stack is."""
    roi = ImagejRoi.frombytes(data)
    stated = dict(re.findall(r"(?m)^(fuzzyseg_\w+): *(\S+)", roi.props))
    is_object = _OBJECT_NUMBER in stated
    t, z = _plane(roi, _stack_shape(like))
    rings = _rings(roi)
    return Outline(
        polygons=[rings] if rings else [],
        t=t,
        z=z,
        label=stated_label(stated.get(_OBJECT_NUMBER if is_object else _CLASS_NUMBER)),
        is_object=is_object if is_object or _CLASS_NUMBER in stated else None,
        class_name=unquote(stated.get(_CLASS_NAME, "")) or f"Group {roi.group}" * (roi.group > 0),
    )


def _stack_shape(image: Image) -> tuple[int, int, int]:
    """Return the frames, slices and channels that ImageJ sees. RGB is one channel there."""
    lengths = dict(zip(image.axes, image.data.shape, strict=True))
    return lengths.get("T", 1), lengths.get("Z", 1), lengths.get("C", 1)


def _plane(roi: ImagejRoi, stack: tuple[int, int, int]) -> tuple[int | None, int | None]:
    """Positions count from 1, and 0 stands for all."""
    if roi.t_position or roi.z_position or roi.c_position:
        t, z = (at - 1 if at > 0 else None for at in (roi.t_position, roi.z_position))
        return t, z
    named = _NAME_WITH_POSITION.match(roi.name)
    position = roi.position or (int(named[1]) if named else 0)
    return divmod((position - 1) // stack[2], stack[1]) if position > 0 else (None, None)


def _rings(roi: ImagejRoi) -> list[Array]:
    if roi.multi_coordinates is not None:
        return [closed_ring(ring) for ring in _subpaths(roi.multi_coordinates.tolist()) if ring]
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return []
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        return [closed_ring(_rounded_box(roi))]
    is_area = roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
    if not (is_area and roi.n_coordinates):
        return []
    ring = closed_ring(roi.coordinates())
    return [_spline_through(ring) if roi.options & ROI_OPTIONS.SPLINE_FIT else ring]


def _subpaths(path: list[float]) -> Iterator[list[Array]]:
    """Walk a composite ROI's path, whose curves roifile does not follow."""
    ring: list[Array] = []
    at = 0
    while at < len(path):
        step = int(path[at])
        if not _MOVE <= step <= _CLOSE:
            raise InputError("A composite ROI in it is damaged. Save it again.")
        end = at + 1 + 2 * (0 if step == _CLOSE else max(step, 1))
        points, at = np.reshape(path[at + 1 : end], (-1, 2)), end
        if step == _MOVE:
            yield ring
            ring = []
        elif len(points) > 1:
            curve = scipy.interpolate.BPoly(np.vstack([ring[-1], points])[:, None], [0, 1])
            points = curve(np.linspace(0, 1, _POINTS_PER_CURVE))
        ring.extend(points)
    yield ring


def _rounded_box(roi: ImagejRoi) -> Array:
    """Return a rectangle with elliptic corners, which in an oval meet.

    ImageJ fills the box in whole pixels, also where it has stored a finer one.
    """
    corner = np.array([roi.left, roi.top])
    size = np.array([roi.right, roi.bottom]) - corner
    rounding = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(size, roi.rounded_rect_arc_size)
    angles = np.linspace(0, math.pi / 2, 4 * _POINTS_PER_CURVE)
    arc = (size - rounding + rounding * np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    half = np.concatenate([arc, arc[::-1] * (-1, 1)])
    return corner + size / 2 + np.concatenate([half, -half])


def _spline_through(ring: Array) -> Array:
    """Return a closed cubic spline, with centripetal knots as in ImageJ's Fit Spline."""
    steps = np.sqrt(np.linalg.norm(np.diff(ring, axis=0), axis=1)).clip(1e-3)
    knots = np.r_[0, np.cumsum(steps)]
    along = np.linspace(0, knots[-1], _POINTS_PER_CURVE * len(steps), endpoint=False)
    return closed_ring(scipy.interpolate.CubicSpline(knots, ring, bc_type="periodic")(along))
