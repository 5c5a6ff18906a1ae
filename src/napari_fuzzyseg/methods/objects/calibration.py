"""Learns what the objects look like, by trying the likeliest guesses on parts of the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
_MOST_GUESSES = 4
_NEAR = 3  # the factor by which a guess may differ from the size that the user gave
_LEAST_SIGNAL = 7  # standard deviations of the noise, averaged over an object
_SOFT = 1.3  # a Gaussian spot has a sharpness of about 0.8, and a disc of 2 or more
_MOST_TRIALS = 3
_SETTLED = 1.4  # the factor by which a trial may correct a guess without another trial
_TRIAL_TILES = 4
_TRIAL_RADIUS = 6  # pixels; larger objects are tried on a coarser level
_BLANK_RADIUS = 8.0
_DARK_HANDICAP = 0.7  # where both readings are as good, the objects are the bright part
_ROUNDNESS_POWER = 8
_POOR_SHAPE = 0.35
_FEW_OBJECTS = 2  # a reading with this few counts half: it may be the background's unevenness

# One object of a trial. Its `shape` nears 1 if it is an ellipsoid that touches no other.
_OBJECT = np.dtype([("radius", float), ("height", float), ("steepness", float), ("shape", float)])


@dataclass(frozen=True, eq=False)
class _Guess:
    look: Appearance
    blobs: Array

    @property
    def votes(self) -> float:
        return self.blobs["vote"].sum() * (_DARK_HANDICAP if self.look.dark else 1)


@dataclass(frozen=True, eq=False)
class Trial:
    """An appearance, corrected by the objects that it found, and their boundaries' evidence."""

    look: Appearance
    evidence: Array
    n_objects: int
    shape: float


def calibrate(
    pictures: Sequence[Picture], *, binary: bool, dark: bool | None, radius: float | None
) -> Trial:
    """Return the best reading of the pictures. `dark` and `radius` are learned if None."""
    noise = 0.0 if binary else _noise(pictures)
    pyramids = parallel_map(Pyramid.of, pictures)
    blobs = find_blobs(pyramids, noise)
    if dark is not None:
        blobs = blobs[blobs["dark"] == dark]
    blank = Appearance(
        dark=bool(dark), binary=binary, radius=_BLANK_RADIUS, contrast=1, sharpness=1, noise=noise
    )
    guesses = _guesses(blobs, blank, pictures[0].n_dimensions)
    if radius is not None:
        near = [g for g in guesses if 1 / _NEAR < g.look.radius / radius < _NEAR]
        guesses = near or guesses
    best = _best_trial(guesses or [_Guess(blank, blobs)], pyramids)
    best = _not_the_gaps(best, guesses, pyramids) if best else Trial(blank, np.empty(0), 0, 0)
    if radius is None:
        return best
    voters = blobs[blobs["dark"] == best.look.dark]
    sized = _try(_Guess(best.look.replace(radius=radius), voters), pyramids)
    return replace(sized, look=sized.look.replace(radius=radius))


def _best_trial(guesses: Sequence[_Guess], pyramids: Sequence[Pyramid]) -> Trial | None:
    """Try guesses from the likeliest on, for as long as they have a chance."""
    best, best_merit, last_resort = None, 0.0, None
    for guess in guesses[:_MOST_GUESSES]:
        if guess.votes < best_merit:
            break
        trial = _settle(guess, pyramids)
        look, finest = trial.look, pyramids[0].levels[0]
        noise = look.noise * finest.noise_gain(look.radius / radius_at(0, finest.n_dimensions))
        if not trial.n_objects or look.contrast < _LEAST_SIGNAL * noise:
            continue
        if trial.n_objects <= _FEW_OBJECTS and look.sharpness < _SOFT:
            last_resort = last_resort or trial  # more likely the lighting than objects
            continue
        merit = guess.votes * trial.shape * trial.n_objects / (trial.n_objects + _FEW_OBJECTS)
        if best is None or merit > best_merit:
            best, best_merit = trial, merit
    return best or last_resort


def _not_the_gaps(trial: Trial, guesses: Sequence[_Guess], pyramids: Sequence[Pyramid]) -> Trial:
    """Between packed objects, the gaps get the most votes, but are smaller and less round."""
    if trial.shape > _POOR_SHAPE:
        return trial
    rival = _best_trial([g for g in guesses if g.look.dark != trial.look.dark][:1], pyramids)
    if rival is None or rival.n_objects <= _FEW_OBJECTS:
        return trial
    larger = rival.look.radius > _SETTLED * trial.look.radius
    return rival if larger and rival.shape > trial.shape else trial


def _noise(pictures: Sequence[Picture]) -> float:
    """Return the noise's standard deviation, from the differences between neighbours."""
    differences: list[Array] = [np.zeros(1)]
    for picture in pictures:
        for axis in np.flatnonzero(np.array(picture.spacing) < 1.5).tolist():
            every = picture.grey.size * len(pictures) // _NOISE_SAMPLE + 1
            lines = np.moveaxis(picture.grey, axis, -1)[::every]
            steps: Array = np.abs(np.diff(lines))
            if picture.valid is not None:
                valid = np.moveaxis(picture.valid, axis, -1)[::every]
                steps = steps[valid[..., 1:] & valid[..., :-1]]
            differences.append(steps.ravel())
    return float(np.median(np.concatenate(differences))) / _MEDIAN_DIFFERENCE


def _guesses(blobs: Array, blank: Appearance, rank: int) -> list[_Guess]:
    """Return the polarities and scales at which the votes peak, the likeliest first."""
    guesses = []
    for dark in (False, True):
        own = blobs[blobs["dark"] == dark]
        votes = np.bincount(own["scale"], own["vote"], own["scale"].max(initial=0) + 3)
        rises = np.diff(np.convolve(votes, [0.5, 1, 0.5], "same"), prepend=0, append=0)
        for top in np.flatnonzero((rises[:-1] > 0) & (rises[1:] <= 0)):
            voters = own[np.abs(own["scale"] - top) <= 1]
            look = blank.replace(
                dark=dark,
                radius=radius_at(np.average(voters["scale"], weights=voters["vote"]), rank),
                contrast=_median(voters["contrast"], voters["contrast"] ** 2),
            )
            guesses.append(_Guess(look, voters))
    return sorted(guesses, key=lambda guess: -guess.votes)


def _settle(guess: _Guess, pyramids: Sequence[Pyramid]) -> Trial:
    """Try a guess, and again with the corrected radius for as long as that is far off."""
    for _ in range(_MOST_TRIALS):
        trial = _try(guess, pyramids)
        if 1 / _SETTLED < trial.look.radius / guess.look.radius < _SETTLED:
            break
        guess = _Guess(trial.look, guess.blobs)
    return trial


def _try(guess: _Guess, pyramids: Sequence[Pyramid]) -> Trial:
    look = guess.look
    octave = max(0, int(math.log2(look.radius / _TRIAL_RADIUS)))
    tiles = _busiest_tiles(guess.blobs, pyramids, octave)
    seen = look.replace(noise=look.noise * pyramids[0].levels[0].noise_gain(2**octave / 2))
    outcomes = parallel_map(lambda tile: _objects_in(tile, seen if octave else look), tiles)
    objects, evidence = (np.concatenate(parts) for parts in zip(*outcomes, strict=True))
    if not len(objects):
        return Trial(look, evidence, 0, 0)
    weights = objects["radius"] * objects["height"]
    radius = _median(objects["radius"], weights)
    corrected = look.replace(
        radius=radius,
        contrast=1 if look.binary else look.contrast * _median(objects["height"], weights),
        sharpness=min(radius, look.radius)
        * _median(objects["steepness"].clip(0) / objects["height"], weights),
    )
    return Trial(corrected, evidence, len(objects), np.average(objects["shape"], weights=weights))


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
    free = np.bincount(owners, minlength=len(regions)).clip(1)
    sides = groups[analysis.hierarchy.basins.take(analysis.contacts)]
    shared = np.bincount(sides[:, sides[0] != sides[1]].ravel(), minlength=len(regions))
    roundness = (regions.volume / regions.ellipsoid_volume) ** _ROUNDNESS_POWER
    objects = np.zeros(len(regions), _OBJECT)
    objects["radius"], objects["height"] = regions.radius, regions.height
    objects["steepness"] = np.bincount(owners, analysis.slopes, len(regions)) / free
    objects["shape"] = roundness * free / (free + shared)
    return objects[1:], analysis.evidence


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
