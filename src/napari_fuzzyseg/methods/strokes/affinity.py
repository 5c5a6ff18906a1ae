"""The graph of a frame: small regions, their features, and how well neighbours hang together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_positions
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.kernels.graphs import by_node
from napari_fuzzyseg.kernels.threads import both
from napari_fuzzyseg.methods.strokes.features import (
    SAMPLE_SIZE,
    fit_encoder,
    in_pixels,
    value_rows,
    without_borders,
)
from napari_fuzzyseg.methods.strokes.grid import BlockGrid
from napari_fuzzyseg.methods.strokes.regions import Regions

_SCALES = {2: (0.7, 1.6, 3.5, 7.0), 3: (0.45, 1.1, 2.5, 5.0)}  # a volume has more neighbours
_FEW_REGIONS = 1 << 13  # up to so many pixels are each a region
_REGION_SIZE = 8  # pixels, at least, in a large frame
_EDGE = 2  # times the mean difference between neighbours, which costs 1
_FLAT = 1e-6


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """All that growing needs and the strokes do not change.

    Region `n` links to `targets[starts[n]:starts[n + 1]]`. `edges`, `lengths` and `couplings`
    have a value for each of these links.
    """

    grid: BlockGrid
    labels: Array
    """The region of each of the grid's cells, or -1."""
    features: Floats
    """As (feature, region)."""
    sample: Floats
    """The features at cells from all over the frame."""
    values: Array
    """The features that are colours."""
    centres: Floats
    starts: Array
    targets: Array
    edges: Floats
    """The squared difference in colour, over that of a plain edge."""
    lengths: Floats
    couplings: Floats
    """The weight of a neighbour's vote: high across a broad, faint contact."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        grid = BlockGrid.over(frame)
        cells = grid.shrink(frame)
        encoder, spacing = fit_encoder([cells]), in_pixels(cells.spacing)
        texture = Texture(scales=_SCALES[len(spacing)], n_textured=1)
        space = texture.scale_space(list(encoder.encode_frame(cells)), spacing, cells.valid)
        colours = np.stack([levels[0] for levels in space.smoothed]).reshape(-1, *cells.shape)
        most = max(_FEW_REGIONS, cells.n_valid // _REGION_SIZE)
        regions, planes = both(
            lambda: Regions.merged(colours, spacing, cells.valid, most), space.features
        )
        features, values = regions.means(planes), value_rows(encoder, texture)
        centres = regions.means(np.indices(cells.shape, np.float32))
        centres *= np.array(spacing, np.float32)[:, None]

        steps, lengths = regions.distances(features[values]), regions.distances(centres).clip(1)
        usual = steps.sum(dtype=float) / max(len(steps), 1) + _FLAT
        edges = (steps / np.float32(_EDGE * usual)) ** 2
        couplings = regions.areas / lengths / (1 + edges) ** 2
        starts, targets, links = by_node(regions.first, regions.second, len(regions.sizes))
        spread = regions.labels.take(spread_positions([cells], SAMPLE_SIZE, seed=0)[0])
        return cls(
            grid,
            regions.labels,
            features,
            without_borders(features[:, spread], texture),
            values,
            centres,
            starts,
            targets,
            *(each.take(links) for each in (edges, lengths, couplings)),
        )

    @cached_property
    def rim(self) -> Array:
        """The region of each cell along the sides of the grid's planes."""
        sides = [self.labels.take((0, -1), axis).ravel() for axis in (-2, -1)]
        return np.concatenate([side[side >= 0] for side in sides])

    @property
    def n_regions(self) -> int:
        return self.features.shape[1]
