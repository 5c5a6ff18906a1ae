"""Paths and votes on a graph whose node `n` links to `targets[starts[n]:starts[n + 1]]`."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats, Mask
from napari_fuzzyseg.kernels.elementary import f32
from napari_fuzzyseg.kernels.jit import kernel

_OWN_VOTE = f32(1e-3)  # decides a node that has no neighbours


@kernel
def cheapest_paths(
    starts: Array,
    targets: Array,
    base: Floats,
    extra: Floats,
    misfits: Floats,
    fixed: Mask,
    beginnings: Array,
    totals: Floats,
    owners: Array,
) -> None:
    """Grow classes by Dijkstra's algorithm, lowering each node's total cost and setting its owner.

    A link costs a class `base`, plus `extra` times the class's misfit at the target. Paths start
    from the `beginnings` at their totals. None enters a node that is `fixed`, and a node passes on
    only the class that reached it most cheaply.
    """
    done = fixed.copy()
    heap, size = np.empty(len(targets) + len(totals), np.int64), 0
    for node in beginnings:
        size = _push(heap, size, _entry(totals[node], node))
    while size:
        entry = heap[0]
        size = _pop(heap, size)
        node = entry & 0xFFFFFFFF
        if entry != _entry(totals[node], node):
            continue
        done[node], misfit = True, misfits[owners[node]]
        for link in range(starts[node], starts[node + 1]):
            target = targets[link]
            total = totals[node] + (base[link] + extra[link] * misfit[target])
            if total < totals[target] and not done[target]:
                totals[target], owners[target] = total, owners[node]
                size = _push(heap, size, _entry(total, target))


@kernel
def spanning_forest(
    starts: Array, targets: Array, costs: Floats, free: Mask, roots: Array, owners: Array
) -> None:
    """Give the `free` nodes to the roots' classes by Prim's algorithm, which is a watershed."""
    free, best = free.copy(), np.full(len(owners), np.inf, np.float32)
    heap, size = np.empty(len(targets) + len(owners), np.int64), 0
    for node in roots:
        best[node] = 0
        size = _push(heap, size, _entry(best[node], node))
    while size:
        entry = heap[0]
        size = _pop(heap, size)
        node = entry & 0xFFFFFFFF
        if entry != _entry(best[node], node):
            continue
        free[node] = False
        for link in range(starts[node], starts[node + 1]):
            target, cost = targets[link], costs[link]
            if free[target] and cost < best[target]:
                best[target], owners[target] = cost, owners[node]
                size = _push(heap, size, _entry(cost, target))


@kernel
def reachable(starts: Array, targets: Array, sources: Array, walls: Mask) -> Mask:
    """Return the nodes to which a path leads from the sources without entering a wall."""
    seen, waiting = np.zeros(len(walls), np.bool_), np.empty(len(walls), np.int32)
    count = len(sources)
    seen[sources], waiting[:count] = True, sources
    while count:
        count -= 1
        node = waiting[count]
        for link in range(starts[node], starts[node + 1]):
            target = targets[link]
            if not (seen[target] or walls[target]):
                seen[target], waiting[count] = True, target
                count += 1
    return seen


@kernel
def votes(starts: Array, targets: Array, weights: Floats, memberships: Floats) -> Floats:
    """Return the weighted sum of each node's neighbours' memberships in one class."""
    sums = np.empty_like(memberships)
    for node in range(len(sums)):
        total = _OWN_VOTE * memberships[node]
        for link in range(np.uint32(starts[node]), np.uint32(starts[node + 1])):
            total += weights[link] * memberships[np.uint32(targets[link])]
        sums[node] = total
    return sums


@kernel
def _entry(total: f32, node: int) -> int:
    """Pack both into one number. Floats that are not negative sort like their bits."""
    return int(np.int64(f32(total).view(np.int32)) << 32 | node)


@kernel
def _push(heap: Array, size: int, entry: int) -> int:
    at = size
    while at and heap[(at - 1) >> 1] > entry:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = entry
    return size + 1


@kernel
def _pop(heap: Array, size: int) -> int:
    size -= 1
    at, last = 0, heap[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1 + int(heap[2 * at + 2] < heap[2 * at + 1])
        if heap[child] >= last:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return size
