"""From a foreground to basins whose boundaries have a strength, and from those to objects."""

from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask, label_dtype
from napari_fuzzyseg.kernels.filters import distance_inside, gaussian
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.methods.watershed.objects import foreground
from napari_fuzzyseg.methods.watershed.objects.debris import is_debris
from napari_fuzzyseg.methods.watershed.objects.foreground import (
    Appearance,
    Foreground,
    without_holes,
)
from napari_fuzzyseg.methods.watershed.objects.graph import (
    Regions,
    connected_groups,
)
from napari_fuzzyseg.methods.watershed.objects.measuring import (
    find_edges,
    measure_contacts,
    measure_regions,
    measure_slopes,
)
from napari_fuzzyseg.methods.watershed.objects.merging import Centres, judge
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

NEUTRAL_SPLIT = 0.5

# Lengths, in object radii.
_DEEPEST = 3.0  # where the distance transform stops
_RELIEF_SMOOTHING = 0.1
_NOTCH_SMOOTHING = 0.3
_BRIGHTNESS = 0.5  # what the typical contrast adds to the relief
_NEIGHBORHOOD = 10.0  # an object and those that touch it
REACH = foreground.REACH + _DEEPEST + _NEIGHBORHOOD

_LEAST_SMOOTHING = 0.7  # pixels
_LEAST_NOTCH_SMOOTHING = 1.2
_PINHOLE = 0.005  # of a typical object's volume
_BRIGHTEST = 2.0  # typical contrasts


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Basins 1..n, and the strength of the boundary between each `first` and `second`."""

    basins: Array
    n_basins: int
    first: Array
    second: Array
    strength: Array

    def groups(self, split: float) -> Array:
        """Return the object of each basin. A `split` of 0 joins all that touch, and 1 none."""
        weak = (self.strength < 1 - split) | (split <= 0)
        return connected_groups(self.n_basins + 1, self.first[weak], self.second[weak])


@dataclass(frozen=True, eq=False)
class Analysis:
    """A hierarchy without the debris, and what was measured on the way to it."""

    hierarchy: Hierarchy
    relief: Floats
    regions: Regions
    evidence: Array
    outline: Array
    """Flat indices of the pixels on each side of the objects' edges, as (inside, outside)."""
    slopes: Array
    """How fast the height falls there."""
    contacts: Array
    """The same for the pixels on each side of a boundary."""
    contact_strength: Array

    def strength_map(self) -> Floats:
        """Return an image that shows each boundary's strength on the pixels beside it."""
        image = np.zeros(self.relief.shape, np.float32)
        for side in self.contacts:
            np.maximum.at(image.reshape(-1), side, self.contact_strength.astype(np.float32))
        return image


def analyse(picture: Picture, found: Foreground, look: Appearance, centres: Centres) -> Analysis:
    """Over-segment the foreground, judge the boundaries, and drop the debris."""
    solid = _solid(picture, found.mask, look)
    distance = distance_inside(solid, _DEEPEST * look.radius, picture.spacing)
    relief = _relief(distance, found.height, look, picture.spacing)
    basins, count = watershed(relief, found.mask, picture.spacing, diagonal=True)
    regions = measure_regions(basins, count, distance, found.height, picture)
    outline, contacts = find_edges(basins, picture.valid)
    sigma = max(_NOTCH_SMOOTHING * look.radius, _LEAST_NOTCH_SMOOTHING * min(picture.spacing))
    cover = gaussian(solid.astype(np.float32), sigma, picture.spacing)
    pieces = measure_contacts(basins, contacts, distance, found.height, cover, min(picture.spacing))
    boundaries, part_of = pieces.pooled(np.arange(count + 1))
    verdict = judge(regions, boundaries, picture.ball_volume(look.radius), centres)
    whole = Hierarchy(basins, count, boundaries.first, boundaries.second, verdict.strength)

    owners, slopes = basins.take(outline[0]), measure_slopes(found.height, outline, picture.spacing)
    groups = whole.groups(NEUTRAL_SPLIT)
    kept = ~is_debris(regions.pooled(groups), groups[owners], slopes, look, picture)[groups]
    remaining = kept[pieces.first] & kept[pieces.second]
    return Analysis(
        _restricted(whole, kept),
        relief,
        regions[kept],
        verdict.evidence,
        outline[:, kept[owners]],
        slopes[kept[owners]],
        contacts[:, remaining],
        verdict.strength[part_of[remaining]],
    )


def relabel(labels: Array, numbers: Array) -> Array:
    """Return `numbers[labels]` in the narrowest of uint16 and uint32."""
    table = numbers.astype(np.promote_types(label_dtype(numbers.max()), np.uint16))
    flat, out = labels.reshape(-1), np.empty(labels.size, table.dtype)
    map_chunks(lambda a, b: table.take(flat[a:b], out=out[a:b], mode="clip"), labels.size)
    return out.reshape(labels.shape)


def _solid(picture: Picture, mask: Mask, look: Appearance) -> Mask:
    """Return what counts as inside for shapes: no object ends at a masked pixel or a pinhole."""
    solid = mask if picture.valid is None else mask | ~picture.valid
    if not look.binary:
        return solid
    return without_holes(solid, ~solid, None, _PINHOLE * picture.ball_volume(look.radius))


def _relief(
    distance: Floats, height: Floats, look: Appearance, spacing: tuple[float, ...]
) -> Floats:
    """Return a landscape that is lowest where the foreground is widest and brightest."""
    relief = height.clip(max=_BRIGHTEST)
    relief *= 0 if look.binary else -_BRIGHTNESS * look.radius
    relief -= distance
    sigma = max(_LEAST_SMOOTHING * min(spacing), _RELIEF_SMOOTHING * look.radius)
    return gaussian(relief, sigma, spacing)


def _restricted(whole: Hierarchy, kept: Mask) -> Hierarchy:
    numbers = (np.cumsum(kept) - 1) * kept
    remaining = kept[whole.first] & kept[whole.second]
    return Hierarchy(
        relabel(whole.basins, numbers),
        int(numbers.max()),
        numbers[whole.first[remaining]],
        numbers[whole.second[remaining]],
        whole.strength[remaining],
    )
