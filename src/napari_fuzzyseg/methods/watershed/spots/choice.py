"""Tells whether what an image shows, or what a mask of nuclei asks for, is spots."""

import numpy as np
import scipy

from napari_fuzzyseg.methods.watershed.objects.picture import BALL_VOLUMES, Picture
from napari_fuzzyseg.methods.watershed.objects.populations import weighted_median
from napari_fuzzyseg.methods.watershed.objects.trial import Trial

_UNRESOLVED = 3.2  # pixels: the radius below which an object shows little of its own shape
_PEAKED = 1.25  # sharpness
_ROUND = 1.6  # the volume over that of the largest ball inside
_POOR = 0.15  # the quality of a trial that has cut up noise
_SPARSE = 0.2  # the share of the picture that spots take at most
_FILLING = 0.6  # the same, from which objects are the mask's own
_OWN_SIZE, _FOCUS_SIZE = 1 / 4, 1 / 30  # the least radii of those and of foci, in its parts'
_SEVERAL = 3  # parts


def shows_spots(picture: Picture, trial: Trial, radius: float | None) -> bool:
    """Decide by a trial as solid objects, the mask, and the radius if the user gave one."""
    return are_specks(trial) or _is_speck_size(trial, radius) or _asks_for_foci(picture, trial)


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


def _asks_for_foci(picture: Picture, trial: Trial) -> bool:
    """Tell whether a mask's parts are objects themselves, with no solid ones inside them."""
    if picture.valid is None or trial.look.binary:
        return False
    volumes = np.bincount(scipy.ndimage.label(picture.valid)[0].ravel())[1:]
    is_several = volumes.max() < volumes.sum() / (_SEVERAL - 1)
    has_outside = picture.valid.mean() < _FILLING
    if not len(trial.radii):
        return bool(is_several or has_outside)
    n_dimensions = max(picture.n_dimensions, 1)
    volume = weighted_median(volumes, volumes) * np.prod(picture.spacing)
    size = trial.look.radius / (volume / BALL_VOLUMES[n_dimensions]) ** (1 / n_dimensions)
    if trial.cover > _FILLING and size > _OWN_SIZE and has_outside:
        return True
    return bool(is_several and size > _FOCUS_SIZE and trial.sharpness < _PEAKED)
