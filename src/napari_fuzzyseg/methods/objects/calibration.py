"""Learns what the objects look like, by trying the likeliest guesses on parts of the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.objects.blobs import (
    Pyramid,
    find_blobs,
    radius_at,
    tile_at,
    tile_starts,
)
from napari_fuzzyseg.methods.objects.foreground import Appearance, find_foreground
from napari_fuzzyseg.methods.objects.hierarchy import NEUTRAL_SPLIT, analyse
from napari_fuzzyseg.methods.objects.merging import PRIOR
from napari_fuzzyseg.methods.objects.picture import Picture

_NOISE_SAMPLE = 1 << 16
_MEDIAN_DIFFERENCE = math.sqrt(2) * NormalDist().inv_cdf(0.75)  # of two draws of unit noise
_MOST_GUESSES = 3
_RUNNER_UP = 0.2  # the share of the best guess's votes that earns a trial
_TRIAL_TILES = 4
_TRIAL_RADIUS = 6  # pixels; larger objects are tried on a coarser level
_BLANK_RADIUS = 8.0
_DARK_HANDICAP = 0.7  # where both readings are as good, the objects are the bright part
_ROUNDNESS_POWER = 8

# One object of a trial. Its `merit` is high if it is round and has a long, sharp edge.
_OBJECT = np.dtype([("radius", float), ("height", float), ("merit", float)])


@dataclass(frozen=True, eq=False)
class _Guess:
    look: Appearance
    blobs: Array


@dataclass(frozen=True, eq=False)
class Trial:
    """An appearance, corrected by the objects that it found, and their boundaries' evidence."""

    look: Appearance
    evidence: Array
    merit: float


def calibrate(
    pictures: Sequence[Picture], *, binary: bool, dark: bool | None, radius: float | None
) -> Trial:
    """Return the best reading of the pictures. `dark` and `radius` are learned if None."""
    noise = 0.0 if binary else _noise(pictures)
    pyramids = parallel_map(Pyramid.of, pictures)
    blobs = find_blobs(pyramids, noise)
    if dark is not None:
        blobs = blobs[blobs["dark"] == dark]
    plain = Appearance(
        dark=bool(dark), binary=binary, radius=radius or _BLANK_RADIUS, contrast=1, noise=noise
    )
    guesses = _guesses(blobs, plain, pictures[0].n_dimensions, radius) or [_Guess(plain, blobs)]
    best = max((_try(guess, pyramids) for guess in guesses), key=lambda trial: trial.merit)
    if radius is None:
        return best
    return Trial(best.look.replace(radius=radius), best.evidence, best.merit)


def _noise(pictures: Sequence[Picture]) -> float:
    """Return the noise's standard deviation, from the differences between neighbours."""
    differences = [np.zeros(1)]
    for picture in pictures:
        for axis in np.flatnonzero(np.array(picture.spacing) < 1.5).tolist():
            every = picture.grey.size * len(pictures) // _NOISE_SAMPLE + 1
            lines = np.moveaxis(picture.grey, axis, -1)[::every]
            steps = np.abs(np.diff(lines))
            if picture.valid is not None:
                valid = np.moveaxis(picture.valid, axis, -1)[::every]
                steps = steps[valid[..., 1:] & valid[..., :-1]]
            differences.append(steps.ravel())
    return float(np.median(np.concatenate(differences))) / _MEDIAN_DIFFERENCE


def _guesses(blobs: Array, plain: Appearance, rank: int, radius: float | None) -> list[_Guess]:
    """Return the polarities and scales at which the votes peak, or those at the given radius."""
    scales = np.arange(blobs["scale"].max(initial=0) + 3)
    peaks = []
    for dark in (False, True):
        own = blobs[blobs["dark"] == dark]
        votes = np.bincount(own["scale"], own["vote"], len(scales))
        votes = np.convolve(votes, [0.5, 1, 0.5], "same")
        if radius is None:
            tops = np.flatnonzero((np.diff(votes, prepend=0) > 0) & (np.diff(votes, append=0) <= 0))
        else:
            tops = np.abs(np.log([radius_at(s, rank) / radius for s in scales])).argsort()[:1]
        peaks += [(votes[top], own[np.abs(own["scale"] - top) <= 1]) for top in tops if votes[top]]
    peaks.sort(key=lambda peak: -peak[0])
    return [
        _Guess(_look_of(voters, plain, rank, radius), voters)
        for votes, voters in peaks[:_MOST_GUESSES]
        if votes >= _RUNNER_UP * peaks[0][0]
    ]


def _look_of(blobs: Array, plain: Appearance, rank: int, radius: float | None) -> Appearance:
    contrast = _median(blobs["contrast"], blobs["contrast"] ** 2)
    return plain.replace(
        dark=bool(blobs["dark"][0]),
        radius=radius or radius_at(np.average(blobs["scale"], weights=blobs["vote"]), rank),
        contrast=1 if plain.binary else contrast,
    )


def _try(guess: _Guess, pyramids: Sequence[Pyramid]) -> Trial:
    look = guess.look
    octave = 0 if not len(guess.blobs) else max(0, int(math.log2(look.radius / _TRIAL_RADIUS)))
    tiles = _busiest_tiles(guess.blobs, pyramids, octave)
    seen = look.replace(noise=look.noise * pyramids[0].levels[0].noise_gain(2**octave / 2))
    outcomes = parallel_map(lambda tile: _objects_in(tile, seen if octave else look), tiles)
    objects, evidence = (np.concatenate(parts) for parts in zip(*outcomes, strict=True))
    if not len(objects):
        return Trial(look, evidence, 0.0)
    weights = objects["radius"]
    height = 1 if look.binary else _median(objects["height"], weights)
    merit = objects["merit"].sum() / sum(tile.grey.size for tile in tiles)
    return Trial(
        look.replace(radius=_median(objects["radius"], weights), contrast=look.contrast * height),
        evidence,
        merit * (_DARK_HANDICAP if look.dark else 1),
    )


def _busiest_tiles(blobs: Array, pyramids: Sequence[Pyramid], octave: int) -> list[Picture]:
    """Return the tiles with the most contrast in blobs, up to a few tiles' worth of pixels."""
    ranked = []
    for source, pyramid in enumerate(pyramids):
        level = pyramid.levels[min(octave, len(pyramid.levels) - 1)]
        starts, shape = tile_starts(level)
        own = blobs[blobs["source"] == source]
        counts = [len(along) for along in starts]
        places = own["place"][:, : len(shape)]
        totals = np.histogramdd(places, counts, [(0, 1)] * len(shape), weights=own["contrast"] ** 2)
        for index, total in np.ndenumerate(totals[0]):
            corner = [along[i] for along, i in zip(starts, index, strict=True)]
            ranked.append((total, level, tile_at(corner, shape)))
    ranked.sort(key=lambda entry: -entry[0])
    chosen = [entry for entry in ranked[:_TRIAL_TILES] if entry[0] > 0] or ranked[:_TRIAL_TILES]
    return [level.crop(tile) for _, level, tile in chosen]


def _objects_in(tile: Picture, look: Appearance) -> tuple[Array, Array]:
    """Segment a tile, and return its objects and the evidence of its boundaries."""
    analysis = analyse(tile, find_foreground(tile, look), look, PRIOR)
    groups = analysis.hierarchy.groups(NEUTRAL_SPLIT)
    regions = analysis.regions.pooled(groups)
    owners = groups[analysis.hierarchy.basins.take(analysis.outline[0])]
    inner, outer = tile.grey.take(analysis.outline)
    drop = np.bincount(owners, outer - inner if look.dark else inner - outer, len(regions))
    length = np.bincount(owners, minlength=len(regions))
    roundness = (regions.volume / regions.ellipsoid_volume) ** _ROUNDNESS_POWER
    objects = np.zeros(len(regions), _OBJECT)
    objects["radius"], objects["height"] = regions.radius, regions.height
    objects["merit"] = roundness * length * (drop.clip(0) / length.clip(1)) ** 3
    return objects[1:], analysis.evidence


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
