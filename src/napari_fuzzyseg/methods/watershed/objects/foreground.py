"""Which pixels belong to objects, on an uneven background and at uneven brightness."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.image.frame import window_radii
from napari_fuzzyseg.kernels.filters import dilate, erode, gaussian
from napari_fuzzyseg.kernels.objects import FILLED, fill_shallow_holes
from napari_fuzzyseg.kernels.threads import both, map_chunks, parallel_map
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

# Lengths, in typical radii.
_SMOOTHINGS = (0.09, 0.15, 0.2, 0.26, 0.33, 0.4)
_GRID_STEP = 0.5
_GRID_SMOOTHING = 0.27
_BACKGROUND_REACH = 3.3
_BACKGROUND_SMOOTHING = 0.7
_CONTRAST_REACH = 6.0
_CONTRAST_SMOOTHING = 0.7
_PEAK_REACH = 1.0
_PEAK_SMOOTHING = 0.5
_MEAN_SMOOTHING = 0.42
_LARGEST_REACH = 1.4  # of the background, in the largest radius

_EDGE_LEVEL = {2: 0.42, 3: 0.44}  # of the nearby peak; a volume's glow from other planes raises it
_MEAN_SHARE = 0.72  # of the threshold that follows the local mean, and so enters narrow gaps
_FAINTEST = 0.2  # of the typical contrast
_BORDER_RISE = 0.15  # likewise
_TOLERABLE_NOISE = 0.08  # likewise
_SINKING = 2.0  # standard deviations of the noise, by which an opening lies below the background
_NOISE_FLOOR = 0.3  # of the faintest contrast
_CLUTTERED = 0.1  # the share of the contrast that the faintest exceeds in a busy image
_LARGEST_HOLE = 1.5  # of the largest object's volume
_DEEPEST_HOLE = 0.2  # of the threshold
_CHUNK = 1 << 16  # pixels


@dataclass(frozen=True, eq=False)
class Foreground:
    """`height` is about 1 in a typical object and 0 outside. `level` is 0.5 at the threshold."""

    mask: Mask
    height: Floats
    level: Floats


def foreground_reach(look: Appearance) -> float:
    """Return how far from a pixel the image bears on its foreground."""
    smoothings = _GRID_SMOOTHING + _BACKGROUND_SMOOTHING + _CONTRAST_SMOOTHING + _PEAK_SMOOTHING
    reaches = 2 * _GRID_STEP + _CONTRAST_REACH + _PEAK_REACH + 3 * smoothings
    return 2 * _background_reach(look) + reaches * look.radius + look.hollow * look.largest


def find_foreground(
    picture: Picture,
    look: Appearance,
    noise: Callable[[float], float],
    smoothed: float,
    ease: float,
) -> Foreground:
    """Threshold each object at a share of its own height, above a top-hat's background.

    The picture has been smoothed by the sigma `smoothed`, and `noise` gives the deviation that any
    sigma leaves. `ease` lowers the least height.
    """
    picture = picture.showing(1 - picture.grey) if look.dark else picture
    if look.binary:
        mask = picture.grey > 0.5
        if picture.valid is not None:
            mask &= picture.valid
        level = mask.astype(np.float32)
        found = Foreground(mask, level, level)
        return replace(_filled(found, picture, look), level=level) if look.hollow else found
    sigma = math.sqrt(max(_smoothing(look, noise, picture.n_dimensions) ** 2 - smoothed**2, 0))
    levels, height = both(
        lambda: _local_levels(picture, look, noise, ease), lambda: picture.blurred(sigma)
    )
    background, contrast, threshold = levels
    flat = [image.reshape(-1) for image in (height, background, contrast)]
    map_chunks(lambda a, b: _normalise(*(row[a:b] for row in flat)), height.size, _CHUNK)
    if look.detail < look.radius:  # the grid is too coarse to see the peaks of the small objects
        radii = window_radii(picture.spacing, 0.5 * look.detail / min(picture.spacing))
        threshold = np.maximum(threshold, _EDGE_LEVEL[2] * dilate(height, radii))
    level = height / (2 * threshold)
    # A nucleolus makes a shallow hole; a gap between objects is deeper.
    largest = _LARGEST_HOLE * picture.ball_volume(look.largest)
    mask = without_holes(level > 0.5, level > _DEEPEST_HOLE / 2, picture.valid, largest)
    found = Foreground(mask, height, level)
    return _filled(found, picture, look) if look.hollow else found


def _local_levels(
    picture: Picture, look: Appearance, noise: Callable[[float], float], ease: float
) -> list[Floats]:
    """Return the background, the contrast and the threshold. They are found on a coarse grid."""
    grid = Grid.spaced(picture, _GRID_STEP * look.radius)
    coarse = grid.shrink(_GRID_SMOOTHING * look.radius)
    background = _background(coarse, look) + _SINKING * noise(_GRID_SMOOTHING * look.radius)
    raised = (coarse.grey - background) * (True if coarse.valid is None else coarse.valid)
    contrast = _nearby_peak(raised, _CONTRAST_REACH, _CONTRAST_SMOOTHING, coarse, look)
    contrast = contrast.clip(look.faintest, look.contrast)
    threshold = _threshold(_compressed(raised / contrast), coarse, look, ease)
    threshold = np.maximum(threshold, _NOISE_FLOOR / ease * look.faintest / contrast)
    return parallel_map(grid.enlarge, [background, contrast, threshold])


def _normalise(grey: Floats, background: Floats, contrast: Floats) -> None:
    """Turn grey values into heights, in place."""
    grey[:] = _compressed((grey - background) / contrast)


def _filled(found: Foreground, picture: Picture, look: Appearance) -> Foreground:
    """Fill hollow objects up to the height of their rims."""
    largest = _LARGEST_HOLE * picture.ball_volume(look.largest)
    mask = without_holes(found.mask, ~found.mask, picture.valid, largest)
    rims = dilate(found.height, window_radii(picture.spacing, look.largest / min(picture.spacing)))
    level = np.where(mask & ~found.mask, 1, found.level)
    return Foreground(mask, np.where(mask, rims, found.height), level)


def _smoothing(look: Appearance, noise: Callable[[float], float], n_dimensions: int) -> float:
    """Return the least sigma that tames the noise, and in a busy plane also the texture."""
    is_busy = n_dimensions == 2 and look.faintest > _CLUTTERED * look.contrast
    sigmas = [share * look.detail for share in _SMOOTHINGS[is_busy:]]
    return next((s for s in sigmas if noise(s) < _TOLERABLE_NOISE * look.contrast), sigmas[-1])


def _compressed(height: Floats) -> Floats:
    """Take the logarithm above 1, so that a very bright object does not drown its neighbours."""
    return np.minimum(height, 1) + np.log(np.maximum(height, 1))


def _background_reach(look: Appearance) -> float:
    return max(_BACKGROUND_REACH * look.radius, _LARGEST_REACH * look.largest)


def _background(coarse: Picture, look: Appearance) -> Floats:
    """Return a smoothed opening, which removes whatever is no wider than the largest object.

    Boxes that stay inside the image fall short of a slope that rises to its border. Boxes that may
    leave it follow the slope, but also an object in a corner, so they only get a limited say.
    """
    radii = window_radii(coarse.spacing, _background_reach(look) / min(coarse.spacing))
    rims = [(min(radius, n),) * 2 for radius, n in zip(radii, coarse.shape, strict=True)]
    inner = tuple(slice(rim, rim + n) for (rim, _), n in zip(rims, coarse.shape, strict=True))
    valid = True if coarse.valid is None else coarse.valid
    lowest = erode(np.pad(np.where(valid, coarse.grey, np.nan), rims, "edge"), radii)
    within = dilate(np.where(valid, lowest[inner], np.nan), radii)
    opened = np.minimum(dilate(lowest, radii)[inner], within + _BORDER_RISE * look.contrast)
    return gaussian(np.nan_to_num(opened), _BACKGROUND_SMOOTHING * look.radius, coarse.spacing)


def _nearby_peak(
    height: Floats, reach: float, sigma: float, coarse: Picture, look: Appearance
) -> Floats:
    radii = window_radii(coarse.spacing, reach * look.radius / min(coarse.spacing))
    return gaussian(dilate(height, radii), sigma * look.radius, coarse.spacing)


def _threshold(height: Floats, coarse: Picture, look: Appearance, ease: float) -> Floats:
    peak = _nearby_peak(height, _PEAK_REACH, _PEAK_SMOOTHING, coarse, look)
    edge = np.maximum(_EDGE_LEVEL[max(coarse.n_dimensions, 2)] * peak, _FAINTEST / ease)
    mean = gaussian(height, _MEAN_SMOOTHING * look.radius, coarse.spacing)
    return (1 - _MEAN_SHARE) * edge + _MEAN_SHARE * mean.clip(0)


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
