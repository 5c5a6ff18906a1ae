"""The few pixels at either end of the values: overlays, far outliers and rare signal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.background import Polarity
from napari_fuzzyseg.image.emptiness import has_valley, is_empty
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.intensity import in_spots
from napari_fuzzyseg.kernels import filters

_FEW = 0.05  # of the pixels
_RIM = 2  # pixels over which an outline is blurred

_OVERLAY_GAP = 0.5  # of the bulk's width
_SOLID = 0.5  # of an overlay's pixels have its very value; smoothing alters the rest
_LOCAL = 0.3  # of the cells of an 8×8 grid
_DRAWN = 0.9  # a picture in which this share of neighbours is equal has no noise

_FAR = 4.0  # class contrasts from the lower class to the outliers' median
_FENCE = 1.75  # and to where they begin
_SEPARATED = 5.0  # standard deviations of the lower class between the two
_MINORITY = 0.3  # of the smaller class
_NESTED = 0.01  # of the pixels: more than this within the upper class are a class, as nuclei are
_COHERENT = 0.6  # of the upper class's pixels have it next to them; speckle has fewer
_FEWEST = 8  # sampled pixels that make a class
_FENCES = 2 ** np.arange(-12, 0, 0.25)  # of the way from the bulk's bottom to the extreme
_CUTS = np.linspace(0, 1, 33)[1:-1]

_RARE, _RARE_IF_STRONG = 0.02, 0.005  # of the pixels
_STRONG = 2.5  # the deviation of all pixels over the noise's, at which no cut through noise pays
_CLEAR = 5.0  # standard deviations of the noise
_ROUGH = 0.25  # of that deviation: the least mean step in an empty field; a quick test of it
_STEP_SAMPLE = 1 << 13
_SURROUNDINGS = 8  # pixels


@dataclass(frozen=True, eq=False)
class Outliers:
    """Each frame's outlying pixels, and the frames without them and their rims."""

    masks: Sequence[Mask]
    rest: Sequence[Frame]
    limit: float
    """A value no further out than most of theirs, but still well beyond the rest."""


@dataclass(frozen=True, eq=False)
class Tail:
    """One end of the frames' values. A pixel's level is its furthest channel times `side`."""

    frames: Sequence[Frame]
    sample: Array
    side: Polarity

    @cached_property
    def levels(self) -> Array:
        """The sample's levels, ascending."""
        return np.sort(self._levels_of(self.sample))

    @cached_property
    def extreme(self) -> float:
        return max(self.side * end for frame in self.frames for end in frame.extremes)

    def overlay(self) -> Outliers | None:
        """Find scale bars, lettering and saturated specks.

        They have one value, well beyond the rest, and a hard edge, and lie in a few places of a
        picture that has noise.
        """
        own = self.levels[self.levels < self.extreme]
        if len(own) < (1 - _FEW) * len(self.levels):
            return None
        bottom, usual, top = _quantiles(own, 0.01, 0.9, 0.98)
        if self.extreme - top <= _OVERLAY_GAP * (top - bottom):
            return None
        level = self.extreme - (self.extreme - top) / 4
        near = self.levels[self.levels >= level]
        if len(near) >= _FEWEST and np.mean(near == self.extreme) < _SOLID / 2:
            return None  # the sample shows as much, and saves a pass over the pixels
        n_solid = _count(self._from(self.extreme))
        masks = n_solid >= 3 and self._spots(level)
        if not masks or n_solid < _SOLID * _count(masks):
            return None
        if self._level_around(masks, _RIM) > usual or all(map(_is_drawn, self.frames)):
            return None
        if np.mean([_spread(mask) for mask in masks]) > _LOCAL:  # such as black ink on a page
            return None
        return self._outliers(masks, self.side * self.extreme)

    def far_objects(self) -> Outliers | None:
        """Find a minority several times as far out as the two clear classes that the rest form."""
        levels = self.levels
        bottom, top = _quantiles(levels, 0.01, 1 - _FEW)
        if self.extreme - bottom <= (top - bottom) * _FAR / 2:
            return None
        fences = bottom + (self.extreme - bottom) * _FENCES
        fences = fences[fences > top]
        lower, upper, spread, smaller = _two_classes(levels - bottom, fences - bottom)
        lower, contrast = lower + bottom, upper - lower
        n_beyond = len(levels) - np.searchsorted(levels, fences)
        middle = np.append(levels, self.extreme)[len(levels) - (n_beyond + 1) // 2]
        fitting = (smaller >= _FEWEST) & (n_beyond <= _MINORITY * smaller)
        fitting &= (fences > lower + _FENCE * contrast) & (middle > lower + _FAR * contrast)
        if not fitting.any():
            return None
        separated = fitting & (contrast > _SEPARATED * spread)
        first = (separated if separated.any() else fitting).argmax()
        if not (separated[first] or has_valley(levels[levels < fences[first]])):
            return None
        if not (masks := self._spots(fences[first])):
            return None
        halfway = (lower + contrast / 2)[first]
        is_many = n_beyond[first] > _NESTED * len(levels)
        if is_many and self._level_around(masks, _SURROUNDINGS) > halfway:
            return None
        found = self._outliers(masks, self.side * (lower + _FAR * contrast)[first])
        if found is None:
            return None
        above = Tail(found.rest, self.sample, self.side)._from(halfway)
        n_pairs = _count([mask[..., 1:] & mask[..., :-1] for mask in above])
        return found if n_pairs > _COHERENT * _count(above) else None

    def rare_signal(self) -> tuple[list[Frame], list[Frame]] | None:
        """Find a few spots clear of an empty field. Returns their surroundings, and the field."""
        bottom, middle, top = _quantiles(self.levels, 0.1, 0.5, 0.9)
        noise = (top - bottom) / 2.56  # as in a Gaussian
        clear = middle + _CLEAR * noise
        share = 1 - np.searchsorted(self.levels, clear, "right") / len(self.levels)
        if share > (_RARE_IF_STRONG if self.levels.std() > _STRONG * noise else _RARE):
            return None
        if self.extreme <= clear or _steps(self.frames[0], 4).mean() < _ROUGH * noise:
            return None
        if not (masks := self._spots(np.nextafter(clear, np.inf))):
            return None
        near = [_grown(f, mask, _SURROUNDINGS) for f, mask in zip(self.frames, masks, strict=True)]
        field = _kept(self.frames, [~mask for mask in near])
        if not field or not is_empty(field) or is_empty(self.frames):
            return None
        return _kept(self.frames, near), field

    def _outliers(self, masks: list[Mask], limit: float) -> Outliers | None:
        """If nothing else is to be seen, they are no outliers but the signal."""
        others = [~_grown(f, mask, _RIM) for f, mask in zip(self.frames, masks, strict=True)]
        rest = _kept(self.frames, others)
        return Outliers(masks, rest, limit) if rest and not is_empty(rest) else None

    def _level_around(self, masks: Sequence[Mask], distance: int) -> float:
        """Return the median level at a distance from the masks."""
        rings = [
            frame.within(_grown(frame, mask, distance) & ~_grown(frame, mask, distance - 1))
            for frame, mask in zip(self.frames, masks, strict=True)
        ]
        levels = self._levels_of(np.concatenate([ring.valid_rows() for ring in rings]))
        return float(np.median(levels)) if levels.size else np.inf

    def _spots(self, level: float) -> list[Mask] | None:
        """Return the spots that reach a level, unless most pixels that do are lone impulses."""
        beyond = self._from(level)
        spots = list(map(in_spots, beyond))
        return spots if 2 * _count(spots) > _count(beyond) else None

    def _from(self, level: float) -> list[Mask]:
        reaches = np.greater_equal if self.side > 0 else np.less_equal
        masks = [reaches(self._furthest(f.pixels), self._stored(level, f)) for f in self.frames]
        pairs = zip(self.frames, masks, strict=True)
        return [mask if frame.valid is None else mask & frame.valid for frame, mask in pairs]

    def _stored(self, level: float, frame: Frame) -> float:
        """Return a level as a value: a whole one for integers, which are then not converted."""
        return self.side * (
            math.ceil(level) if frame.pixels.dtype.kind in "iu" else np.float64(level)
        )

    def _levels_of(self, values: Array) -> Array:
        return self.side * self._furthest(values).astype(float)

    def _furthest(self, values: Array) -> Array:
        return reduce(np.maximum if self.side > 0 else np.minimum, np.moveaxis(values, -1, 0))


def _count(masks: Sequence[Mask]) -> int:
    return int(sum(map(np.count_nonzero, masks)))


def _quantiles(ordered: Array, *shares: float) -> list[float]:
    return [float(ordered[int(share * (len(ordered) - 1))]) for share in shares]


def _two_classes(ordered: Array, fences: Array) -> tuple[Array, ...]:
    """Split the values below each fence by Otsu's criterion.

    Returns the lower and upper means, the lower class's deviation and the smaller class's count.
    """
    sums, squares = (np.append(0, np.cumsum(power)) for power in (ordered, ordered**2))
    ends = np.searchsorted(ordered, fences)[:, None]
    cuts = np.searchsorted(ordered, fences[:, None] * _CUTS).clip(1)
    lower, upper = sums[cuts] / cuts, (sums[ends] - sums[cuts]) / (ends - cuts).clip(1)
    best = np.arange(len(fences)), (cuts * (ends - cuts) * (upper - lower) ** 2).argmax(axis=1)
    cut = cuts[best]
    spread = np.sqrt((squares[cut] / cut - lower[best] ** 2).clip(0))
    return lower[best], upper[best], spread, np.minimum(cut, ends[:, 0] - cut)


def _spread(mask: Mask) -> float:
    """Return the share of the cells of an 8×8 grid over the last two axes that a mask touches."""
    *_, rows, columns = np.nonzero(mask)
    return len(np.unique(8 * rows // mask.shape[-2] * 8 + 8 * columns // mask.shape[-1])) / 64


def _is_drawn(frame: Frame) -> bool:
    return bool(np.mean(_steps(frame, 1) == 0) > _DRAWN)


def _steps(frame: Frame, lag: int) -> Array:
    """Return the absolute differences between valid pixels `lag` apart, on some of the lines."""
    lines = frame.rows.reshape(-1, frame.shape[-1], frame.n_channels)
    every = frame.size // _STEP_SAMPLE + 1
    values = lines[::every].astype(float)
    if frame.valid is not None:
        values[~frame.valid.reshape(len(lines), -1)[::every]] = np.nan
    steps = np.abs(values[:, lag:] - values[:, :-lag]).ravel()
    steps = steps[~np.isnan(steps)]
    return steps if steps.size else np.zeros(1)


def _grown(frame: Frame, mask: Mask, radius: int) -> Mask:
    return filters.dilate(mask.astype(np.float32), window_radii(frame.spacing, radius)) > 0


def _kept(frames: Sequence[Frame], masks: Sequence[Mask]) -> list[Frame]:
    return [frame for frame in map(Frame.within, frames, masks) if frame.n_valid]
