"""Chooses the pixels on which classes are fitted: not padding, overlays or far outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.background import Polarity
from napari_fuzzyseg.image.emptiness import is_empty
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.outliers import Outliers, Tail
from napari_fuzzyseg.image.padding import PADDING_REACH, Padding, find_padding, without_padding
from napari_fuzzyseg.image.sample import spread_values

_SAMPLE_SIZE = 1 << 13
_SIDES: tuple[Polarity, ...] = (1, -1)
_SMALLEST_CLASS = 5e-4  # of the pixels


@dataclass(frozen=True, eq=False)
class Screening:
    """The frames to fit on, a sample of their values, and what was left out of them."""

    frames: Sequence[Frame]
    sample: Array
    padding: Padding | None = None
    bright_objects: Array | None = None
    """The values of far brighter objects, if there are enough of them to be a class."""
    empty_field: Sequence[Frame] = ()
    """What was left out around rare signal."""

    @classmethod
    def of(cls, frames: Sequence[Frame], n_classes: int | None, *, favour_rare: bool) -> Self:
        """Screen frames for a number of classes, or for an automatic one.

        With `favour_rare`, a few spots on an empty field are fitted with their surroundings only,
        so that cutting the noise in two cannot gain more than finding them.
        """
        found = cls(frames, _sample(frames))._unpadded()
        for side in _SIDES:
            tail = found._tail(side)
            if overlay := tail.overlay():
                found = found._keeping(overlay.rest)
                tail = found._tail(side)
            # Nothing is darker than black, so the darkest objects are the ink, and no outliers.
            if side > 0 and (objects := tail.far_objects()):
                found = found._without(objects, n_classes)
                tail = found._tail(side)
            if favour_rare and (signal := tail.rare_signal()):
                return replace(found._keeping(signal[0]), empty_field=signal[1])
        return found

    def _unpadded(self) -> Self:
        padding = find_padding(list(filter(_may_be_padded, self.frames)))
        if padding is None:
            return self
        inside = [_inside(frame, padding) for frame in self.frames]
        if is_empty([frame for frame in inside if frame.n_valid] or self.frames):
            return self  # a plain block on a flat background
        return replace(self._keeping(inside), padding=padding)

    def _without(self, objects: Outliers, n_classes: int | None) -> Self:
        if n_classes is not None and n_classes > 2:  # they may be one of these: only draw them in
            return self._keeping([_limited(frame, objects.limit) for frame in self.frames])
        pairs = zip(self.frames, objects.masks, strict=True)
        values = np.concatenate([frame.pixels[mask] for frame, mask in pairs])
        is_class = len(values) >= _SMALLEST_CLASS * sum(frame.n_valid for frame in self.frames)
        found = self._keeping(objects.rest)
        return replace(found, bright_objects=values) if is_class else found

    def _keeping(self, frames: Sequence[Frame]) -> Self:
        """Go on with these frames, in which whatever is painted stays valid."""
        kept = [frame for frame in map(_with_scribbles, frames) if frame.n_valid]
        return replace(self, frames=kept, sample=_sample(kept)) if kept else self

    def _tail(self, side: Polarity) -> Tail:
        return Tail(self.frames, self.sample, side)


def padded_pixels(frame: Frame, padding: Padding, low: float, high: float) -> Mask:
    """Return the padding, and those pixels of its seam that it has drawn out of a range."""
    inside = without_padding(replace(frame, valid=None), padding)
    assert inside is not None
    spoiled = _is_beyond(frame, low, high)
    return ~inside & (spoiled | (frame.pixels == np.array(padding)).all(axis=-1))


def _may_be_padded(frame: Frame) -> bool:
    """Tell whether a frame has a constant corner.

    A window does not count: there, the outline of one large object can look as straight as padding.
    """
    plane = frame.pixels[tuple(length // 2 for length in frame.shape[:-2])]
    corners = (plane[::down, ::along][:3, :3] for down in (1, -1) for along in (1, -1))
    return frame.shape == frame.full_shape and any((c == c[0, 0]).all() for c in corners)


def _inside(frame: Frame, padding: Padding) -> Frame:
    """Leave out the padding, and the tips of its wedges, which are too thin to be found as such."""
    inside = replace(frame, valid=without_padding(frame, padding))
    core = np.zeros(frame.shape, bool)
    core[..., PADDING_REACH:-PADDING_REACH, PADDING_REACH:-PADDING_REACH] = True
    if not (ends := inside.within(core).extremes):
        return inside
    return inside.within(core | ~_is_beyond(frame, *ends))


def _is_beyond(frame: Frame, low: float, high: float) -> Mask:
    return np.asarray(((frame.pixels < low) | (frame.pixels > high)).any(axis=-1))


def _sample(frames: Sequence[Frame]) -> Array:
    return spread_values(frames, _SAMPLE_SIZE, seed=0)


def _with_scribbles(frame: Frame) -> Frame:
    if frame.scribbles is None or frame.valid is None:
        return frame
    return replace(frame, valid=frame.valid | (frame.scribbles > 0))


def _limited(frame: Frame, limit: float) -> Frame:
    return replace(frame, pixels=np.minimum(frame.pixels, frame.pixels.dtype.type(limit)))
