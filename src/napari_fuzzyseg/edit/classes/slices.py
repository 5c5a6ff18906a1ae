"""Fill a class between painted slices, by shape-based interpolation of signed distances."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial.distance import cdist

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.edit.canvas import Canvas, box_of
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes.region import Region
from napari_fuzzyseg.errors import InputError


def fill_between(canvas: Canvas, click: Array) -> Change:
    """Interpolate the clicked class through the slices that lack it, along the painted axis."""
    if canvas.labels.ndim != 3:
        raise InputError("These labels have no slices to fill between. That takes a volume.")
    region = Region.at(canvas, click, whole_class=True)
    stacks = [np.moveaxis(region.inside, axis, 0) for axis in range(3)]
    # A painted slice ends flat, whereas separate structures taper towards the gap between them.
    faces = [sum(stack[list(gap)].sum() for gap in _gaps(stack)) for stack in stacks]
    if not any(faces):
        raise InputError(
            f"Class {region.number} skips no slice. Paint it on two or more, with some between."
        )
    axis = int(np.argmax(faces))
    painted, steps = stacks[axis], np.delete(canvas.steps, axis)
    filled = np.zeros_like(painted)
    for first, last in _gaps(painted):
        shares = np.linspace(0, 1, last - first + 1)[1:-1]
        for one, other in _counterparts(painted[first], painted[last], steps):
            box = box_of(one | other)
            filled[first + 1 : last, *box] |= _morph(one[box], other[box], shares, steps)
    filled = np.moveaxis(filled, 0, axis) & region.yielding()
    if not filled.any():
        raise InputError(f"Other classes take up the room between the slices of {region.number}.")
    return canvas.change(region.window, filled, region.number)


def _gaps(stack: Mask) -> list[tuple[int, int]]:
    """Return the painted slices before and after each run of empty ones."""
    painted = np.flatnonzero(stack.any(axis=(1, 2)))
    return [(painted[at], painted[at + 1]) for at in np.flatnonzero(np.diff(painted) > 1)]


def _counterparts(one: Mask, other: Mask, steps: Array) -> Iterator[tuple[Mask, Mask]]:
    """Pair the shapes of two slices that overlap, then the nearest. The rest pair with nothing."""
    groups, count = ndi.label(one | other, np.ones((3, 3)))
    numbers = np.arange(1, count + 1)
    in_one, in_other = (np.isin(numbers, groups[each]) for each in (one, other))
    ends, starts = numbers[~in_other], numbers[~in_one]
    partners = dict(zip(numbers, numbers, strict=True))
    if len(ends) and len(starts):
        centres = np.array(ndi.center_of_mass(groups > 0, groups, numbers)) * steps
        distances = cdist(centres[ends - 1], centres[starts - 1])
        for _ in range(min(distances.shape)):
            row, column = np.unravel_index(distances.argmin(), distances.shape)
            partners[ends[row]] = partners.pop(starts[column])
            distances[row] = distances[:, column] = np.inf
    for number, partner in partners.items():
        yield one & (groups == number), other & (groups == partner)


def _morph(one: Mask, other: Mask, shares: Array, steps: Array) -> Mask:
    """Blend two shapes while their centroids move onto each other. A lone shape tapers off."""
    if not (one.any() and other.any()):
        depth = _signed_distance(one | other, steps, 1)[1:-1, 1:-1]
        gone = shares if one.any() else 1 - shares
        return np.asarray(depth > depth.max() * gone[:, None, None])
    travel = np.subtract(ndi.center_of_mass(other), ndi.center_of_mass(one))
    margin = int(np.abs(travel).max()) + 2
    start, end = (_signed_distance(each, steps, margin) for each in (one, other))
    grid = np.indices(one.shape) + margin

    def moved(depth: Array, shift: Array) -> Array:
        return np.asarray(ndi.map_coordinates(depth, grid - shift[:, None, None], order=1))

    return np.array(
        [(1 - t) * moved(start, t * travel) + t * moved(end, (t - 1) * travel) > 0 for t in shares]
    )


def _signed_distance(shape: Mask, steps: Array, margin: int) -> Array:
    """Return the depth within a shape, negative outside, on a plane with a margin."""
    shape = np.pad(shape, margin)
    inner, outer = (ndi.distance_transform_edt(each, steps) for each in (shape, ~shape))
    half = steps.min() / 2  # the outline runs between the pixels
    return np.where(shape, inner - half, half - outer)
