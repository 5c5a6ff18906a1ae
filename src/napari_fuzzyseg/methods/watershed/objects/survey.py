"""Looks for objects in the channels that come into question, and keeps the best."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.stains import names_dna_stain
from napari_fuzzyseg.kernels.threads import both, parallel_map
from napari_fuzzyseg.methods.watershed.objects.blobs import find_blobs
from napari_fuzzyseg.methods.watershed.objects.channel import (
    BRIGHTNESS,
    Channel,
    candidate_channels,
)
from napari_fuzzyseg.methods.watershed.objects.noise import Noise, without_impulses
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.populations import (
    Population,
    populations,
    weighted_median,
)
from napari_fuzzyseg.methods.watershed.objects.pyramid import GLANCE, THOROUGH, Effort, sample_tiles

_MOST_FRAMES = 8  # that a fit looks at
_GLIMPSE = 1 << 14  # pixels, by which a frame is told to be nearly blank
_OBVIOUS = 10.0  # how many times the votes of any other channel an obvious choice has
_FINALISTS = 2  # channels that are surveyed thoroughly, after a glance at each
_COLOURFUL = 1.3  # in favour of the brightness, which shows objects of any colour
_ROUNDING = 1e-6
_RAISED = 0.3  # of the typical contrast
_ALL, _SOME = 0.93, 0.87  # shares of the objects
_LIKE_SIZE = 1.5  # a ratio of radii


@dataclass(frozen=True, eq=False)
class Survey:
    """One channel of some frames, its noise, and its blobs."""

    channel: Channel
    frames: Sequence[Frame]
    pictures: Sequence[Picture]
    binary: bool
    noise: Noise
    blobs: Array

    @classmethod
    def of(cls, frames: Sequence[Frame], channel: Channel, ease: float, effort: Effort) -> Self:
        encoder = channel.encoder
        pictures = [Picture.of(frame, encoder) for frame in frames]
        binary = _is_binary(channel.values) and all(_is_binary(p.grey) for p in pictures)
        is_quantised = frames[0].pixels.dtype.kind in "iu" and encoder.color_space != "stains"
        tiles, noise = both(
            lambda: sample_tiles(pictures, effort),
            lambda: Noise(0) if binary else Noise.of(pictures, is_quantised / encoder.span),
        )
        if noise.impulses:
            tiles = sample_tiles(list(map(without_impulses, pictures)), effort)
        blobs = find_blobs(tiles, pictures[0], noise, ease)
        return cls(channel, frames, pictures, binary, noise, blobs)

    @cached_property
    def leading(self) -> Population | None:
        """The population of blobs with the most votes."""
        return next(iter(populations(self.blobs)), None)

    @property
    def votes(self) -> float:
        """Those of the leading population. They do not depend on the channel's gain."""
        votes = self.leading.votes if self.leading else 0.0
        return votes * (_COLOURFUL if self.channel.name == BRIGHTNESS else 1)

    def shows(self, other: "Survey") -> float:
        """Return the share of another channel's leading blobs at which this one is bright too."""
        assert self.leading
        assert other.leading
        ground, contrast = (
            weighted_median(self.blobs[name], self.leading.shares)
            for name in ("ground", "contrast")
        )
        heights = np.empty(len(other.blobs))
        for source, frame in enumerate(self.frames):
            own, spacing = other.blobs["source"] == source, Picture.blank(frame).spacing
            places = other.blobs["centre"][own, -len(spacing) :] / spacing
            pixels = np.ravel_multi_index(tuple(places.round().astype(int).T), frame.shape, "clip")
            heights[own] = self.channel.encoder.encode(frame.values_at(pixels))[0] - ground
        return float(np.average(heights > _RAISED * contrast, weights=other.leading.shares))


def survey_channels(
    frames: Sequence[Frame], asked: int | str, ease: float = 1.0, *, seeks_nuclei: bool = False
) -> tuple[Survey, tuple[str, ...]]:
    """Return the survey of the channel with the most votes, and a note if another comes near.

    If it `seeks_nuclei`, a counterstain goes before that channel.
    """
    channels = candidate_channels(frames, asked)
    survey = partial(Survey.of, representatives(frames), ease=ease)
    if len(channels) == 1:
        return survey(channels[0], effort=THOROUGH), ()

    def glance_at(channel: Channel) -> Survey:
        return replace(survey(channel, effort=GLANCE), pictures=())  # or all would be held at once

    seen: dict[Channel, Survey] = {}
    votes = dict.fromkeys(channels, 0.0)
    if len(channels) > _FINALISTS:
        glances = parallel_map(glance_at, channels)
        seen = dict(zip(channels, glances, strict=True))
        votes = {channel: each.votes for channel, each in seen.items()}
    surveys = parallel_map(partial(survey, effort=THOROUGH), _finalists(votes))
    seen |= {each.channel: each for each in surveys}
    votes |= {each.channel: each.votes for each in surveys}
    best = max(surveys, key=lambda each: votes[each.channel])
    if seeks_nuclei and (counterstain := _counterstain(best, seen.values())):
        is_surveyed = counterstain in surveys
        best = counterstain if is_surveyed else survey(counterstain.channel, effort=THOROUGH)
    chosen = best.channel
    rivals = [
        repr(channel.name)
        for channel in votes
        if _OBVIOUS * votes[channel] > votes[chosen]
        and not channel.is_like(chosen)
        and BRIGHTNESS not in (channel.name, chosen.name)
    ]
    note = (
        f"The objects are those of channel {chosen.name!r}. There are others in channel "
        f"{', '.join(rivals)}. Set the parameter 'channel' to choose."
    )
    return best, (note,) if rivals else ()


def _counterstain(best: Survey, surveys: Collection[Survey]) -> Survey | None:
    """Return the channel named after a DNA stain, or else one that has `best`'s objects and more.

    A marker in a few of the nuclei gets more votes, because they stand out of an emptier picture.
    """
    bright = {
        each: each.leading.radius for each in surveys if each.leading and not each.leading.dark
    }
    if named := [each for each in bright if names_dna_stain(str(each.channel.name))]:
        return max(named, key=lambda each: each.votes)
    if best not in bright:
        return None
    shown = {
        each: best.shows(each)
        for each, radius in bright.items()
        if each is not best
        and 1 / _LIKE_SIZE < radius / bright[best] < _LIKE_SIZE
        and each.shows(best) > _ALL
    }
    return min((each for each in shown if shown[each] < _SOME), key=shown.__getitem__, default=None)


def _finalists(votes: dict[Channel, float]) -> list[Channel]:
    """Return the channels with the most votes in their own order, or all if none has any."""
    most = max(votes.values())
    best = sorted(votes, key=lambda channel: -votes[channel])[: _FINALISTS if most else None]
    return [channel for channel in votes if channel in best and _OBVIOUS * votes[channel] >= most]


def _is_binary(values: Array) -> bool:
    """Tell whether all values lie at the ends of the image's range."""
    return bool((np.abs(values * (1 - values)) < _ROUNDING).all())


def representatives(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Return a few frames from all through a series, passing over those that show little."""
    if len(frames) <= _MOST_FRAMES:
        return frames
    spreads = np.array([_spread(frame) for frame in frames])
    lively = np.flatnonzero(spreads >= spreads.max() / 4)
    picks = np.linspace(0, len(lively) - 1, min(_MOST_FRAMES, len(lively))).round().astype(int)
    return [frames[index] for index in lively[picks]]


def _spread(frame: Frame) -> float:
    return float(
        frame.valid_rows()[:: frame.n_valid // _GLIMPSE + 1].std(axis=0, dtype=float).max()
    )
