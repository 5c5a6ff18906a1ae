"""Looks for objects in the channels that come into question, and keeps the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.threads import both, parallel_map
from napari_fuzzyseg.methods.watershed.objects.blobs import find_blobs
from napari_fuzzyseg.methods.watershed.objects.channel import (
    BRIGHTNESS,
    Channel,
    candidate_channels,
)
from napari_fuzzyseg.methods.watershed.objects.noise import Noise, without_impulses
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.populations import populations
from napari_fuzzyseg.methods.watershed.objects.pyramid import GLANCE, THOROUGH, Effort, sample_tiles

_MOST_FRAMES = 8  # that a fit looks at
_GLIMPSE = 1 << 14  # pixels, by which a frame is told to be nearly blank
_OBVIOUS = 10.0  # how many times the votes of any other channel an obvious choice has
_FINALISTS = 2  # channels that are surveyed thoroughly, after a glance at each
_COLOURFUL = 1.3  # in favour of the brightness, which shows objects of any colour
_ROUNDING = 1e-6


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

    @property
    def votes(self) -> float:
        """Those of the greatest population of blobs. They do not depend on the channel's gain."""
        votes = max((population.votes for population in populations(self.blobs)), default=0.0)
        return votes * (_COLOURFUL if self.channel.name == BRIGHTNESS else 1)


def survey_channels(
    frames: Sequence[Frame], asked: int | str, ease: float = 1.0
) -> tuple[Survey, tuple[str, ...]]:
    """Return the survey of the channel with the most votes, and a note if another comes near."""
    channels = candidate_channels(frames, asked)
    survey = partial(Survey.of, _representatives(frames), ease=ease)
    if len(channels) == 1:
        return survey(channels[0], effort=THOROUGH), ()
    votes = dict.fromkeys(channels, 0.0)
    if len(channels) > _FINALISTS:
        glanced = parallel_map(lambda channel: survey(channel, effort=GLANCE).votes, channels)
        votes = dict(zip(channels, glanced, strict=True))
    surveys = parallel_map(partial(survey, effort=THOROUGH), _finalists(votes))
    votes |= {each.channel: each.votes for each in surveys}
    best = max(surveys, key=lambda each: votes[each.channel])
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


def _finalists(votes: dict[Channel, float]) -> list[Channel]:
    """Return the channels with the most votes in their own order, or all if none has any."""
    most = max(votes.values())
    best = sorted(votes, key=lambda channel: -votes[channel])[: _FINALISTS if most else None]
    return [channel for channel in votes if channel in best and _OBVIOUS * votes[channel] >= most]


def _is_binary(values: Array) -> bool:
    """Tell whether all values lie at the ends of the image's range."""
    return bool((np.abs(values * (1 - values)) < _ROUNDING).all())


def _representatives(frames: Sequence[Frame]) -> Sequence[Frame]:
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
