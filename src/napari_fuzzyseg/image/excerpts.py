"""A bounded stand-in for the frames, for fits that need whole neighbourhoods."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from napari_fuzzyseg.image.frame import Frame

_MOST_PIXELS = 1 << 22
_TILE_PIXELS = 1 << 19


def excerpts(frames: Sequence[Frame], *, with_scribbles: bool = False) -> Sequence[Frame]:
    """Return all the frames if they are small, or else tiles from the dullest to the liveliest."""
    if sum(frame.size for frame in frames) <= _MOST_PIXELS:
        return frames
    tiles = sorted((tile for f in frames for tile in _tiles(f) if tile.n_valid), key=_contrast)
    n_kept = max(2, _MOST_PIXELS * len(tiles) // sum(tile.size for tile in tiles))
    ranks = set(np.linspace(0, len(tiles) - 1, n_kept).astype(int).tolist())
    if with_scribbles:
        ranks |= {rank for rank, tile in enumerate(tiles) if tile.scribbles is not None}
    return [tiles[rank] for rank in sorted(ranks)]


def _tiles(frame: Frame) -> list[Frame]:
    """Cut a frame into equal tiles that are about as wide as deep."""
    counts = np.ones(len(frame.shape), int)
    while frame.size > _TILE_PIXELS * counts.prod():
        lengths = frame.shape / counts
        counts[np.argmax(lengths * frame.spacing * (lengths >= 2))] += 1
    cuts = [
        [slice(n * index // parts, n * (index + 1) // parts) for index in range(parts)]
        for n, parts in zip(frame.shape, counts.tolist(), strict=True)
    ]
    return [frame.crop(window) for window in product(*cuts)]


def _contrast(tile: Frame) -> float:
    glimpse = tile.crop((slice(None, None, 4),) * len(tile.shape)).valid_rows()
    return float(glimpse.max()) - float(glimpse.min()) if glimpse.size else 0.0
