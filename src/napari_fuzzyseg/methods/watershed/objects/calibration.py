"""Learns what the objects look like: blobs propose a polarity and sizes, and trials decide."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.watershed.objects.appearance import WIDEST_SPREAD, Appearance
from napari_fuzzyseg.methods.watershed.objects.populations import (
    SIZE_SPREAD,
    Population,
    populations,
    weighted_median,
)
from napari_fuzzyseg.methods.watershed.objects.survey import Survey
from napari_fuzzyseg.methods.watershed.objects.trial import Trial

_NEAR = 3.0  # the factor by which blobs may differ from a size that the user gave
_RIVAL = 0.25  # the share of the most votes that earns another population a trial
_MOST_TRIALS = 4
_SOFT = 1.7  # the sharpness below which uncertain blobs are uneven light or coarse noise
_SOFT_IF_LOPSIDED = 1.4  # those are as often dark as bright
_LOPSIDED = 0.4  # the most votes of the other polarity, over a population's own
_SEVERAL = 5  # blobs
_SPECK = 1.0  # the votes of one; uneven light leaves fainter blobs where it meets the border
_MODEST_RADIUS = 30.0
_BLANK_RADIUS = 8.0
_UNREACHED = 10.0  # a contrast that nothing in the fitted range has

_CLEAR_CONCAVITY = 0.03
_CLEAR_CONTRAST = 0.6  # of the typical one
_CLEAR_SIGNAL = 6  # of the clutter
_CLEAR_RISE = 0.4  # of the ground under a blob, likewise
_CLEAR_RADIUS = 2.5  # pixels

_MOST_RINGS = 100  # that are looked at
_SOME_RINGS = 0.1  # the share of them with a core that earns a trial as hollow objects
_FILLING_GAIN = 1.5  # in quality, which that trial must reach: it fills gaps between objects too
_CONCENTRIC = 0.3  # of a ring's radius
_SMALLEST_CORE = 0.2  # of the typical radius

_DIM_SIGNAL = 20  # of the clutter
_DIM_QUANTILE = 0.3
_DIM_SHARE = 2.5  # how many times that contrast the typical one may be
_FADING = 30.0  # how many times dimmer than the fitted image another may be
_ABOVE_CLUTTER = 3.0
_ABOVE_NOISE = (10.0, 30.0)  # standard deviations: the limits of what clutter may count as
_NOISE_SMOOTHING = 0.2  # radii

_NOTHING = (
    "No objects stand out from the noise or texture. If there are some, raise 'sensitivity' or "
    "outline a few as examples."
)
_UNSURE = (
    "Most of what stands out does not look like objects, so the result is unsure. Check it, and "
    "set 'object_size' or outline a few examples."
)


def calibrate(survey: Survey, *, dark: bool | None, radius: float | None) -> Trial:
    """Return the best reading of a survey. `dark` and `radius` are learned if None."""
    if survey.binary:
        polarities = [dark] if dark is not None else [False] if _is_mask(survey) else [False, True]
        trials = [_try_binary(survey, polarity, radius) for polarity in polarities]
        return max(trials, key=lambda trial: trial.quality)
    blobs = survey.blobs if dark is None else survey.blobs[survey.blobs["dark"] == dark]
    if radius is not None:
        near = np.abs(np.log(blobs["radius"] / radius)) < math.log(_NEAR)
        blobs = blobs[near] if near.any() else blobs
    best, best_merit, least_votes = (
        Trial(_blank(survey, bool(dark), radius or _BLANK_RADIUS)),
        0.0,
        0.0,
    )
    tried: dict[Population, Trial] = {}
    waiting = populations(blobs)[:_MOST_TRIALS]
    for rank, population in enumerate(waiting):
        if population.votes < max(best_merit, least_votes):
            break
        if population not in tried:
            # The first mostly settles it. After that, all that may still win run side by side.
            rivals = [each for each in waiting[rank:] if each.votes >= max(best_merit, least_votes)]
            rivals = rivals if rank else [population]
            trials = parallel_map(partial(_try, survey, blobs, radius), rivals)
            tried = dict(zip(rivals, trials, strict=True))
        trial = tried[population]
        certain = np.average(blobs["certain"], weights=population.shares) > 0.5
        merit = population.votes * trial.quality
        if merit <= best_merit:
            continue
        is_lopsided = _is_lopsided(population, survey.blobs)
        if certain or trial.sharpness > (_SOFT_IF_LOPSIDED if is_lopsided else _SOFT):
            least_votes = least_votes if best_merit else _RIVAL * population.votes
            best, best_merit = trial, merit
        else:
            least_votes = max(least_votes, _SPECK)
    if not best_merit:
        return best
    look = best.corrected()
    contrast = min(look.contrast, _DIM_SHARE * _dim_contrast(blobs, look))
    faintest = min(look.faintest, contrast)
    if look.tiled:  # what passed for clutter is the cells themselves
        floor = _ABOVE_NOISE[0] * _smoothed_noise(survey, look.radius)
        faintest = min(faintest, max(floor, contrast / _FADING))
    return replace(best, look=look.replace(contrast=contrast, faintest=faintest))


def doubts(survey: Survey, trial: Trial, *, is_sized: bool) -> tuple[str, ...]:
    """Return a note if a reading finds nothing, or drops most of its foreground as debris.

    With a size from the user, dropping what has another size is intended.
    """
    if survey.binary or not any(np.ptp(picture.grey) for picture in survey.pictures):
        return ()
    if not trial.detections:
        return (_NOTHING,)
    return (_UNSURE,) if trial.kept_share < 0.5 and not is_sized else ()


def _is_lopsided(population: Population, blobs: Array) -> bool:
    """Tell whether a population has several blobs, and far outvotes its size's other polarity."""
    others = blobs[blobs["dark"] != population.dark]
    nearness = np.exp(-0.5 * (np.log(others["radius"] / population.radius) / SIZE_SPREAD) ** 2)
    count = population.shares.sum() ** 2 / (population.shares**2).sum()
    mirrored = (nearness * others["vote"]).sum()
    return bool(count >= _SEVERAL and mirrored < _LOPSIDED * population.votes)


def _try(survey: Survey, blobs: Array, radius: float | None, population: Population) -> Trial:
    """Try a population as it is, and also as hollow objects if some of its blobs have cores."""
    look = _proposal(survey, blobs, population)
    look = look if radius is None else look.resized(radius, radius, radius)
    run = partial(Trial.run, pictures=survey.pictures, blobs=blobs, votes=population.shares)
    if _hollow_share(population, blobs, survey) <= _SOME_RINGS:
        return run(look)
    plain, filled = parallel_map(run, [look, look.replace(hollow=True)])
    return filled if filled.quality > _FILLING_GAIN * plain.quality else plain


def _blank(survey: Survey, dark: bool, radius: float) -> Appearance:
    """Describe objects that are not in the picture."""
    return Appearance(
        dark=dark,
        binary=survey.binary,
        radius=_BLANK_RADIUS,
        smallest=_BLANK_RADIUS,
        largest=_BLANK_RADIUS,
        contrast=_UNREACHED,
        faintest=_UNREACHED,
        noise=survey.noise.deviation,
        impulses=survey.noise.impulses,
    ).resized(radius, radius, radius)


def _proposal(survey: Survey, blobs: Array, population: Population) -> Appearance:
    radius, shares = population.radius, population.shares
    contrast, clutter = (weighted_median(blobs[name], shares) for name in ("contrast", "clutter"))
    noise = _smoothed_noise(survey, radius)
    faintest = np.clip(_ABOVE_CLUTTER * clutter, *np.multiply(_ABOVE_NOISE, noise))
    look = _blank(survey, population.dark, radius)
    look = look.replace(contrast=contrast, faintest=np.clip(faintest, contrast / _FADING, contrast))
    radii = np.append(_other_sizes(blobs, population, contrast), radius)
    return look.resized(radius, radii.min(), radii.max())


def _smoothed_noise(survey: Survey, radius: float) -> float:
    return survey.noise.after(survey.pictures[0], _NOISE_SMOOTHING * radius)


def _hollow_share(population: Population, blobs: Array, survey: Survey) -> float:
    """Return the share of a population's best blobs that have a core of the other polarity."""
    best = population.shares.argsort()[-_MOST_RINGS:]
    rings, cores = blobs[best], survey.blobs[survey.blobs["dark"] != population.dark]
    cores = cores[cores["radius"] > _SMALLEST_CORE * population.radius]
    gaps = scipy.spatial.distance.cdist(rings["centre"], cores["centre"]) / rings["radius"][:, None]
    is_core = (gaps < _CONCENTRIC) & np.greater.outer(rings["radius"], cores["radius"])
    is_core &= np.equal.outer(rings["source"], cores["source"])
    return float(np.average(is_core.any(axis=1), weights=population.shares[best]))


def _are_clear(blobs: Array, dark: bool) -> Mask:
    """Tell which blobs are round, and stand well out from the clutter."""
    return (
        (blobs["dark"] == dark)
        & (blobs["contrast"] > _CLEAR_SIGNAL * blobs["clutter"])
        & (blobs["concavity"] < _CLEAR_CONCAVITY)
        & (blobs["radius"] > _CLEAR_RADIUS)
    )


def _dim_contrast(blobs: Array, look: Appearance) -> float:
    """Return the contrast of the dimmer clear objects, which the bright ones outvote."""
    usual = np.abs(np.log(blobs["radius"] / look.radius)) < SIZE_SPREAD
    plain = blobs["contrast"] > _DIM_SIGNAL * blobs["clutter"]
    contrasts = blobs["contrast"][usual & plain & _are_clear(blobs, look.dark)]
    return float(np.quantile(contrasts, _DIM_QUANTILE)) if len(contrasts) else math.inf


def _other_sizes(blobs: Array, population: Population, contrast: float) -> Array:
    """Return the radii of the blobs that are plainly objects too, though not of the usual size."""
    ratios = blobs["radius"] / population.radius
    ground = weighted_median(blobs["ground"], population.shares)
    clear = blobs[
        _are_clear(blobs, population.dark)
        & blobs["certain"]
        & (blobs["contrast"] > _CLEAR_CONTRAST * contrast)
        & (np.abs(np.log(ratios)) > 2 * SIZE_SPREAD)
        & (np.abs(np.log(ratios)) < math.log(WIDEST_SPREAD))
        & ((np.abs(blobs["ground"] - ground) < _CLEAR_RISE * contrast) | (ratios > 1))
    ]
    typical = blobs[population.shares > population.shares.max() / 10]
    clear = clear[_stand_apart(clear, typical)]
    small = clear["radius"] < population.radius
    spread = np.ptp(clear["centre"][small], axis=0).max() if small.any() else 0
    return clear["radius"][~small | (spread > 2 * population.radius)]


def _stand_apart(blobs: Array, typical: Array) -> Mask:
    """Tell which blobs are neither a part of a typical one nor the ground that one lies on."""
    gaps = scipy.spatial.distance.cdist(blobs["centre"], typical["centre"])
    nested = gaps < np.maximum.outer(blobs["radius"], typical["radius"])
    return ~(nested & np.equal.outer(blobs["source"], typical["source"])).any(axis=1)


def _is_mask(survey: Survey) -> bool:
    """Tell whether a binary image is mostly black, as a mask of objects of any shape is."""
    return bool(np.mean([picture.share(picture.grey > 0.5) for picture in survey.pictures]) < 0.5)


def _try_binary(survey: Survey, dark: bool, radius: float | None) -> Trial:
    """Measure the sizes on the foreground itself, which depends on the polarity alone."""
    blobs = survey.blobs[survey.blobs["dark"] == dark]
    leading = next(iter(populations(blobs)), None)
    guess = leading.radius if leading else _BLANK_RADIUS
    modest = min(guess, _MODEST_RADIUS)  # or the gaps in one great clump would pass for pinholes
    look = _blank(survey, dark, modest).resized(modest, modest, 2 * guess)
    look = look.replace(hollow=leading is not None and _hollow_share(leading, blobs, survey) > 0.5)
    radii = Trial.run(look, survey.pictures, blobs, blobs["vote"]).radii
    radius = radius or (weighted_median(radii, radii) if len(radii) else guess)
    round_ones = blobs["radius"][blobs["concavity"] < _CLEAR_CONCAVITY]
    look = look.resized(radius, radius, np.append(radii, round_ones).max(initial=0))
    return Trial.run(look, survey.pictures, blobs, blobs["vote"])
