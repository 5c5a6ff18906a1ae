"""The component trees of an image's positive and negative parts, in 2D and 3D.

Pixels join by union-find, from the greatest magnitude down (Berger and others, 2007). A component
becomes a node each time that it has grown by a set factor, so there are no grey levels to choose.
Every total is a sum over pixels, those along the outline too: a pair of neighbours is added when
the first of them joins, and taken away again when the second does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.objects import find_root

N_MOMENTS = 10
"""The first totals are the sums of 1, z, y, x, zz, zy, zx, yy, yx and xx."""
EXCESS, OUTLINE, EDGE, CUT = range(N_MOMENTS, N_MOMENTS + 4)
"""Then come the sum of the magnitudes above the node's level, the number of faces on its outline,
the sum of `edge` over them, and the number of faces that the border or the mask cuts."""

_GROWTH = 1.2
_UNSEEN, _OUTSIDE = -1, -2


@dataclass(frozen=True, eq=False)
class ComponentTree:
    """Nodes come before their parents, and a root's parent is -1. `level` has the part's sign."""

    parent: Array
    level: Floats
    totals: Array

    @classmethod
    def joined(cls, trees: Sequence[Self]) -> Self:
        """Return several trees as one forest."""
        firsts = np.cumsum([0, *(len(tree.parent) for tree in trees[:-1])])
        parents = [t.parent + (t.parent >= 0) * n for t, n in zip(trees, firsts, strict=True)]
        levels, totals = zip(*((tree.level, tree.totals) for tree in trees), strict=True)
        return cls(np.concatenate(parents), np.concatenate(levels), np.concatenate(totals))


def component_tree(image: Floats, edge: Floats, valid: Mask | None, least: int) -> ComponentTree:
    """Return the nodes of at least `least` pixels. Pixels that are 0 belong to none."""
    inner = (slice(1, -1),) * image.ndim
    shape = [length + 2 for length in image.shape]
    values, edges = np.zeros((2, *shape), np.float32)
    owners = np.full(shape, _OUTSIDE, np.int32)
    np.copyto(values[inner], image, where=True if valid is None else valid)
    np.copyto(owners[inner], _UNSEEN, where=True if valid is None else valid)
    edges[inner] = edge
    # A positive float sorts like its bits, so one sort of integers orders pixels and settles ties.
    keys = np.abs(values).reshape(-1).view(np.uint32).astype(np.int64) << 32
    keys |= np.arange(values.size)
    keys.sort()
    order = keys[keys.searchsorted(1 << 32) :][::-1].astype(np.uint32)  # the lower halves
    flat = values.reshape(-1), edges.reshape(-1), owners.reshape(-1)
    n_rows, width = shape[-2:]
    # A loop over a tuple is unrolled.
    offsets = tuple(sign * step // owners.itemsize for sign in (1, -1) for step in owners.strides)
    return ComponentTree(*_grow(order, *flat, offsets, n_rows, width, least))


@kernel
def best_nodes(parent: Array, score: Array) -> Mask:
    """Choose the nodes that do not overlap and score most in all, by dynamic programming."""
    below, chosen = np.zeros(len(parent)), np.zeros(len(parent), np.bool_)
    for node in range(len(parent)):
        chosen[node] = score[node] > below[node]
        if parent[node] >= 0:
            below[parent[node]] += max(score[node], below[node])
    covered = chosen.copy()
    for node in range(len(parent) - 1, -1, -1):
        if parent[node] >= 0 and covered[parent[node]]:
            chosen[node], covered[node] = False, True
    return chosen


@kernel
def _grow(
    order: Array,
    values: Floats,
    edges: Floats,
    owners: Array,
    offsets: tuple[int, ...],
    n_rows: int,
    width: int,
    least: int,
) -> tuple[Array, Floats, Array]:
    n = len(order)
    roots, sums, due = np.empty(n, np.int32), np.empty((n, CUT + 1)), np.empty(n)
    parent, level, totals = np.empty(n, np.int32), np.empty(n, np.float32), np.empty_like(sums)
    n_components = n_nodes = 0
    met = np.empty(len(offsets), np.int32)  # the components that a pixel joins
    # A component's nodes that still wait for a parent form a chain through `parent`.
    newest, oldest = np.empty(n, np.int32), np.empty(n, np.int32)
    for pixel in order:
        outline, edge, cut, positive = 0, 0.0, 0, values[pixel] > 0
        # This loop has no branch: in noise, the processor would guess half of them wrong.
        n_met = 0
        for offset in offsets:
            near = np.uint32(pixel + offset)  # unsigned indices need no test for wrapping
            met[n_met] = other = owners[near]
            joins = (other >= 0) & ((values[near] > 0) == positive)
            sign = (other != _OUTSIDE) - 2 * joins
            n_met, outline, cut = n_met + joins, outline + sign, cut + (other == _OUTSIDE)
            edge += sign * np.float64(edges[pixel] + edges[near])
        own = find_root(roots, met[0]) if n_met else -1
        for index in range(1, n_met):
            other = find_root(roots, met[index])
            if other != own:
                if sums[other, 0] > sums[own, 0]:
                    own, other = other, own
                roots[other], due[own] = own, max(due[own], due[other])
                for column in range(CUT + 1):
                    sums[own, column] += sums[other, column]
                if newest[own] < 0:
                    newest[own], oldest[own] = newest[other], oldest[other]
                elif newest[other] >= 0:
                    parent[oldest[own]], oldest[own] = newest[other], oldest[other]
        if own < 0:
            own, n_components = n_components, n_components + 1
            roots[own], due[own], newest[own] = own, least, -1
            for column in range(CUT + 1):
                sums[own, column] = 0
        owners[pixel] = own
        line = pixel // np.uint32(width)
        plane = np.uint32(line) // np.uint32(n_rows)
        z, y, x = float(plane), float(line - plane * n_rows), float(pixel - line * width)
        height = np.float64(abs(values[pixel]))
        row = (
            1.0,
            z,
            y,
            x,
            z * z,
            z * y,
            z * x,
            y * y,
            y * x,
            x * x,
            height,
            float(outline),
            edge / 2,
            float(cut),
        )
        for column in range(CUT + 1):
            sums[own, column] += row[column]
        if sums[own, 0] >= due[own]:
            _adopt(parent, newest[own], n_nodes)
            parent[n_nodes], level[n_nodes] = -1, values[pixel]
            for column in range(CUT + 1):
                totals[n_nodes, column] = sums[own, column]
            totals[n_nodes, EXCESS] -= height * sums[own, 0]
            newest[own], oldest[own], due[own] = n_nodes, n_nodes, _GROWTH * sums[own, 0]
            n_nodes += 1
    for component in range(n_components):
        if roots[component] == component:
            _adopt(parent, newest[component], -1)
    return parent[:n_nodes].copy(), level[:n_nodes].copy(), totals[:n_nodes].copy()


@kernel
def _adopt(parent: Array, first: int, node: int) -> None:
    """Give a chain of waiting nodes their parent."""
    while first >= 0:
        following, parent[first] = parent[first], node
        first = following
