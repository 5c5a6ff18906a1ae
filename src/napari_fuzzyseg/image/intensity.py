"""The range of an image's real signal, which makes every parameter independent of its scale."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.kernels.threads import map_chunks

_TAIL = 0.005  # the share at each end that may be faulty pixels
_SMALLEST_SPOT = 3
_QUANTILE_SAMPLE = 1 << 14
_CHUNK = 1 << 19


def signal_range(frames: Sequence[Frame]) -> tuple[float, float]:
    """Return the lowest and highest valid value, not counting hot or dead pixels.

    Those lie further from the bulk of the values than the bulk is wide, alone or in pairs. A spot
    of three pixels or more is signal, however rare.
    """
    low, high = _extremes([(frame, frame.valid) for frame in frames])
    values = spread_values(frames, _QUANTILE_SAMPLE, seed=0)
    ordered = np.sort(values.astype(float), axis=None)
    skipped = int(_TAIL * len(values)) * values.shape[1]
    bottom, top = ordered[skipped], ordered[-1 - skipped]
    if top == bottom:  # a flat background, so the bulk is whatever stands on it
        bottom, top = _extremes([(frame, _trusted(frame, bottom, top)) for frame in frames])
    floor, ceiling = bottom - (top - bottom), top + (top - bottom)
    if top == bottom or (floor <= low and high <= ceiling):
        return low, high
    return _extremes([(frame, _trusted(frame, floor, ceiling)) for frame in frames])


def _extremes(frames: Sequence[tuple[Frame, Mask | None]]) -> tuple[float, float]:
    ends = np.concatenate([_ends(frame.rows, keep) for frame, keep in frames])
    return float(ends.min()), float(ends.max())


def _ends(rows: Array, keep: Mask | None) -> Array:
    def chunk_ends(start: int, stop: int) -> list[float]:
        chunk = rows[start:stop]
        if keep is not None:
            chunk = np.compress(keep.reshape(-1)[start:stop], chunk, axis=0)
        return [float(chunk.min()), float(chunk.max())] if chunk.size else []

    return np.concatenate(map_chunks(chunk_ends, len(rows), _CHUNK))


def _trusted(frame: Frame, floor: float, ceiling: float) -> Mask:
    """Return the valid pixels, less the lone ones beyond the floor or the ceiling.

    Only neighbours in the same slice count, because a camera's hot pixel is hot in every slice.
    """
    valid = np.ones(frame.shape, bool) if frame.valid is None else frame.valid
    beyond = np.zeros(frame.shape, bool)
    for channel in np.moveaxis(frame.pixels, -1, 0):
        beyond |= ((channel < floor) | (channel > ceiling)) & valid
    padded = np.pad(beyond.view(np.uint8), [(0, 0)] * (beyond.ndim - 2) + [(1, 1)] * 2)
    rows = padded[..., :-2] + padded[..., 1:-1] + padded[..., 2:]
    together = rows[..., :-2, :] + rows[..., 1:-1, :] + rows[..., 2:, :]
    return valid & ~(beyond & (together < _SMALLEST_SPOT))
