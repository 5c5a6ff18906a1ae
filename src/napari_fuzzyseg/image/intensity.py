"""The range of an image's real signal, which makes every parameter independent of its scale."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Mask
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_values

_TAIL = 0.005  # the share at each end that may be faulty pixels
_SMALLEST_SPOT = 3
_QUANTILE_SAMPLE = 1 << 14


def signal_range(frames: Sequence[Frame]) -> tuple[float, float]:
    """Return the lowest and highest valid value, not counting hot or dead pixels.

    Those lie further from the bulk of the values than the bulk is wide, alone or in pairs. A spot
    of three pixels or more is signal, however rare.
    """
    low, high = _extremes(frames)
    values = spread_values(frames, _QUANTILE_SAMPLE, seed=0)
    ordered = np.sort(values.astype(np.result_type(values, np.float32)), axis=None)
    skipped = int(_TAIL * len(values)) * values.shape[1]
    bottom, top = float(ordered[skipped]), float(ordered[-1 - skipped])
    if top == bottom:  # a flat background, so the bulk is whatever stands on it
        bottom, top = _extremes([_trusted(frame, bottom, top) for frame in frames])
    floor, ceiling = bottom - (top - bottom), top + (top - bottom)
    if top == bottom or (floor <= low and high <= ceiling):
        return low, high
    return _extremes([_trusted(frame, floor, ceiling) for frame in frames])


def in_spots(mask: Mask) -> Mask:
    """Return a mask without the pixels that are alone or in pairs.

    Only neighbours in the same slice count, because a camera's hot pixel is hot in every slice.
    """
    padded = np.pad(mask, [(0, 0)] * (mask.ndim - 2) + [(1, 1)] * 2)
    at, flat = np.flatnonzero(padded), padded.reshape(-1)
    steps = np.add.outer(padded.shape[-1] * np.arange(-1, 2), np.arange(-1, 2)).ravel()
    flat[at] = sum(flat[at + step].view(np.uint8) for step in steps) >= _SMALLEST_SPOT
    return flat.reshape(padded.shape)[..., 1:-1, 1:-1]


def _extremes(frames: Sequence[Frame]) -> tuple[float, float]:
    ends = [end for frame in frames for end in frame.extremes]
    return min(ends), max(ends)


def _trusted(frame: Frame, floor: float, ceiling: float) -> Frame:
    """Return the frame without the lone pixels beyond the floor or the ceiling."""
    beyond = np.zeros(frame.shape, bool)
    for channel in np.moveaxis(frame.pixels, -1, 0):
        beyond |= (channel < floor) | (channel > ceiling)
    if frame.valid is not None:
        beyond &= frame.valid
    lone = beyond & ~in_spots(beyond)
    return frame.within(~lone) if lone.any() else frame
