"""The channels, stains and brightness in which objects may be sought, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, as_matrix
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.color_spaces import LINEAR_RED
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.sample import Sample, spread_values
from napari_fuzzyseg.image.stains import STAINS, haematoxylin_and_eosin, stains_in
from napari_fuzzyseg.methods.parameters import AUTO

BRIGHTNESS = "brightness"

_COLOURS = ("red", "green", "blue")
_SAMPLE_SIZE = 1 << 13
_ALIKE = 0.7  # the correlation above which two channels show the same things


@dataclass(frozen=True, eq=False)
class Channel:
    """What the parameter `channel` calls it, an encoder of it alone, and a sample of its values."""

    name: int | str
    encoder: Encoder
    values: Array

    def is_like(self, other: "Channel") -> bool:
        """Tell whether two channels show the same things."""
        a, b = (channel.values - channel.values.mean(dtype=float) for channel in (self, other))
        return bool(abs((a * b).sum()) >= _ALIKE * np.sqrt((a * a).sum() * (b * b).sum()) > 0)


def channel_choices(image: Image) -> Sequence[int | str]:
    """Return what may be asked for in an image. No pixel is read."""
    if image.rgb:
        return (BRIGHTNESS, *STAINS, *_COLOURS)
    return image.channel_names or range(image.n_channels)


def candidate_channels(frames: Sequence[Frame], asked: int | str) -> list[Channel]:
    """Return the channel that was asked for, or those among which "auto" has to choose.

    In an H&E slide that is haematoxylin. In a DAB slide it is the red plane, which shows blue and
    brown nuclei alike, and in a photograph the brightness. Plain channels all compete, as do the
    planes of an RGB picture that show different things.
    """
    first, values = frames[0], spread_values(frames, _SAMPLE_SIZE, seed=0)
    plain = Encoder.fit(frames, Sample.of(values)).replace(color_space="channels")

    def channel(name: int | str, base: Encoder, row: Array) -> Channel:
        encoder = base.replace(projection=as_matrix(row[None])) if len(row) > 1 else base
        return Channel(name, encoder, encoder.encode(values)[0])

    names: Sequence[int | str] = _COLOURS if first.rgb else first.channel_names
    names = names or range(first.n_channels)
    planes = [channel(name, plain, np.eye(len(names))[index]) for index, name in enumerate(names)]
    if not first.rgb:
        return planes if asked == AUTO else [_named(asked, planes, [])]

    deconvolved = plain.replace(color_space="stains", low=min(plain.low, 0))
    amounts, rows = deconvolved.encode(values), np.eye(3)
    present = stains_in(amounts)
    own_rows = haematoxylin_and_eosin(amounts) if "eosin" in present else None
    if own_rows is not None:
        rows[:2] = own_rows
    if "DAB" in present:  # with its gamma, black nuclei would drown the pale ones
        planes[0] = channel(names[0], deconvolved.replace(color_space="xyz"), LINEAR_RED)
    # Negative, so that stained objects are dark, as they are to the eye.
    stains = [channel(name, deconvolved, -row) for name, row in zip(STAINS, rows, strict=True)]
    brightness = channel(BRIGHTNESS, plain, np.full(3, 1 / 3))
    if asked != AUTO:
        return [_named(asked, planes, [brightness, *stains])]
    if "eosin" in present:  # all of one colour, it has very few nuclei or else is no slide
        return [brightness, stains[0]] if own_rows is None else stains[:1]
    if present:
        return planes[:1]
    lit = [plane for plane in planes if np.ptp(plane.values) > 0]
    return [brightness] if all(a.is_like(b) for a in lit for b in lit) else [brightness, *planes]


def _named(asked: int | str, planes: Sequence[Channel], mixes: Sequence[Channel]) -> Channel:
    if isinstance(asked, int) and asked < len(planes):
        return planes[asked]
    for channel in (*planes, *mixes):
        if _plainly(channel.name) == _plainly(asked):
            return channel
    indices = "0" if len(planes) == 1 else f"0 to {len(planes) - 1}"
    names = [repr(c.name) for c in (*planes, *mixes) if isinstance(c.name, str)]
    hint = " Stains need an RGB image." * (_plainly(asked) in map(_plainly, STAINS))
    raise InputError(
        f"This image has no channel {asked!r}.{hint} Choose from {', '.join([indices, *names])}, "
        "or check channel_axis."
    )


def _plainly(name: int | str) -> str:
    return str(name).casefold().replace(" ", "").replace("haem", "hem")
