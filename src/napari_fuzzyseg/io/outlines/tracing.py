"""From pixels to polygons and back. Points are (x, y), and (0, 0) is the first pixel's corner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from skimage import measure

from napari_fuzzyseg.arrays import Array, Mask, Window

Polygon = list[Array]
"""The ring around a piece, and then those of its holes. A ring ends on its first point."""


def trace(plane: Array) -> dict[int, list[Polygon]]:
    """Return each label's polygons, by following the cracks between pixels.

    They are valid simple features: pixels that touch only diagonally are separate pieces, or
    else a hole touches the outer ring there. Outer rings have positive area, and holes negative.
    """
    pieces, n_pieces = measure.label(plane, connectivity=1, return_num=True)
    label_of = np.zeros(n_pieces + 1, plane.dtype)
    label_of[pieces] = plane
    owners, points, following = _linked_corners(np.pad(pieces, 1))
    polygons: dict[int, Polygon] = defaultdict(list)
    for ring in _cycles(following.tolist()):  # a piece's top corner is on its outer ring
        polygons[owners[ring[0]]].append(points[ring])
    traced = defaultdict(list)
    for piece, polygon in polygons.items():
        traced[int(label_of[piece])].append(polygon)
    return dict(sorted(traced.items()))


def _linked_corners(padded: Array) -> tuple[Array, Array, Array]:
    """Return the piece, the point and the successor of each corner, by piece and from the top."""
    around = padded[:-1, :-1], padded[:-1, 1:], padded[1:, 1:], padded[1:, :-1]  # clockwise
    nw, ne, se, sw = around
    y, x = np.nonzero(((nw != ne) | (sw != se)) & ((nw != sw) | (ne != se)))
    own = np.stack([each[y, x] for each in around])
    before, after, opposite = (np.roll(own, shift, axis=0) for shift in (1, -1, 2))
    # A ring turns around one of the four pixels: one of its own, or one that it leaves out.
    convex = (own > 0) & (own != before) & (own != after) & (own != opposite)
    concave = (before > 0) & (before == after) & (own != before)
    is_concave, quadrant, at = np.nonzero([convex, concave])
    owners = np.where(is_concave, before[quadrant, at], own[quadrant, at])
    runs_right, runs_down = np.isin(quadrant, (1, 2)), quadrant >= 2
    by_row = np.lexsort((runs_right, x[at], y[at], owners))
    by_column = np.lexsort((runs_down, y[at], x[at], owners))
    following = np.where(quadrant % 2 == is_concave, _partners(by_row), _partners(by_column))
    points = np.column_stack([x[at], y[at]])
    return owners[by_row], points[by_row], np.argsort(by_row)[following[by_row]]


def _partners(order: Array) -> Array:
    """Along a row or a column, a piece's corners pair up as the ends of its sides."""
    partners = np.empty_like(order)
    partners[order] = order.reshape(-1, 2)[:, ::-1].ravel()
    return partners


def _cycles(following: list[int]) -> Iterator[list[int]]:
    """Yield the cycles of a permutation, which is used up. Each ends where it starts."""
    for start in range(len(following)):
        cycle = [at := start]
        while (step := following[at]) >= 0:
            following[at] = -1
            cycle.append(at := step)
        if len(cycle) > 1:
            yield cycle


def fill(rings: Sequence[Array], shape: tuple[int, ...]) -> tuple[Window, Mask]:
    """Return a window of a plane, and its pixels whose centres the rings enclose (even-odd rule).

    A centre on a side belongs to what lies left of it or above it, so neighbours share no pixel.
    """
    starts = np.concatenate([ring[:-1] for ring in rings])
    ends = np.concatenate([ring[1:] for ring in rings])

    def index_past(position: Array, length: int | Sequence[int]) -> Array:
        return np.floor(position + 0.5).clip(0, length).astype(np.intp)

    (left, top), (right, bottom) = index_past(np.array([starts.min(0), starts.max(0)]), shape[::-1])
    first, last = np.sort(index_past(np.array([starts[:, 1], ends[:, 1]]), shape[0]), axis=0)
    sides = np.repeat(np.arange(len(starts)), last - first)
    rows = last[sides] - np.cumsum(last - first)[sides] + np.arange(len(sides))
    (x, y), (dx, dy) = starts[sides].T, (ends - starts)[sides].T
    columns = index_past(x + (rows + 0.5 - y) * dx / dy, shape[1]).clip(left, right)
    crossings = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossings, (rows - top, columns - left), True)
    inside = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return (slice(top, bottom), slice(left, right)), inside
