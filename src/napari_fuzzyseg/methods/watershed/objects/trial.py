"""Tries a guess at the objects on a few tiles, and corrects it by what is found there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.foreground import (
    MAX_RADIUS,
    Appearance,
    find_foreground,
)
from napari_fuzzyseg.methods.watershed.objects.hierarchy import NEUTRAL_SPLIT, analyse
from napari_fuzzyseg.methods.watershed.objects.merging import PRIOR
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.pyramid import Pyramid, blur_of, tile_at, tile_starts

CLEARLY = 1.4  # the factor by which two radii clearly differ

_MOST_TRIES = 3
_TILES = 4
_RADIUS = 6  # pixels; objects twice as large are tried on a coarser level
_ROUNDNESS_POWER = 8

_OBJECT = np.dtype([(name, float) for name in ("radius", "height", "steepness", "round", "free")])


@dataclass(frozen=True, eq=False)
class Trial:
    """A corrected appearance, and the evidence of the boundaries that were found with it."""

    look: Appearance
    evidence: Array
    n_objects: int = 0
    roundness: float = 0.0
    """Near 1 if the objects are ellipsoids."""
    freedom: float = 0.0
    """The share of their surface that touches no other object."""


def refine_centres(look: Appearance, blobs: Array, pyramids: Sequence[Pyramid]) -> Trial:
    """Try an appearance, and again with the corrected one for as long as the radius is far off."""
    for _ in range(_MOST_TRIES):
        trial = try_once(look, blobs, pyramids)
        if 1 / CLEARLY < trial.look.radius / look.radius < CLEARLY:
            break
        look = trial.look
    return trial


def try_once(look: Appearance, blobs: Array, pyramids: Sequence[Pyramid]) -> Trial:
    """Segment the tiles that hold most of the blobs, and describe the median object."""
    octave = max(0, int(math.log2(look.radius / _RADIUS)))
    tiles = _busiest_tiles(blobs, pyramids, octave)
    seen = look.replace(noise=look.noise * pyramids[0][0].noise_gain(blur_of(octave)))
    outcomes = parallel_map(lambda tile: _objects_in(tile, seen), tiles)
    objects, evidence = (np.concatenate(parts) for parts in zip(*outcomes, strict=True))
    if not len(objects):
        return Trial(look, evidence)
    weights = objects["radius"] * objects["height"]  # debris is small or faint
    radius = weighted_median(objects["radius"], weights)
    steepness = weighted_median(objects["steepness"].clip(0) / objects["height"], weights)
    corrected = look.replace(
        radius=min(radius, MAX_RADIUS),
        contrast=1 if look.binary else look.contrast * weighted_median(objects["height"], weights),
        sharpness=min(radius, look.radius) * steepness,
    )
    roundness, freedom = (np.average(objects[name], weights=weights) for name in ("round", "free"))
    return Trial(corrected, evidence, len(objects), roundness, freedom)


def weighted_median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _busiest_tiles(blobs: Array, pyramids: Sequence[Pyramid], octave: int) -> list[Picture]:
    ranked = []
    for source, pyramid in enumerate(pyramids):
        level = pyramid[min(octave, len(pyramid) - 1)]
        starts, shape = tile_starts(level)
        own = blobs[blobs["source"] == source]
        places, counts = own["place"][:, : len(shape)], [len(along) for along in starts]
        totals = np.histogramdd(places, counts, [(0, 1)] * len(shape), weights=own["contrast"] ** 2)
        for index, total in np.ndenumerate(totals[0]):
            corner = [along[i] for along, i in zip(starts, index, strict=True)]
            ranked.append((total, level, tile_at(corner, shape)))
    busiest = sorted(ranked, key=lambda entry: -entry[0])[:_TILES]
    chosen = [entry for entry in busiest if entry[0] > 0] or busiest
    return [level.crop(tile) for _, level, tile in chosen]


def _objects_in(tile: Picture, look: Appearance) -> tuple[Array, Array]:
    """Segment a tile, and return its objects and the evidence of its boundaries."""
    analysis = analyse(tile, find_foreground(tile, look), look, PRIOR)
    basins, groups = analysis.hierarchy.basins, analysis.hierarchy.groups(NEUTRAL_SPLIT)
    regions = analysis.regions.pooled(groups)
    owners, sides = groups[basins.take(analysis.outline[0])], groups[basins.take(analysis.contacts)]
    free = np.bincount(owners, minlength=len(regions)).clip(1)
    shared = np.bincount(sides[:, sides[0] != sides[1]].ravel(), minlength=len(regions))
    roundness = (regions.volume / regions.ellipsoid_volume) ** _ROUNDNESS_POWER
    objects = np.zeros(len(regions), _OBJECT)
    objects["radius"], objects["height"] = regions.radius, regions.height
    objects["steepness"] = np.bincount(owners, analysis.slopes, len(regions)) / free
    objects["round"], objects["free"] = roundness, free / (free + shared)
    return objects[1:], analysis.evidence
