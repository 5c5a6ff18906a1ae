"""Small regions of like pixels and their adjacency graph, along which the strokes grow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.graphs import add_by_group, cheapest_merges, contract
from napari_fuzzyseg.kernels.threads import map_chunks

_MERGING_SHARE = 0.95  # of the regions in each round; the rest stand out from all their neighbours
_MOST_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Regions:
    """`labels` numbers the regions from 0, and is -1 where a pixel is not valid."""

    labels: Array
    sizes: Floats
    first: Array
    second: Array
    areas: Floats
    """Of the contact between the regions `first` and `second`."""

    @classmethod
    def merged(
        cls, planes: Floats, spacing: Sequence[float], valid: Mask | None, most: int
    ) -> Self:
        """Merge pixels until `most` regions are left, by rounds of Borůvka's algorithm."""
        regions = cls._of_pixels(planes.shape[1:], spacing, valid)
        means = regions.means(planes)
        for _ in range(_MOST_ROUNDS):
            if len(regions.sizes) <= most:
                break
            progress.report()
            groups = regions._groups(means)
            totals = _sums(means * regions.sizes, groups, groups.max() + 1)
            regions = regions._joined(groups)
            means = totals / regions.sizes
        return regions

    @classmethod
    def _of_pixels(
        cls, shape: tuple[int, ...], spacing: Sequence[float], valid: Mask | None
    ) -> Self:
        valid = np.ones(shape, bool) if valid is None else valid
        labels = np.where(valid, valid.cumsum(dtype=np.int32).reshape(shape) - 1, -1)
        links = []
        for axis, step in enumerate(spacing):
            before = (slice(None),) * axis
            a, b = labels[*before, :-1], labels[*before, 1:]
            both = (a >= 0) & (b >= 0)
            links.append((a[both], b[both], np.full(np.count_nonzero(both), 1 / step, np.float32)))
        first, second, areas = map(np.concatenate, zip(*links, strict=True))
        return cls(labels, np.ones(np.count_nonzero(valid), np.float32), first, second, areas)

    def means(self, planes: Floats) -> Floats:
        """Return each region's mean of each plane, as (plane, region)."""
        rows = planes.reshape(len(planes), -1)
        return _sums(rows, self.labels.reshape(-1), len(self.sizes)) / self.sizes

    def distances(self, values: Floats) -> Floats:
        """Return how far apart each link's regions are in values of shape (plane, region)."""
        squares = ((plane.take(self.first) - plane.take(self.second)) ** 2 for plane in values)
        return np.sqrt(sum(squares))

    def _groups(self, means: Floats) -> Array:
        """Number the trees that form when each region points to its best neighbour."""
        parents, costs = cheapest_merges(self.first, self.second, means.T.copy(), self.sizes)
        own = np.arange(len(parents), dtype=np.int32)
        limit = np.quantile(costs[:: len(costs) // 4096 + 1], _MERGING_SHARE, method="lower")
        is_root = (costs > limit) | ((parents.take(parents) == own) & (own <= parents))
        parents = np.where(is_root, own, parents)
        while not is_root.take(parents).all():
            parents = parents.take(parents)
        return (is_root.cumsum(dtype=np.int32) - 1).take(parents)

    def _joined(self, groups: Array) -> Self:
        count = int(groups.max()) + 1
        return type(self)(
            np.append(groups, np.int32(-1)).take(self.labels),
            _sums(self.sizes[None], groups, count)[0],
            *contract(self.first, self.second, self.areas, groups, count),
        )


def _sums(rows: Floats, groups: Array, count: int) -> Floats:
    totals = np.zeros((len(rows), count), np.float32)
    rows = np.ascontiguousarray(rows)
    map_chunks(lambda a, b: add_by_group(rows[a:b], groups, totals[a:b]), len(rows), 1)
    return totals
