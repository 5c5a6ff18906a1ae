"""From the positions of parallel planes to an even grid."""

from collections import Counter

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.dicom.planes import Plane
from napari_fuzzyseg.io.formats import check_size

_SAME_PLACE = 1e-3  # mm
_EVEN = 0.1  # of a step, by which a slice may be off, since scanners round positions
_STRAIGHT = 0.1  # degrees
_WIDEST_BRIDGE = 10.5  # steps


def by_place(planes: list[Plane]) -> tuple[list[list[Plane]], list[str]]:
    """Return the planes at each place along the normal, as many for each, in order of time."""
    normal = _directions(planes[0])[0]
    distinct = {(p.instance or p.path, p.index, p.position, p.order): p for p in planes}
    places: list[list[Plane]] = []
    for plane in sorted(distinct.values(), key=lambda each: normal @ each.position):
        if not places or normal @ np.subtract(plane.position, places[-1][0].position) > _SAME_PLACE:
            places.append([])
        places[-1].append(plane)
    n_frames = Counter(map(len, places)).most_common(1)[0][0]
    if n_frames > 1 and any(len(place) != n_frames for place in places):
        raise InputError(
            f"Most slices come {n_frames} times, but some are missing or duplicated. "
            "Export the series again, or put each phase into a folder of its own."
        )
    places = [sorted(place, key=lambda p: (p.order, p.index))[:n_frames] for place in places]
    n_left_out = len(planes) - n_frames * len(places)
    return places, [f"{n_left_out:,} duplicate slice(s) were left out."] * (n_left_out > 0)


def evenly_spaced(data: Array, planes: list[Plane]) -> tuple[Array, Array, list[str]]:
    """Return TZYXS pixels on an even grid, its affine, and notes. A gantry's tilt is a shear."""
    first, positions = planes[0], np.array([plane.position for plane in planes])
    normal, down, across = _directions(first)
    rows, columns = first.spacing or (1, 1)
    step = normal * (first.thickness or columns)
    notes: list[str] = []
    if len(planes) > 1:
        depths, whole = (positions - positions[0]) @ normal, positions[-1] - positions[0]
        astray = positions - positions[0] - np.outer(depths / depths[-1], whole)
        if np.abs(astray).max() > min(rows, columns) / 2:
            raise InputError(
                "Its slices are shifted sideways against each other, so they form no volume. "
                "Put each stack into a folder of its own."
            )
        data, notes = _without_gaps(data, depths)
        step = whole / (data.shape[1] - 1)
        tilt = np.degrees(np.arctan2(np.linalg.norm(np.cross(step, normal)), step @ normal))
        if tilt > _STRAIGHT:
            notes.append(f"Its gantry was tilted by {tilt:.1f}°, so its grid is sheared.")
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, down * rows, across * columns, positions[0]])[::-1]
    return data, affine, notes


def _directions(plane: Plane) -> tuple[Array, Array, Array]:
    """Return the unit vectors from slice to slice, from row to row and from column to column."""
    across, down = np.reshape(plane.orientation, (2, 3))
    normal, down, across = (v / np.linalg.norm(v) for v in (np.cross(across, down), down, across))
    return normal, down, across


def _without_gaps(data: Array, depths: Array) -> tuple[Array, list[str]]:
    """Interpolate linearly between slices, so that each keeps its place and volumes hold."""
    gaps = np.diff(depths)
    if np.abs(depths - np.linspace(0, depths[-1], len(depths))).max() <= _EVEN * gaps.mean():
        return data, []
    step = np.quantile(gaps, 0.25, method="lower")
    n_slices = round(depths[-1] / step) + 1
    check_size((len(data), n_slices, *data.shape[2:]), 4)
    at = np.interp(np.linspace(0, depths[-1], n_slices), depths, np.arange(len(depths)))
    even = np.empty((len(data), n_slices, *data.shape[2:]), np.float32)
    for index, place in enumerate(at.round(3)):
        below, share = int(place), place % 1
        even[:, index] = data[:, below]
        if share:
            is_bridged = gaps[below] <= _WIDEST_BRIDGE * step
            even[:, index] += share * (
                data[:, below + 1] - even[:, index] if is_bridged else np.nan
            )
    note = (
        f"Its slice gaps are uneven, from {gaps.min():.3g} to {gaps.max():.3g} mm, so slices may "
        f"be missing. Its {len(depths)} slices were interpolated to {n_slices}, "
        f"{depths[-1] / (n_slices - 1):.3g} mm apart."
    )
    if gaps.max() > _WIDEST_BRIDGE * step:
        return even, [f"{note} The widest gaps were left blank."]
    return (even if data.dtype.kind == "f" else np.rint(even).astype(data.dtype)), [note]
