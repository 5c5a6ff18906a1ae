"""The over-segmentation of a foreground: watershed basins, measured for merging."""

from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.filters import distance_inside, gaussian
from napari_fuzzyseg.kernels.threads import both
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.methods.watershed.objects.foreground import without_holes
from napari_fuzzyseg.methods.watershed.objects.graph import Boundaries, Regions
from napari_fuzzyseg.methods.watershed.objects.measuring import (
    find_edges,
    measure_contacts,
    measure_regions,
)
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

# Lengths, in typical radii.
_DEEPEST = 3.0  # where the distance transform stops, unless an object is larger
_RELIEF_SMOOTHING = 0.07
_SURROUND = 0.22  # the sigma within which notches and grooves are measured
_BRIGHTNESS = 0.68  # what the typical height adds to the relief

_LEAST_SMOOTHING = 0.7  # pixels
_LEAST_SURROUND = 1.2
_PINHOLE = 0.005  # of a typical object's volume


@dataclass(frozen=True, eq=False)
class Basins:
    """Labels 1..n, the relief that they drain, a region for each, and their boundaries."""

    labels: Array
    relief: Floats
    regions: Regions
    boundaries: Boundaries
    outline: Array
    """Flat indices of the pixels on each side of the foreground's edge, as (inside, outside)."""


def depth_limit(radius: float, largest: float) -> float:
    """Return how far from a pixel the foreground bears on its relief."""
    return max(_DEEPEST * radius, 1.5 * largest)


def oversegment(
    picture: Picture,
    mask: Mask,
    height: Floats | None,
    radius: float,
    largest: float,
    *,
    brightness: float = _BRIGHTNESS,
    surround: float = _SURROUND,
    smoothing: float = _RELIEF_SMOOTHING,
) -> Basins:
    """Flood the distance transform of a mask, deepened by the height, and measure the basins.

    `height` is about 1 in objects and 0 outside. Without one, shape alone decides. The picture
    gives the geometry and the valid pixels, and the radii are a typical and a large object's.
    The keywords are lengths in typical radii.
    """
    spacing, pixel = picture.spacing, min(picture.spacing)
    surround = max(surround * radius, _LEAST_SURROUND * pixel)
    # No object ends at a masked pixel, or at a pinhole in a binary image.
    solid = mask if picture.valid is None else mask | ~picture.valid
    if height is None:
        solid = without_holes(solid, ~solid, None, _PINHOLE * picture.ball_volume(radius))
    is_flat = height is None
    heights = mask.astype(np.float32) if height is None else height

    def flood() -> tuple[Floats, Floats, Array, int]:
        distance = distance_inside(solid, depth_limit(radius, largest), spacing)
        relief = -distance if is_flat else heights * np.float32(-brightness * radius) - distance
        relief = gaussian(relief, max(_LEAST_SMOOTHING * pixel, smoothing * radius), spacing)
        return distance, relief, *watershed(relief, mask, spacing, diagonal=True)

    def surroundings() -> tuple[Floats, Floats]:
        cover = gaussian(solid.astype(np.float32), surround, spacing)
        if is_flat:
            return np.zeros_like(cover), cover
        return heights - picture.showing(heights).blurred(surround), cover

    def edges() -> tuple[Boundaries, Array]:
        outline, contacts = find_edges(labels, picture.valid)
        pieces = measure_contacts(labels, contacts, distance, detail, cover, pixel)
        return pieces.pooled(np.arange(count + 1))[0], outline

    flooded, around = both(flood, surroundings)
    (distance, relief, labels, count), (detail, cover) = flooded, around
    found, regions = both(
        edges, lambda: measure_regions(labels, count, distance, heights, detail, picture)
    )
    return Basins(labels, relief, regions, *found)
