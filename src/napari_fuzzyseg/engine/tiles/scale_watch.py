"""The intensity-scale warning for a lazy result, whose pixels are not read until it is computed."""

import threading
import warnings

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine.notes import scale_notes
from napari_fuzzyseg.engine.tiles.tiling import Place
from napari_fuzzyseg.errors import SegmentationWarning
from napari_fuzzyseg.methods.base import Model


class ScaleWatch:
    """Warns once: at a tile that is far too bright, or at the last if all were far too dark."""

    def __init__(self, model: Model, n_tiles: int) -> None:
        self._model, self._n_tiles = model, n_tiles
        self._samples: dict[Place, Array] = {}
        self._unspoken = threading.Lock()  # taken for good by the thread that warns

    def see(self, place: Place, values: Array) -> None:
        """Take in a sample of a tile's values."""
        self._samples[place] = values
        notes = scale_notes(self._model, values, partial=True)
        if len(self._samples) == self._n_tiles:
            notes = notes or scale_notes(self._model, np.concatenate(list(self._samples.values())))
        if notes and self._unspoken.acquire(blocking=False):
            warnings.warn(notes[0], SegmentationWarning, stacklevel=1)

    def __reduce__(self) -> tuple[type, tuple[Model, int]]:
        return type(self), (self._model, self._n_tiles)
