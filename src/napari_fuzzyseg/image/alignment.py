"""Brings one image onto the grid of another, by their affines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import SPATIAL_AXES, spatial_letters
from napari_fuzzyseg.image.frame import is_inside
from napari_fuzzyseg.image.resampling import resample
from napari_fuzzyseg.image.units import convert, is_length

if TYPE_CHECKING:
    from napari_fuzzyseg.image.image import Image

_SAME_PLACE = 0.05  # pixels; files round their geometry, DICOM to a few decimals
_SAME_SIZE = 0.01  # a relative difference between pixel sizes
_PROBES = 48  # points along each axis, at which the overlap is tested
_MOST_POINTS = 1 << 20


def align(moving: "Image", onto: "Image", name: str, *, labels: bool = True) -> "Image":
    """Return `moving` on the grid of `onto`. Its notes say what was done beyond flips and swaps.

    If either has no position, they must have one shape or cover one extent. `name` is what
    messages call it, such as "mask".
    """
    moving = _with_axes_like(moving, onto, name)
    matrix, notes = index_map(moving, onto, name)
    is_exact = _is_exact(matrix, onto.spatial_shape)
    if is_exact:
        matrix = np.rint(matrix)
        if "Z" not in onto.axes:  # a plane's thickness plays no part
            matrix[:3, 0] = np.abs(np.cross(*matrix[:3, 1:3].T))
    else:
        how = "nearest neighbour" if labels else "linear interpolation"
        notes += (f"The {name} lies on another grid than the image, and was resampled by {how}.",)
    letters = spatial_letters(onto.axes)
    data, axes = moving.data, moving.axes
    if not (np.array_equal(matrix, np.eye(4)) and moving.spatial_shape == onto.spatial_shape):
        if "Z" not in axes:  # a plane may lie any way in a volume
            data, axes = data[None], "Z" + axes
        lengths = dict(zip(axes, data.shape, strict=True)) | _lengths(onto)
        is_whole = is_exact and _share_inside(matrix, onto, moving) == 1
        shape = tuple(lengths[letter] for letter in axes)
        data = resample(data, _over_all_axes(matrix, axes), shape, labels=labels or is_whole)
        if "Z" not in letters:
            data, axes = data[(*[slice(None)] * axes.index("Z"), 0)], axes.replace("Z", "")
    placed = onto.with_data(data, axes)
    return placed.replace(
        channel_names=moving.channel_names,
        is_labels=moving.is_labels,
        class_names=moving.class_names,
        notes=notes,
    )


def index_map(moving: "Image", onto: "Image", name: str) -> tuple[Array, tuple[str, ...]]:
    """Return the affine from the indices of `onto` to those of `moving`, and what it assumes."""
    scale = convert(1, moving.unit or "", onto.unit or "") if _have_lengths(moving, onto) else 1
    if "image" in (moving.coordinates, onto.coordinates):
        if found := _corner_to_corner(moving, onto, name, scale):
            return found
        if moving.coordinates != "stage":  # a crop's position counts from the image's corner
            raise InputError(
                f"The shape of the {name}, {moving.label_shape}, differs from the image's, "
                f"{onto.label_shape}, and no position says where it lies. "
                f"Make the {name} on this image."
            )
    matrix = np.linalg.solve(np.diag([scale, scale, scale, 1]) @ moving.affine, onto.affine)
    matrix[np.abs(matrix) < 1e-9] = 0
    if not (
        _share_inside(matrix, onto, moving) or _share_inside(np.linalg.inv(matrix), moving, onto)
    ):
        raise InputError(
            f"By their affines, the {name} and the image do not overlap. Check that the {name} "
            "was made on this image, and saved with its geometry."
        )
    return matrix, ()


def covers_exactly(one: "Image", other: "Image") -> bool:
    """Tell whether by their affines two images have the same pixels, perhaps flipped or swapped."""
    if sorted(one.spatial_shape) != sorted(other.spatial_shape) or one.unit != other.unit:
        return False
    matrix = np.linalg.solve(one.affine, other.affine)
    return _is_exact(matrix, other.spatial_shape) and _share_inside(matrix, other, one) == 1


def share_outside(labels: "Image", image: "Image") -> float:
    """Return about what share of the labelled pixels lies beyond an image."""
    labels = _with_axes_like(labels, image, "labels")
    matrix = np.linalg.inv(index_map(labels, image, "labels")[0])
    if _share_inside(matrix, labels, image) == 1:
        return 0
    marked = np.flatnonzero(is_inside(np.asarray(labels)))
    at = np.unravel_index(marked[:: len(marked) // _MOST_POINTS + 1], labels.data.shape)
    along = dict(zip(labels.axes, at, strict=True))
    points = np.column_stack([along.get(letter, 0 * at[0]) for letter in SPATIAL_AXES])
    return float(np.mean(~_inside(points, matrix, image))) if len(points) else 0


def _with_axes_like(moving: "Image", onto: "Image", name: str) -> "Image":
    """Match the frames. Files seldom say whether a third axis is depth or time: the image knows."""
    own, wanted = moving.label_axes, onto.label_axes
    is_volume_for_slice = (own, wanted) == ("ZYX", "TYX") and (
        moving.coordinates == onto.coordinates == "patient"
        and moving.label_shape[0] != onto.n_frames
    )
    if len(own) == len(wanted) and set(own) != set(wanted) and not is_volume_for_slice:
        renamed = iter(wanted)
        moving = moving.with_axes("".join(next(renamed) if a in own else a for a in moving.axes))
    elif set(own) == set(wanted) and own != wanted:
        moving = moving.in_order(f"C{wanted}S")
    if "T" in moving.axes and moving.n_frames != onto.n_frames:
        raise InputError(
            f"The {name} has {moving.n_frames} frames, and the image has {onto.n_frames}. "
            f"Make the {name} on this image."
        )
    return moving


def _corner_to_corner(
    moving: "Image", onto: "Image", name: str, scale: float
) -> tuple[Array, tuple[str, ...]] | None:
    """Return the index map of two images that have one shape or cover one extent."""
    own, wanted = np.array(moving.spatial_shape), np.array(onto.spatial_shape)
    sizes = np.multiply(moving.spacing, scale)
    comparable = len(own) == len(wanted) and (
        _have_lengths(moving, onto) or (moving.unit == onto.unit and moving.is_calibrated)
    )
    if moving.spatial_shape == onto.spatial_shape:
        if not comparable or np.allclose(sizes, onto.spacing, _SAME_SIZE, 0):
            return np.eye(4), ()
        return np.eye(4), (f"The {name} states another pixel size, and was given the image's.",)
    if (
        not comparable
        or (np.abs(own * sizes - wanted * onto.spacing) >= np.maximum(sizes, onto.spacing)).any()
    ):
        return None
    return stretching([1, *own][-3:], [1, *wanted][-3:]), ()


def stretching(shape: Sequence[int], new_shape: Sequence[int]) -> Array:
    """Return the affine from the indices of `new_shape` to those of `shape`, over one extent."""
    ratios = np.divide(shape, new_shape)
    matrix = np.diag([*ratios, 1])
    matrix[:-1, -1] = (ratios - 1) / 2
    return matrix


def _have_lengths(one: "Image", other: "Image") -> bool:
    return is_length(one.unit) and is_length(other.unit)


def _lengths(image: "Image") -> dict[str, int]:
    return dict(zip(SPATIAL_AXES, (1, *image.spatial_shape)[-3:], strict=True))


def _is_exact(matrix: Array, shape: tuple[int, ...]) -> bool:
    """Tell whether an index map only flips, swaps and shifts by whole pixels."""
    whole = np.rint(matrix)
    furthest = np.abs(matrix - whole)[:3] @ [*((0, *np.subtract(shape, 1))[-3:]), 1]
    used = np.abs(whole[:3, 3 - len(shape) : 3])
    return bool(furthest.max() < _SAME_PLACE and (used.sum(axis=0) == 1).all())


def _share_inside(matrix: Array, grid: "Image", other: "Image") -> float:
    """Return the share of one image's grid that an index map takes into another image."""
    along = [np.linspace(0, n - 1, min(n, _PROBES)) for n in _lengths(grid).values()]
    points = np.stack(np.meshgrid(*along), axis=-1).reshape(-1, 3)
    return float(_inside(points, matrix, other).mean())


def _inside(points: Array, matrix: Array, image: "Image") -> Array:
    mapped = points @ matrix[:3, :3].T + matrix[:3, 3] + 0.5
    return ((mapped >= 0) & (mapped < list(_lengths(image).values()))).all(axis=1)


def _over_all_axes(matrix: Array, axes: str) -> Array:
    """Spread a spatial index map over an array's axes. Frames and channels stay as they are."""
    places = [*map(axes.index, SPATIAL_AXES), len(axes)]
    spread = np.eye(len(axes) + 1)
    spread[np.ix_(places, places)] = matrix
    return spread
