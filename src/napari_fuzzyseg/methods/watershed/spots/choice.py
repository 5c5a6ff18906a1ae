"""Tells whether what an image shows, or what a mask of nuclei or cells asks for, is spots."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import skimage

from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import dilate, opening
from napari_fuzzyseg.methods.watershed.objects.picture import BALL_VOLUMES, Picture
from napari_fuzzyseg.methods.watershed.objects.populations import weighted_median
from napari_fuzzyseg.methods.watershed.objects.survey import Survey
from napari_fuzzyseg.methods.watershed.objects.trial import Trial
from napari_fuzzyseg.methods.watershed.spots.appearance import Spots
from napari_fuzzyseg.methods.watershed.spots.calibration import calibrate_spots
from napari_fuzzyseg.methods.watershed.spots.detection import find_spots
from napari_fuzzyseg.methods.watershed.spots.response import SpotPicture

_UNRESOLVED = 3.2  # pixels: the radius below which an object shows little of its own shape
_PEAKED = 1.25  # sharpness
_ROUND = 1.6  # the volume over that of the largest ball inside
_POOR = 0.15  # the quality of a trial that has cut up noise
_SPARSE = 0.2  # the share of the picture that spots take at most
_FILLING = 0.6  # the same, from which objects are the mask's own
_OWN_SIZE, _FOCUS_SIZE = 1 / 4, 1 / 30  # the least radii of those and of foci, in its parts'
_NUCLEUS_SIZE = 1 / 6  # and that of a nucleus, in its cell's
_SPOTTED = 0.2  # spots in each cell, on average; fewer are dirt
_SIGMAS_IN_NUCLEUS = 6  # in its radius; a wider filter takes the nucleus itself for a spot
_SEVERAL = 3  # parts, or spots
_GLOW_SMOOTHING = 0.15  # radii of a nucleus
_LEAST_RIM = 3.0  # pixels, over which its glow fades


@dataclass(frozen=True)
class _Parts:
    """The parts of a mask, and the radius of a typical one."""

    count: int
    radius: float
    are_several: bool
    have_outside: bool

    @classmethod
    def of(cls, frame: Frame, picture: Picture) -> Self:
        """Objects that touch are parts of their own, if the mask numbers them."""
        is_numbered = frame.mask is not None and frame.mask.dtype.kind in "iu"
        parts = np.asarray(frame.mask) if is_numbered else np.ones(frame.shape, bool)
        parts = parts if frame.valid is None else parts * frame.valid
        volumes = np.bincount(skimage.measure.label(parts, connectivity=1).ravel())[1:]
        n_dimensions = max(picture.n_dimensions, 1)
        volume = weighted_median(volumes, volumes) * np.prod(picture.spacing)
        return cls(
            count=len(volumes),
            radius=float(volume / BALL_VOLUMES[n_dimensions]) ** (1 / n_dimensions),
            are_several=bool(volumes.max() < volumes.sum() / (_SEVERAL - 1)),
            have_outside=bool(volumes.sum() < _FILLING * frame.size),
        )


def spots_in(
    survey: Survey, trial: Trial, radius: float | None, *, dark: bool, is_asked: bool
) -> Spots | None:
    """Return what the spots look like, or None if solid objects are to be sought instead.

    Unless spots are asked for, a trial as solid objects decides, with the mask and a given radius.
    """
    frame, picture = survey.frames[0], survey.pictures[0]
    is_asked = is_asked or are_specks(trial) or _is_speck_size(trial, radius)
    if (picture.valid is not None or frame.mask is not None) and not trial.look.binary:
        parts = _Parts.of(frame, picture)
        if _asks_for_foci(parts, trial):
            is_asked = True
        elif _are_nuclei_in_cells(parts, trial) and not are_specks(trial):
            sides = [side for each in survey.pictures for side in _by_glow(each, trial.look.radius)]
            widest = trial.look.radius / _SIGMAS_IN_NUCLEUS
            look = calibrate_spots(sides, dark=dark, radius=radius, widest=widest)
            # The nuclei are what is sought, unless they are known already, or there are spots too.
            is_known = is_asked or frame.seeds is not None
            return (
                look if is_known or (radius is None and _has_spots(picture, look, parts)) else None
            )
    return calibrate_spots(survey.pictures, dark=dark, radius=radius) if is_asked else None


def _has_spots(picture: Picture, look: Spots, parts: _Parts) -> bool:
    response = SpotPicture.of(picture, dark=look.dark).response(look.sigma)
    return find_spots(response, look).hierarchy.objects().max() >= max(
        _SEVERAL, _SPOTTED * parts.count
    )


def are_specks(trial: Trial) -> bool:
    """Tell whether the objects are round peaks, too small for their shapes to part them."""
    return (
        bool(len(trial.radii))
        and not trial.look.binary
        and trial.look.radius < _UNRESOLVED
        and trial.sharpness < _PEAKED
        and trial.length < _ROUND
        and trial.cover < _SPARSE
    )


def _is_speck_size(trial: Trial, radius: float | None) -> bool:
    """Tell whether the user has asked for tiny objects, and they are not rods."""
    if radius is None or radius >= _UNRESOLVED or trial.look.binary:
        return False
    return not len(trial.radii) or trial.length < _ROUND or trial.quality < _POOR


def _asks_for_foci(parts: _Parts, trial: Trial) -> bool:
    """Tell whether a mask's parts are objects themselves, with no solid ones inside them."""
    if not len(trial.radii):
        return parts.are_several or parts.have_outside
    size = trial.look.radius / parts.radius
    if trial.cover > _FILLING and size > _OWN_SIZE and parts.have_outside:
        return True
    return parts.are_several and size > _FOCUS_SIZE and trial.sharpness < _PEAKED


def _are_nuclei_in_cells(parts: _Parts, trial: Trial) -> bool:
    is_large = trial.look.radius > _NUCLEUS_SIZE * parts.radius
    return bool(len(trial.radii)) and parts.are_several and is_large and not trial.look.dark


def _by_glow(picture: Picture, radius: float) -> list[Picture]:
    """Part the nuclei from the rest, so that their rims pass neither for noise nor for spots."""
    smooth = picture.blurred(_GLOW_SMOOTHING * radius)
    rim = picture.radii(max(2 * _GLOW_SMOOTHING * radius, _LEAST_RIM))
    glow = opening(smooth, rim)
    valid = np.ones(picture.shape, bool) if picture.valid is None else picture.valid
    level = skimage.filters.threshold_otsu(glow[valid])
    sides = valid & (glow > level), valid & (dilate(glow, rim) <= level)
    return [replace(picture, valid=side) for side in sides if side.any()]
