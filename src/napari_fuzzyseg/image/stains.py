"""Histological stains, separated by colour deconvolution (Ruifrok and Johnston, 2001).

Stains add up in optical density, each along a vector of its own in red, green and blue.
"""

import re

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.color import mix

STAINS = ("haematoxylin", "eosin", "DAB")

_DNA_STAINS = re.compile(r"dapi|hoechst|draq5|(^|[\W_])(w\d)?(dna|nuclei)", re.IGNORECASE)
_VECTORS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_STRAY_LIGHT = np.float32(0.02)  # of white; it bounds the density of black
_DARKEST = float(np.log((1 + _STRAY_LIGHT) / _STRAY_LIGHT))
_LEAST_DENSITY = 0.04  # of the darkest, for a pixel to count as stained
_DARKEST_GROUND = 0.4  # likewise, for the median pixel of a slide
_BLACK = 0.8  # likewise, in every plane
_LEAST_STAINED = 10  # pixels of a sample
_TINT = 1.1  # the ratio of two densities that makes a colour
_GREEN_TINT = 1.05  # less is the grey of shading
_BROWN = 0.25  # the density in red over that in blue; orange and yellow have less
_LEAST_SHARE = 0.02  # of the stained pixels, for a stain to be present
_LEAST_EOSIN = 0.05  # of the density in green
_SOME_EOSIN = 0.25  # of the stained pixels; shading hides it in the paler ones
_OUTLIERS = 0.01
_LEAST_ANGLE = 0.18  # radians between two stains


def names_dna_stain(name: str) -> bool:
    """Tell whether the name of a channel, or of its column, is that of a DNA stain."""
    return bool(_DNA_STAINS.search(name))


def stain_amounts(rgb: Floats) -> Floats:
    """Turn RGB planes in 0..1 to planes of haematoxylin, eosin and DAB, of about that range."""
    return mix(np.linalg.inv(_VECTORS).T / _DARKEST, _density(rgb))


def optical_densities(colours: Array) -> Array:
    """Turn rows of RGB, with white at 1, to rows of the three stains' natural optical densities."""
    return _density(colours) @ np.linalg.inv(_VECTORS)


def _density(rgb: Array) -> Array:
    return np.log((1 + _STRAY_LIGHT) / (rgb.clip(0) + _STRAY_LIGHT))


def stains_in(amounts: Floats) -> tuple[str, ...]:
    """Name the stains of a slide from a sample of `stain_amounts`, or none if it is no slide."""
    red, green, blue = stained = _stained_densities(amounts)
    darkness = np.median(_VECTORS.T @ amounts)
    if stained.shape[1] < _LEAST_STAINED or darkness > _DARKEST_GROUND:
        return ()
    is_blue, is_brown = red > _TINT * blue, blue > _TINT * red
    # DAB over haematoxylin takes most green too, but leaves nothing for eosin to explain.
    is_eosin = np.linalg.inv(_VECTORS)[:, 1] @ stained > _LEAST_EOSIN * green
    is_pink = (green > _TINT * red) & (green > _TINT * blue)
    if is_pink.mean() > 0.5 and (is_eosin.mean() > _SOME_EOSIN or is_brown.mean() <= _LEAST_SHARE):
        return STAINS[:2]
    is_green = np.minimum(red, blue) > _GREEN_TINT * green
    is_immunostain = is_green.mean() < 0.1 and min(is_blue.mean(), is_brown.mean()) > _LEAST_SHARE
    is_dull = red[is_brown].sum() > _BROWN * blue[is_brown].sum()
    return STAINS[::2] if is_immunostain and is_dull else ()


def haematoxylin_and_eosin(amounts: Floats) -> Array | None:
    """Return two rows that turn `stain_amounts` into this slide's own haematoxylin and eosin.

    Their vectors are the extreme directions in the plane of the densities (Macenko and others,
    2009). None is returned if the denser pixels have one colour; the paler ones vary by noise.
    """
    stained = _stained_densities(amounts)
    plane = np.linalg.eigh(stained @ stained.T).eigenvectors[:, [2, 1]]
    plane *= np.sign(plane[:, 0].sum())
    along, across = plane.T @ stained
    hues, ends = np.arctan2(across, along), [_OUTLIERS, 1 - _OUTLIERS]
    if np.ptp(np.quantile(hues[along >= np.median(along)], ends)) < _LEAST_ANGLE:
        return None
    angles = np.quantile(hues, ends)
    vectors = (plane @ [np.cos(angles), np.sin(angles)]).T
    in_order = vectors[np.argsort(-vectors[:, 0])]  # haematoxylin takes more red
    return (_VECTORS @ np.linalg.pinv(in_order)).T


def _stained_densities(amounts: Floats) -> Array:
    """Return the densities of the stained pixels, above those of the clearest ones.

    Black, as of a scale bar, has no colour, and would pass for the densest stain.
    """
    density = _VECTORS.T @ amounts
    is_black = density.min(axis=0) > _BLACK
    density = density if is_black.all() else density[:, ~is_black]
    density -= np.quantile(density, _OUTLIERS, axis=1, keepdims=True)
    return density[:, density.max(axis=0) > _LEAST_DENSITY]
