"""From a foreground to basins whose boundaries have a strength, and from those to objects."""

from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask, label_dtype
from napari_fuzzyseg.kernels.separable import blur, distance_inside
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.kernels.watershed import watershed
from napari_fuzzyseg.methods.objects import foreground
from napari_fuzzyseg.methods.objects.foreground import Appearance, Foreground, without_holes
from napari_fuzzyseg.methods.objects.graph import (
    Boundaries,
    Regions,
    connected_groups,
    measure_regions,
    unlike_neighbors,
)
from napari_fuzzyseg.methods.objects.merging import Centres, judge
from napari_fuzzyseg.methods.objects.picture import Picture

NEUTRAL_SPLIT = 0.5

# Lengths, in object radii.
_DEEPEST = 3.0  # where the distance transform stops
_RELIEF_SMOOTHING = 0.1
_BRIGHTNESS = 0.5  # what the typical contrast adds to the relief
_NEIGHBORHOOD = 10.0  # an object and those that touch it
REACH = foreground.REACH + _DEEPEST + _NEIGHBORHOOD

_LEAST_SMOOTHING = 0.7  # pixels
_PINHOLE = 0.01  # of a typical object's volume
_BRIGHTEST = 2.0  # typical contrasts

# An object is debris if it is thin, unless it is round and bright, or if its edge is soft.
_THIN = 0.46  # radii
_THIN_IF_CLEAR = 0.2
_CLEAR_HEIGHT = 0.7  # typical contrasts
_CLEAR_ELONGATION = 1.5
_SOFT_EDGE = 0.35  # of the typical sharpness
_FAINT_EDGE = 0.35  # typical contrasts that are added to its height for this test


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
    # Like the image's border, a masked pixel is no sign that an object ends there.
    inside = found.mask if picture.valid is None else found.mask | ~picture.valid
    if look.binary and _PINHOLE:
        inside = without_holes(inside, ~inside, None, _PINHOLE * picture.ball_volume(look.radius))
    distance = distance_inside(inside, _DEEPEST * look.radius, picture.spacing)
    relief = _relief(distance, found.height, look, picture.spacing)
    basins, count = watershed(relief, found.mask, picture.spacing)
    regions = measure_regions(
        basins, count, distance, found.height, picture.origin, picture.n_dimensions
    )
    outline, contacts = _edges(basins, picture.valid)
    weight = distance.take(contacts).max(axis=0).astype(float)
    weighted = weight * found.height.take(contacts).min(axis=0)
    first, second = basins.take(contacts)
    boundaries, part_of = Boundaries(first, second, weight, weight, weighted).pooled(
        np.arange(count + 1)
    )
    verdict = judge(regions, boundaries, picture.ball_volume(look.radius), centres)
    whole = Hierarchy(basins, count, boundaries.first, boundaries.second, verdict.strength)

    slopes = _slopes(found.height, outline, picture)
    kept = np.ones(count + 1, bool)
    if not look.binary:
        groups = whole.groups(NEUTRAL_SPLIT)
        owners = groups[basins.take(outline[0])]
        kept[1:] = ~_is_debris(regions.pooled(groups), owners, slopes, look, picture)[groups[1:]]
    remaining, outlined = kept[first] & kept[second], kept[basins.take(outline[0])]
    return Analysis(
        _restricted(whole, kept),
        relief,
        regions[kept],
        verdict.evidence,
        outline[:, outlined],
        slopes[outlined],
        contacts[:, remaining],
        verdict.strength[part_of[remaining]],
    )


def relabel(labels: Array, numbers: Array) -> Array:
    """Return `numbers[labels]` in the narrowest of uint16 and uint32."""
    table = numbers.astype(np.promote_types(label_dtype(numbers.max()), np.uint16))
    flat, out = labels.reshape(-1), np.empty(labels.size, table.dtype)
    map_chunks(lambda a, b: table.take(flat[a:b], out=out[a:b], mode="clip"), labels.size)
    return out.reshape(labels.shape)


def _relief(
    distance: Floats, height: Floats, look: Appearance, spacing: tuple[float, ...]
) -> Floats:
    """Return a landscape that is lowest where the foreground is widest and brightest."""
    relief = height.clip(max=_BRIGHTEST)
    relief *= 0 if look.binary else -_BRIGHTNESS * look.radius
    relief -= distance
    sigma = max(_LEAST_SMOOTHING * min(spacing), _RELIEF_SMOOTHING * look.radius)
    return blur(relief, sigma, spacing)


def _edges(basins: Array, valid: Mask | None) -> tuple[Array, Array]:
    """Return the pixel pairs from a basin to the valid background, and those between basins."""
    pairs = unlike_neighbors(basins)
    first_in, second_in = basins.take(pairs) > 0
    outline = np.concatenate([pairs[:, ~second_in], pairs[::-1, ~first_in]], axis=1)
    if valid is not None:
        outline = outline[:, valid.take(outline[1])]
    return outline, pairs[:, first_in & second_in]


def _slopes(height: Floats, outline: Array, picture: Picture) -> Array:
    """Return how fast the height falls from the inner to the outer pixel of each pair."""
    strides = np.cumprod((1, *picture.shape[:0:-1]))
    axes = np.searchsorted(strides, np.abs(outline[0] - outline[1]), side="right") - 1
    return (height.take(outline[0]) - height.take(outline[1])) / np.take(
        picture.spacing[::-1], axes
    )


def _is_debris(
    objects: Regions, owners: Array, slopes: Array, look: Appearance, picture: Picture
) -> Mask:
    edge_length = np.bincount(owners, minlength=len(objects))
    least_slope = _SOFT_EDGE * look.sharpness * (objects.height + _FAINT_EDGE) / look.radius
    soft = np.bincount(owners, slopes, len(objects)) < least_slope * edge_length
    width = objects.radius / look.radius
    ball = picture.ball_volume(look.radius) * width**picture.n_dimensions
    clear = (objects.height > _CLEAR_HEIGHT) & (objects.volume < _CLEAR_ELONGATION * ball)
    return soft | (width < np.where(clear, _THIN_IF_CLEAR, _THIN))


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
