"""Draws what was found on a grid at the image's own pixels."""

from dataclasses import dataclass

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.image.frame import window_radii
from napari_fuzzyseg.kernels.filters import closing
from napari_fuzzyseg.kernels.objects import JUST_INSIDE, JUST_OUTSIDE, foreground_memberships
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.detection import Detection
from napari_fuzzyseg.methods.watershed.objects.hierarchy import Hierarchy

_BORDER = 0.5  # radii: half the width of the widest border in a sheet of cells


@dataclass(frozen=True, eq=False)
class Drawing:
    """The basins of the objects, the boundaries' strength, and a level of 0.5 on outlines."""

    hierarchy: Hierarchy
    strength: Floats
    level: Floats

    def memberships(self, inside: Mask, valid: Mask | None) -> tuple[Floats, Floats]:
        """Return the memberships of background and foreground, and the uncertainty."""
        memberships = np.empty((2, *inside.shape), np.float32)
        uncertainty = np.empty(inside.shape, np.float32)
        images: list[Array] = [self.level, inside, *memberships, uncertainty]
        flat = [image.reshape(-1) for image in images]
        map_chunks(lambda a, b: foreground_memberships(*(row[a:b] for row in flat)), inside.size)
        if valid is not None:
            memberships *= valid
            uncertainty *= valid
        return memberships, uncertainty


def draw(detection: Detection, look: Appearance | None) -> Drawing:
    """Leave out the debris, give the borders in a sheet to its cells, and interpolate."""
    grid, basins, level = detection.grid, detection.objects_basins(), detection.foreground.level
    if look and look.tiled and basins.any():
        spacing = detection.picture.spacing
        distance, nearest = scipy.ndimage.distance_transform_edt(basins == 0, spacing, True, True)
        basins = basins[tuple(nearest)] * (with_borders(detection, look) & (distance < look.radius))
    if look and look.binary and look.hollow:
        basins *= level > 0.5
    if grid.is_coarse:
        inside = basins > 0
        level = np.where(inside, level.clip(JUST_INSIDE), np.minimum(level, JUST_OUTSIDE))
        level = grid.enlarge(level)
        basins = grid.enlarge_labels(basins, level > 0.5)
    if grid.picture.valid is not None:
        basins *= grid.picture.valid
    return Drawing(*detection.hierarchy.redrawn(basins), level)


def with_borders(detection: Detection, look: Appearance) -> Mask:
    """Return the foreground and the thin gaps in it, by a morphological closing."""
    spacing = detection.picture.spacing
    radii = window_radii(spacing, min(_BORDER * look.radius, 3 + 0.04 * look.radius) / min(spacing))
    return closing(detection.foreground.mask.astype(np.float32), radii) > 0
