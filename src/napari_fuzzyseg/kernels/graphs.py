"""Loops over a graph whose links are the pairs `first[i]`, `second[i]` of int32 node numbers."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.kernels.elementary import f32
from napari_fuzzyseg.kernels.jit import kernel

_ALIKE = f32(1e-7)  # a squared difference that is as good as none


@kernel
def cheapest_merges(
    first: Array, second: Array, means: Floats, sizes: Floats
) -> tuple[Array, Floats]:
    """Return the neighbour that each node would best merge with, and the cost (Ward, 1963).

    `means` is (node, plane). Ties are broken by a hash, so a flat area falls into small pieces.
    """
    partners = np.arange(len(sizes), dtype=np.int32)
    costs = np.full(len(sizes), np.inf, np.float32)
    for link in range(len(first)):
        a, b = first[link], second[link]
        scrambled = (link * 2654435761) & 0xFFFFFF
        squared = _ALIKE * f32(1 + ((scrambled * scrambled >> 16) & 0xFFF) / 0x1000)
        for plane in range(means.shape[1]):
            difference = means[a, plane] - means[b, plane]
            squared += difference * difference
        cost = squared * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        partners[a], costs[a] = b if cost < costs[a] else partners[a], min(cost, costs[a])
        partners[b], costs[b] = a if cost < costs[b] else partners[b], min(cost, costs[b])
    return partners, costs


@kernel
def contract(
    first: Array, second: Array, areas: Floats, groups: Array, n_groups: int
) -> tuple[Array, Array, Floats]:
    """Return the links between groups of nodes, each once, with their summed areas."""
    ends = np.zeros(n_groups + 1, np.int32)
    for link in range(len(first)):
        a, b = groups[first[link]], groups[second[link]]
        ends[min(a, b) + 1] += a != b
    ends = np.cumsum(ends)
    lows, highs = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
    totals = np.empty(ends[-1], np.float32)
    for link in range(len(first)):
        a, b = groups[first[link]], groups[second[link]]
        if a != b:
            at = ends[min(a, b)]
            lows[at], highs[at], totals[at] = min(a, b), max(a, b), areas[link]
            ends[min(a, b)] += 1
    latest, count = np.full(n_groups, -1, np.int32), 0
    for link in range(len(lows)):
        at = latest[highs[link]]
        if at >= 0 and lows[at] == lows[link]:
            totals[at] += totals[link]
        else:
            latest[highs[link]] = count
            lows[count], highs[count], totals[count] = lows[link], highs[link], totals[link]
            count += 1
    return lows[:count], highs[:count], totals[:count]


@kernel
def add_by_group(values: Floats, groups: Array, totals: Floats) -> None:
    """Add each column of `values` to that of its group in `totals`. A negative group is none."""
    for row in range(len(values)):
        source, target = values[row], totals[row]
        for i in range(len(groups)):
            if groups[i] >= 0:
                target[groups[i]] += source[i]


@kernel
def by_node(first: Array, second: Array, n_nodes: int) -> tuple[Array, Array, Array]:
    """List each link at both its ends. Return where each node's list starts, targets and links."""
    ends = np.zeros(n_nodes + 2, np.int32)
    for link in range(len(first)):
        ends[first[link] + 2] += 1
        ends[second[link] + 2] += 1
    ends = np.cumsum(ends)
    targets, links = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
    for link in range(len(first)):
        for node, other in ((first[link], second[link]), (second[link], first[link])):
            targets[ends[node + 1]], links[ends[node + 1]] = other, link
            ends[node + 1] += 1
    return ends[:-1], targets, links
