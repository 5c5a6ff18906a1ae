"""Which pixels belong to objects, on an uneven background and at uneven brightness."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.kernels.separable import blur, dilate, erode
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.objects.grid import Grid
from napari_fuzzyseg.methods.objects.picture import Picture

MAX_RADIUS = 10_000

# Lengths, in object radii.
_SMOOTHING = 0.105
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
_FAINTEST = 0.17  # of the typical contrast
_NOISE_MARGIN = 3.0  # standard deviations
_LARGEST_HOLE = 0.1  # of a typical object's volume
_DEEPEST_HOLE = 0.0  # of the threshold


class Appearance(Declared):
    """What the objects of an image look like. Intensities are shares of the image's range."""

    dark: bool
    binary: bool
    radius: Annotated[float, Field(ge=0.5, le=MAX_RADIUS)]
    """Of the largest ball inside a typical object."""
    contrast: Annotated[float, Field(ge=1e-6, le=10)]
    """Of a typical object with its background."""
    noise: Annotated[float, Field(ge=0, le=10)]


@dataclass(frozen=True, eq=False)
class Foreground:
    """`height` above the background and its `threshold` are in units of the typical contrast."""

    mask: Mask
    height: Floats
    threshold: Floats


def find_foreground(picture: Picture, look: Appearance) -> Foreground:
    """Threshold each object at a share of its own height."""
    picture = picture.inverted() if look.dark else picture
    valid = True if picture.valid is None else picture.valid
    if look.binary:
        mask = (picture.grey > 0.5) & valid
        return Foreground(mask, mask.astype(np.float32), np.full(mask.shape, 0.5, np.float32))
    steps = tuple(max(1, round(_GRID_STEP * look.radius / step)) for step in picture.spacing)
    grid = Grid(picture, steps)
    coarse = grid.shrink(_GRID_SMOOTHING * look.radius)
    background = _background(coarse, look.radius)
    threshold = _threshold(coarse, background, look, picture)
    background, threshold = parallel_map(grid.enlarge, [background, threshold])
    height = picture.blurred(_SMOOTHING * look.radius)
    height -= background
    height /= look.contrast
    found = Foreground((height > threshold) & valid, height, threshold)
    _fill_holes(found, picture, look.radius)
    return found


def _background(coarse: Picture, radius: float) -> Floats:
    """Return a smoothed opening, which removes whatever is narrower than a few objects."""
    reach, spacing = _BACKGROUND_REACH * radius, coarse.spacing
    valid = True if coarse.valid is None else coarse.valid
    lowest = erode(np.where(valid, coarse.grey, np.inf), reach, spacing)
    opened = dilate(np.where(valid, lowest, -np.inf), reach, spacing)
    return blur(np.where(opened > -np.inf, opened, 0), _BACKGROUND_SMOOTHING * radius, spacing)


def _threshold(coarse: Picture, background: Floats, look: Appearance, fine: Picture) -> Floats:
    radius, spacing = look.radius, coarse.spacing
    height = (coarse.grey - background) / look.contrast
    if coarse.valid is not None:
        height *= coarse.valid
    peak = blur(dilate(height, _PEAK_REACH * radius, spacing), _PEAK_SMOOTHING * radius, spacing)
    edge = np.maximum(_EDGE_LEVEL[max(fine.n_dimensions, 2)] * peak, _FAINTEST)
    mean = blur(height, _MEAN_SMOOTHING * radius, spacing)
    noise = look.noise * fine.noise_gain(_SMOOTHING * radius) / look.contrast
    floor = max(min(_NOISE_MARGIN * noise, 0.5), (1 - _MEAN_SHARE) * _FAINTEST)
    return np.maximum(edge + _MEAN_SHARE * (mean - edge), floor)


def _fill_holes(found: Foreground, picture: Picture, radius: float) -> None:
    """Fill small, shallow holes, such as nucleoli. A gap between objects is deeper."""
    outside = ~found.mask if picture.valid is None else ~found.mask & picture.valid
    holes, _ = ndi.label(outside)
    small = np.bincount(holes.reshape(-1)) < _LARGEST_HOLE * picture.ball_volume(radius)
    small[0] = False
    pixels = np.flatnonzero(small.take(holes))
    shallow = found.height.take(pixels) > _DEEPEST_HOLE * found.threshold.take(pixels)
    found.mask.reshape(-1)[pixels[shallow]] = True
