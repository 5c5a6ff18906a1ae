"""The stains or channels of an image's objects, against the background around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.stains import names_dna_stain, optical_densities
from napari_fuzzyseg.measurement.channel_columns import (
    MEAN,
    RGB_SUFFIXES,
    numbered_suffixes,
    suffixes_in,
)
from napari_fuzzyseg.measurement.classes.scale import Signal
from napari_fuzzyseg.measurement.labelled_image import LabelledImage

DAB = "DAB"

_N_WINDOWS = 16
_REACH = (32, 256)  # pixels around an object: the least and the most
_PIXELS_PER_WINDOW = 4096
_MAD_TO_SIGMA = 1.4826

_SPREAD = 0.08  # of the logarithm
_COUNTERSTAIN_SPREAD = 0.25  # DNA doubles before a cell divides, which makes it no other kind
_NOISES_IN_FLOOR = 3
_TYPICAL_IN_FLOOR = 0.15  # or the logarithm would spread the faintest objects into a class
_LEAST_FLOOR = 0.01  # of the strongest signal
_BRIGHT_NOISES, _BRIGHT_SHARE = 3, 0.5  # of the brightest other channel
_MOST_DEBRIS, _MOST_DEBRIS_IN_ONE_CHANNEL = 0.25, 0.05  # there, negatives look the same
_SLIVER = 0.1  # of the median size

_COLOUR_PLANES = (("_red", "_green", "_blue"), RGB_SUFFIXES, numbered_suffixes(3))
_CLEAR = 0.9  # the quantile of the background that counts as white
_DARKEST_SLIDE = 0.35  # its median, as a share of the brightest object or of white
# Stains differ from the standard ones, so some haematoxylin and eosin pass for DAB.
_CROSSTALK = np.array([0.12, 1.3])
# Optical densities, in natural logarithms
_DAB_FLOOR, _DAB_LEVEL, _DAB_LIMITS = 0.3, 0.35, (0.25, 0.6)


@dataclass(frozen=True, eq=False)
class Background:
    """For each channel: the median, the robust deviation and a high quantile."""

    level: Array
    noise: Array
    clear: Array
    is_assumed: bool = False

    @classmethod
    def around(cls, table: pd.DataFrame, labelled: LabelledImage | None) -> Self:
        """Sample the unlabelled pixels near some of the objects. Without any, it is black."""
        samples = [np.empty((0, len(suffixes_in(table.columns))))]
        if labelled is not None and labelled.has_pixels:
            picked = table.iloc[:: len(table) // _N_WINDOWS + 1]
            samples += [_pixels_around(row, labelled) for _, row in picked.iterrows()]
        pixels = np.concatenate(samples)
        if not len(pixels):
            black = np.zeros(pixels.shape[1])
            return cls(black, black, black, is_assumed=True)
        level, clear = np.quantile(pixels, [0.5, _CLEAR], axis=0)
        return cls(level, _MAD_TO_SIGMA * np.median(abs(pixels - level), axis=0), clear)

    @classmethod
    def typical(cls, several: Sequence[Self]) -> Self:
        """Return the median of those of several images."""
        level, noise, clear = np.median([(b.level, b.noise, b.clear) for b in several], axis=0)
        return cls(level, noise, clear, all(each.is_assumed for each in several))

    def in_channels(self, at: list[int]) -> Self:
        return replace(self, level=self.level[at], noise=self.noise[at], clear=self.clear[at])


def signals_of(table: pd.DataFrame, background: Background) -> tuple[list[Signal], list[Signal]]:
    """Return the signals that may be markers, and any others."""
    suffixes = suffixes_in(table.columns)
    names = [MEAN + suffix for suffix in suffixes]
    means, sizes = table[names].to_numpy(float), table.get("count", pd.Series(1, table.index))
    is_small = (sizes < _SLIVER * sizes.median()).to_numpy()
    if tuple(suffixes) != RGB_SUFFIXES:
        channels = _channels(names, means, background, is_small)
        if rgb := _planes_of_slide(suffixes, means, background):
            return [_dab(means[:, rgb], background.in_channels(rgb))], channels
        return [each for each in channels if not names_dna_stain(each.name)] or channels, channels
    planes = np.nan_to_num(means.T)
    distinct = np.sort(np.unique(planes, axis=0, return_index=True)[1])
    lit = [at for at in distinct if planes[at].any()] or [0]  # the others are no channels
    every = [_dab(means, background), *_channels(names, means, background, is_small)]
    if not len(table) or (len(lit) > 1 and _is_brightfield(planes, background)):
        return every[:1], every[1:]
    behind = background.in_channels(lit)
    return _channels([names[at] for at in lit], means[:, lit], behind, is_small), every


def _pixels_around(row: "pd.Series[float]", labelled: LabelledImage) -> Array:
    """Return the background in the slice through an object, as (pixel, channel)."""
    spacing = np.array(labelled.image.spacing)
    centre = np.rint(row.filter(regex="^centroid_").to_numpy(float) / spacing).astype(int)
    reach = np.clip(1.5 * row["equivalent_diameter"] / spacing, *_REACH).astype(int)
    reach[:-2] = 0
    window = tuple(slice(max(at - r, 0), at + r + 1) for at, r in zip(centre, reach, strict=True))
    index = int(row.get("frame", 0))
    pixels = labelled.image.frame(index, window).within(labelled.read_labels(index, window) == 0)
    return pixels.valid_rows()[:: pixels.n_valid // _PIXELS_PER_WINDOW + 1].astype(float)


def _channels(
    names: list[str], means: Array, background: Background, is_small: Mask
) -> list[Signal]:
    """The counterstain is known by its name, or is where even the faint objects stand out most."""
    above = np.nan_to_num(means - background.level) if len(means) else np.zeros((1, len(names)))
    noises = np.maximum(_NOISES_IN_FLOOR * background.noise, _LEAST_FLOOR * abs(above).max(axis=0))
    noises[noises == 0] = 1
    faint, typical = np.quantile(above, [0.1, 0.5], axis=0)
    floors = np.maximum(noises, _TYPICAL_IN_FLOOR * abs(typical))
    standing = [
        (names_dna_stain(name), each) for name, each in zip(names, faint / noises, strict=True)
    ]
    sound, signals = ~_is_debris(abs(above), noises, is_small)[: len(means)], []
    for at, name in enumerate(names):
        spread, level = _SPREAD, np.inf
        if len(names) > 1:  # one channel alone says nothing: objects are found where it is bright
            brightest = np.delete(typical, at).max()
            if typical[at] >= max(_BRIGHT_NOISES * noises[at], _BRIGHT_SHARE * brightest):
                level = background.level[at] + floors[at]
            if standing[at] == max(standing):
                spread = _COUNTERSTAIN_SPREAD
        zero = background.level[at]
        signals.append(Signal(name, means[:, at], zero, floors[at], spread, sound, level))
    return signals


def _is_debris(signals: Array, noises: Array, is_small: Mask) -> Mask:
    """Find the few objects that are far fainter than the rest in every channel, and faint slivers.

    They would be the negative class, and make all others positive.
    """
    most = _MOST_DEBRIS if len(noises) > 1 else _MOST_DEBRIS_IN_ONE_CHANNEL
    usual = np.quantile(signals, most, axis=0, method="lower")
    is_lit = usual > noises
    is_faint = (signals < np.where(is_lit, usual / 2, noises)).all(axis=1) & is_lit.any()
    if len(noises) == 1:  # what does not show at all was found in another channel, and is negative
        is_faint &= signals[:, 0] > noises[0]
    return is_faint | (is_small & (signals < np.median(signals, axis=0).clip(noises)).all(axis=1))


def _planes_of_slide(suffixes: list[str], means: Array, background: Background) -> list[int]:
    """Return the red, green and blue of a slide that is stored as channels, as by Bio-Formats.

    Its objects are darker than the background in all three, as no fluorescent ones are.
    """
    own = [suffix.casefold() for suffix in suffixes]
    is_dark = (means < background.level - background.noise).all(axis=1)
    for names in _COLOUR_PLANES:
        if set(own) == set(names) and 2 * is_dark.sum() > len(means) and background.level.all():
            return [own.index(name) for name in names]
    return []


def _is_brightfield(planes: Array, background: Background) -> bool:
    """Without a background, go by the brightest object: stains leave light in every plane."""
    brightness, white = planes.mean(axis=0), background.clear.mean()
    if background.is_assumed:
        brightest = planes[:, brightness.argmax()]
        return bool(brightest.min() > _DARKEST_SLIDE * brightest.max())
    is_lit = background.level.mean() > _DARKEST_SLIDE * max(white, brightness.max())
    return bool(is_lit and np.median(brightness) < white)


def _dab(colours: Array, background: Background) -> Signal:
    """Return the DAB in each object's mean colour that its counterstains cannot explain."""
    white = background.clear if background.clear.all() else np.nanmax(colours, initial=1)
    stains = optical_densities(colours / white)
    # A black nucleus shows no eosin of its own, but the tissue around it does.
    least = [0, max(optical_densities(background.level / white)[1], 0)]
    amounts = stains[:, 2] - np.maximum(stains[:, :2], least) @ _CROSSTALK
    return Signal(
        DAB, amounts, 0, _DAB_FLOOR, _SPREAD, np.isfinite(amounts), _DAB_LEVEL, _DAB_LIMITS
    )
