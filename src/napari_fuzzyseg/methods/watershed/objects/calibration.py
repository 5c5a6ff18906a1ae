"""Learns what the objects look like: blobs vote for a polarity and a size, and trials decide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.blobs import find_blobs, radius_at
from napari_fuzzyseg.methods.watershed.objects.foreground import MAX_RADIUS, Appearance
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.pyramid import Pyramid, pyramid_of
from napari_fuzzyseg.methods.watershed.objects.trial import (
    CLEARLY,
    Trial,
    refine_centres,
    try_once,
    weighted_median,
)

_NOISE_SAMPLE = 1 << 16
_MEDIAN_DIFFERENCE = math.sqrt(2) * NormalDist().inv_cdf(0.75)  # of two draws of unit noise
_BLANK_RADIUS = 8.0

_MOST_GUESSES = 4
_DARK_HANDICAP = 0.7  # where both readings are as good, the objects are the bright part
_NEAR = 3  # the factor by which a guess may differ from the size that the user gave
_LEAST_SIGNAL = 10  # standard deviations of the noise, averaged over an object
_FLAT, _SOFT = 0.5, 1.3  # a Gaussian spot has a sharpness of about 0.8, and a disc of 2 or more
_FEW_OBJECTS = 2  # a reading with this few counts half: they may be clumps
_ROUND = 0.75
_MOST_MASKED = 0.5
_GAP_RATIO = 4  # between the radii of packed objects and of their gaps


@dataclass(frozen=True, eq=False)
class _Guess:
    look: Appearance
    blobs: Array

    @property
    def votes(self) -> float:
        return self.blobs["vote"].sum() * (_DARK_HANDICAP if self.look.dark else 1)


def calibrate(
    pictures: Sequence[Picture], *, binary: bool, dark: bool | None, radius: float | None
) -> Trial:
    """Return the best reading of the pictures. `dark` and `radius` are learned if None."""
    noise = 0.0 if binary else _noise(pictures)
    if binary and dark is None and _is_mostly_black(pictures):
        dark = False
    pyramids = parallel_map(pyramid_of, pictures)
    blobs = find_blobs(pyramids, noise)
    if dark is not None:
        blobs = blobs[blobs["dark"] == dark]
    blank = Appearance(
        dark=bool(dark), binary=binary, radius=_BLANK_RADIUS, contrast=1, sharpness=1, noise=noise
    )
    guesses = _guesses(blobs, blank, pictures[0].n_dimensions)
    if radius is not None:
        guesses = [g for g in guesses if 1 / _NEAR < g.look.radius / radius < _NEAR] or guesses
    best = _best_trial(guesses or [_Guess(blank, blobs)], pyramids)
    if best is None:
        best = Trial(blank, np.empty(0))
    elif dark is None:
        best = _not_the_gaps(best, blobs, pyramids)
    if radius is None:
        return best
    voters = blobs[blobs["dark"] == best.look.dark]
    sized = try_once(best.look.replace(radius=radius), voters, pyramids)
    return replace(sized, look=sized.look.replace(radius=radius))


def _is_mostly_black(pictures: Sequence[Picture]) -> bool:
    """Tell whether a binary image is a mask of its objects, whatever their size and shape."""
    shares = [np.mean(p.grey > 0.5, where=True if p.valid is None else p.valid) for p in pictures]
    return bool(np.mean(shares) < _MOST_MASKED)


def _noise(pictures: Sequence[Picture]) -> float:
    """Return the noise's standard deviation, from the differences between close neighbours."""
    differences: list[Array] = [np.zeros(1)]
    for picture in pictures:
        every = picture.grey.size * len(pictures) // _NOISE_SAMPLE + 1
        for axis in [axis for axis, step in enumerate(picture.spacing) if step < 1.5]:
            steps: Array = np.abs(np.diff(np.moveaxis(picture.grey, axis, -1)[::every]))
            if picture.valid is not None:
                valid = np.moveaxis(picture.valid, axis, -1)[::every]
                steps = steps[valid[..., 1:] & valid[..., :-1]]
            differences.append(steps.ravel())
    return float(np.median(np.concatenate(differences))) / _MEDIAN_DIFFERENCE


def _guesses(blobs: Array, blank: Appearance, n_dimensions: int) -> list[_Guess]:
    """Return the polarities and scales at which the votes peak, the likeliest first."""
    guesses = []
    for dark in (False, True):
        own = blobs[blobs["dark"] == dark]
        votes = np.bincount(own["scale"], own["vote"], own["scale"].max(initial=0) + 3)
        rises = np.diff(np.convolve(votes, [0.5, 1, 0.5], "same"), prepend=0, append=0)
        for top in np.flatnonzero((rises[:-1] > 0) & (rises[1:] <= 0)):
            voters = own[np.abs(own["scale"] - top) <= 1]
            radius = radius_at(np.average(voters["scale"], weights=voters["vote"]), n_dimensions)
            contrast = weighted_median(voters["contrast"], voters["contrast"] ** 2)
            look = blank.replace(dark=dark, radius=min(radius, MAX_RADIUS), contrast=contrast)
            guesses.append(_Guess(look, voters))
    return sorted(guesses, key=lambda guess: -guess.votes)


def _best_trial(guesses: Sequence[_Guess], pyramids: Sequence[Pyramid]) -> Trial | None:
    """Try guesses from the likeliest on, for as long as they have a chance."""
    best, best_merit, last_resort = None, 0.0, None
    for guess in guesses[:_MOST_GUESSES]:
        if guess.votes < best_merit:
            break
        trial = refine_centres(guess.look, guess.blobs, pyramids)
        if not _stands_out(trial, pyramids[0][0]):
            continue
        if _may_be_lighting(trial):
            last_resort = last_resort or trial
            continue
        merit = guess.votes * trial.roundness * trial.freedom
        merit *= trial.n_objects / (trial.n_objects + _FEW_OBJECTS)
        if best is None or merit > best_merit:
            best, best_merit = trial, merit
    return best or last_resort


def _stands_out(trial: Trial, picture: Picture) -> bool:
    look = trial.look
    noise = look.noise * picture.noise_gain(look.radius / radius_at(0, picture.n_dimensions))
    return trial.n_objects > 0 and look.contrast >= _LEAST_SIGNAL * noise and look.sharpness > _FLAT


def _may_be_lighting(trial: Trial) -> bool:
    look = trial.look
    return (
        trial.n_objects <= _FEW_OBJECTS and look.sharpness < _SOFT and look.radius > _BLANK_RADIUS
    )


def _not_the_gaps(trial: Trial, blobs: Array, pyramids: Sequence[Pyramid]) -> Trial:
    """Between packed objects, the gaps get the most votes, but are smaller and less round."""
    if trial.roundness > _ROUND:
        return trial
    look = trial.look
    radius = min(_GAP_RATIO * look.radius, MAX_RADIUS)
    rival = refine_centres(look.replace(dark=not look.dark, radius=radius), blobs, pyramids)
    round_and_many = rival.roundness > _ROUND and rival.n_objects > _FEW_OBJECTS
    return rival if round_and_many and rival.look.radius > CLEARLY * look.radius else trial
