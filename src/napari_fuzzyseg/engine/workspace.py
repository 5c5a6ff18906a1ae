"""`Workspace`: the work on one image that a caller keeps from run to run."""

import zlib
from collections.abc import Hashable, Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.memo import Memo


class Workspace:
    """Keeps features between runs that differ only in their strokes or their method.

    It goes by a checksum of the pixels, the mask and the spacing, and forgets one image when it
    is given another. So a result is always that of a run without it, and nothing need clear it.
    """

    def __init__(self) -> None:
        self._held: tuple[Hashable, Memo] = None, Memo()

    def memo_for(self, frames: Sequence[Frame]) -> Memo:
        """Return the memo of these frames."""
        key, held = tuple(map(_fingerprint, frames)), self._held
        if held[0] != key:
            held = self._held = key, Memo()
        return held[1]


def _fingerprint(frame: Frame) -> Hashable:
    mask = None if frame.valid is None else _checksum(np.packbits(frame.valid))
    pixels = frame.pixels
    return pixels.shape, pixels.dtype, frame.rgb, frame.spacing, mask, _checksum(pixels)


def _checksum(array: Array) -> int:
    return zlib.crc32(np.ravel(array, "K").view(np.uint8).data)
