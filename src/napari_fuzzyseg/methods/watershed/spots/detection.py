"""Finds spots as the peaks of a difference of Gaussians that stand out from the noise."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.methods.watershed.objects.drawing import Drawing
from napari_fuzzyseg.methods.watershed.objects.graph import greatest, pair_codes
from napari_fuzzyseg.methods.watershed.objects.hierarchy import NEUTRAL_SPLIT, Hierarchy
from napari_fuzzyseg.methods.watershed.objects.measuring import find_contacts
from napari_fuzzyseg.methods.watershed.spots.appearance import Spots
from napari_fuzzyseg.methods.watershed.spots.response import Response

_OUTLINE = 0.35  # of a spot's own height
_SLIGHT_DIP = 0.25  # standard deviations between two peaks, at which they are as likely one


def find_spots(response: Response, look: Spots, ease: float = 1.0) -> Drawing:
    """Give each peak its basin, down to a share of its height. `ease` lowers the threshold."""
    band, least = response.band, look.threshold / ease
    deviation = np.maximum(look.grain * response.roughness, look.least_deviation)
    scores = band / deviation
    basins, count = watershed(-band, scores > _OUTLINE * least, diagonal=True)
    inside = np.flatnonzero(basins > 0)
    owners = basins.take(inside)
    tops = greatest(owners, band.take(inside), count + 1)
    hierarchy = _hierarchy(basins, tops, band, deviation)
    groups = hierarchy.groups(NEUTRAL_SPLIT)
    owners, count = groups[owners], int(groups.max()) + 1

    prominences = (response.prominence / deviation).take(inside)
    is_top = (prominences > least) & (prominences == greatest(owners, prominences, count)[owners])
    is_spot = np.zeros(count, bool)
    is_spot[owners[is_top][response.stand_out(inside[is_top])]] = True
    heights = band.take(inside) / greatest(groups, tops, count)[owners]
    level = np.minimum(scores / (2 * least), 0.5, dtype=np.float32)
    level.put(inside[is_spot[owners]], heights[is_spot[owners]] / (2 * _OUTLINE))
    basins.put(inside[~is_spot[owners] | (heights < _OUTLINE)], 0)
    return Drawing(*hierarchy.redrawn(basins), level)


def _hierarchy(basins: Array, tops: Array, band: Floats, deviation: Floats) -> Hierarchy:
    """Give each boundary a strength, by how far it lies below the lower of its two peaks."""
    contacts = find_contacts(basins)
    sides = basins.take(contacts)
    dips = (tops[sides].min(axis=0) - band.take(contacts).min(axis=0)) / deviation.take(contacts[0])
    codes, boundaries = np.unique(pair_codes(*sides), return_inverse=True)
    weakness = greatest(boundaries, _SLIGHT_DIP / (_SLIGHT_DIP + dips), len(codes))
    return Hierarchy(basins, len(tops) - 1, codes >> 32, codes & 0xFFFFFFFF, 1 - weakness)
