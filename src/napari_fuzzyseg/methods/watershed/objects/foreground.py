"""Which pixels belong to objects, on an uneven background and at uneven brightness."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.filters import dilate, erode, gaussian
from napari_fuzzyseg.kernels.objects import FILLED, fill_shallow_holes, foreground_memberships
from napari_fuzzyseg.kernels.threads import map_chunks, parallel_map
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

MAX_RADIUS = 10_000

# Lengths, in object radii.
_SMOOTHINGS = (0.105, 0.15, 0.2, 0.26, 0.33, 0.4)
_GRID_STEP = 0.4
_GRID_SMOOTHING = 0.27
_BACKGROUND_REACH = 3.0
_BACKGROUND_SMOOTHING = 0.7
_PEAK_REACH = 1.3
_PEAK_SMOOTHING = 0.5
_MEAN_SMOOTHING = 0.42
REACH = (
    2 * (_GRID_STEP + _BACKGROUND_REACH)
    + _PEAK_REACH
    + 3 * (_GRID_SMOOTHING + _BACKGROUND_SMOOTHING + _PEAK_SMOOTHING)
)

_EDGE_LEVEL = {2: 0.38, 3: 0.5}  # of the nearby peak; a volume's glow from other planes raises it
_MEAN_SHARE = 0.6  # of the threshold that follows the local mean, and so enters narrow gaps
_FAINTEST = 0.2  # of the typical contrast
_BORDER_RISE = 0.15  # likewise
_TOLERABLE_NOISE = 0.08  # likewise
_NOISE_MARGIN = 5.0  # standard deviations, of which an opening sinks by about two
_LARGEST_HOLE = 1.5  # of a typical object's volume
_DEEPEST_HOLE = 0.2  # of the threshold


class Appearance(Declared):
    """What the objects of an image look like. Intensities are shares of the image's range."""

    dark: bool
    binary: bool
    radius: Annotated[float, Field(ge=0.5, le=MAX_RADIUS)]
    """Of the largest ball inside a typical object."""
    contrast: Annotated[float, Field(ge=1e-9, le=100)]
    """Of a typical object with its background."""
    sharpness: Annotated[float, Field(ge=0)]
    """How steep a typical object's edge is, in its own height per radius."""
    noise: Annotated[float, Field(ge=0, le=10)]


@dataclass(frozen=True, eq=False)
class Foreground:
    """`height` above the background and its `threshold` are in units of the typical contrast."""

    mask: Mask
    height: Floats
    threshold: Floats

    def memberships(self, inside: Mask, valid: Mask | None) -> tuple[Floats, Floats]:
        """Return the memberships of background and foreground, and the uncertainty."""
        memberships = np.empty((2, *inside.shape), np.float32)
        uncertainty = np.empty(inside.shape, np.float32)
        images: list[Array] = [self.height, self.threshold, inside, *memberships, uncertainty]
        flat = [image.reshape(-1) for image in images]
        map_chunks(lambda a, b: foreground_memberships(*(row[a:b] for row in flat)), inside.size)
        if valid is not None:
            memberships *= valid
            uncertainty *= valid
        return memberships, uncertainty


def find_foreground(picture: Picture, look: Appearance) -> Foreground:
    """Threshold each object at a share of its own height."""
    picture = picture.inverted() if look.dark else picture
    if look.binary:
        mask = picture.grey > 0.5
        if picture.valid is not None:
            mask &= picture.valid
        return Foreground(mask, mask.astype(np.float32), np.full(mask.shape, 0.5, np.float32))
    steps = tuple(max(1, round(_GRID_STEP * look.radius / step)) for step in picture.spacing)
    grid = Grid(picture, steps)
    coarse = grid.shrink(_GRID_SMOOTHING * look.radius)
    background = _background(coarse, look)
    threshold = _threshold(coarse, background, look, picture)
    background, threshold = parallel_map(grid.enlarge, [background, threshold])
    height = picture.blurred(_smoothing(picture, look))
    height -= background
    height /= look.contrast
    # A nucleolus makes a shallow hole; a gap between objects is deeper.
    shallow, largest = (
        height > _DEEPEST_HOLE * threshold,
        _LARGEST_HOLE * picture.ball_volume(look.radius),
    )
    mask = without_holes(height > threshold, shallow, picture.valid, largest)
    return Foreground(mask, height, threshold)


def _smoothing(picture: Picture, look: Appearance) -> float:
    """Return the least smoothing that tames the noise."""
    for share in _SMOOTHINGS:
        sigma = share * look.radius
        if look.noise * picture.noise_gain(sigma) < _TOLERABLE_NOISE * look.contrast:
            break
    return sigma


def _background(coarse: Picture, look: Appearance) -> Floats:
    """Return a smoothed opening, which removes whatever is narrower than a few objects.

    Boxes that stay inside the image fall short of a slope that rises to its border. Boxes that may
    leave it follow the slope, but also an object in a corner, so they only get a limited say.
    """
    radii, spacing = coarse.radii(_BACKGROUND_REACH * look.radius), coarse.spacing
    rims = [(min(radius, n),) * 2 for radius, n in zip(radii, coarse.shape, strict=True)]
    inner = tuple(slice(rim, rim + n) for (rim, _), n in zip(rims, coarse.shape, strict=True))
    valid = True if coarse.valid is None else coarse.valid
    lowest = erode(np.pad(np.where(valid, coarse.grey, np.inf), rims, "edge"), radii)
    within = dilate(np.where(valid, lowest[inner], -np.inf), radii)
    beyond = dilate(np.where(lowest < np.inf, lowest, -np.inf), radii)[inner]
    opened = np.minimum(beyond, within + _BORDER_RISE * look.contrast)
    return gaussian(
        np.where(opened > -np.inf, opened, 0), _BACKGROUND_SMOOTHING * look.radius, spacing
    )


def _threshold(coarse: Picture, background: Floats, look: Appearance, fine: Picture) -> Floats:
    radius, spacing = look.radius, coarse.spacing
    height = (coarse.grey - background) / look.contrast
    if coarse.valid is not None:
        height *= coarse.valid
    highest = dilate(height, coarse.radii(_PEAK_REACH * radius))
    peak = gaussian(highest, _PEAK_SMOOTHING * radius, spacing)
    edge = np.maximum(_EDGE_LEVEL[max(fine.n_dimensions, 2)] * peak, _FAINTEST)
    mean = gaussian(height, _MEAN_SMOOTHING * radius, spacing)
    noise = look.noise * fine.noise_gain(_smoothing(fine, look)) / look.contrast
    floor = max(min(_NOISE_MARGIN * noise, 0.6), (1 - _MEAN_SHARE) * _FAINTEST)
    return np.maximum(edge + _MEAN_SHARE * (mean - edge), floor)


def without_holes(mask: Mask, shallow: Mask, valid: Mask | None, largest: float) -> Mask:
    """Fill the holes of fewer than `largest` pixels that are shallow throughout."""
    depths = np.maximum(shallow.view(np.uint8), mask.view(np.uint8) * np.uint8(FILLED))
    if valid is not None:
        depths[~valid] = FILLED
    depths = np.pad(depths, 1, constant_values=FILLED)
    offsets = np.outer(depths.strides, (-1, 1)).ravel()
    queue = np.empty(np.count_nonzero(shallow), np.intp)
    fill_shallow_holes(depths.reshape(-1), offsets, float(largest), queue)
    filled = depths[(slice(1, -1),) * mask.ndim] == FILLED
    return filled if valid is None else filled & valid
