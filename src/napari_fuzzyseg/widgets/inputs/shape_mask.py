"""A Shapes layer as a mask, or as outlined objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import dask.array as da
import numpy as np
from napari.layers import Shapes
from skimage.draw import polygon

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform

_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_AREAS = ("polygon", "rectangle", "ellipse")
_MOST_AT_ONCE = 1 << 28  # pixels
_BOX_HINT = "A shape marks only its own slice. Rectangles on two slices mark the box between them."


@dataclass(frozen=True)
class Prism:
    """A polygon in the `plane` of two axes, which fills a span of each of the other axes."""

    plane: tuple[int, ...]
    corners: list[list[float]]
    spans: dict[int, tuple[int, int]]


@dataclass(frozen=True, eq=False)
class ShapeMask:
    """The filled shapes of a layer, in the pixels of an image's labels."""

    name: str
    prisms: Sequence[Prism]
    onto: Image

    @classmethod
    def of(cls, layer: Shapes, onto: Image) -> Self:
        prisms, rectangles = _prisms(layer, _AREAS, onto), _prisms(layer, ["rectangle"], onto)
        if not prisms:
            raise InputError(f"“{layer.name}” is empty. Draw a polygon, a rectangle or an ellipse.")
        return cls(layer.name, [*prisms, *_boxes(rectangles, onto.label_frame_axis)], onto)

    def aligned(self, *, copy: bool = False) -> Image:
        """Return the mask on the image's grid."""
        depths = [
            stop - start
            for prism in self.prisms
            for axis, (start, stop) in prism.spans.items()
            if axis != self.onto.label_frame_axis
        ]
        mask = self.onto.with_data(filled(self.prisms, self.onto.label_shape))
        return mask.replace(notes=[_BOX_HINT] * (depths == [1]))


class ShapeObjects(ShapeMask):
    """The shapes of a layer as objects, each with a number of its own. A path counts as closed."""

    @classmethod
    def of(cls, layer: Shapes, onto: Image) -> Self:
        if layer.ndim < len(onto.header.scale):
            raise InputError(
                f"“{layer.name}” does not say which slice or frame it outlines. "
                "Draw the examples in a new Shapes layer."
            )
        return cls(layer.name, _prisms(layer, [*_AREAS, "path"], onto), onto)

    def aligned(self, *, copy: bool = False) -> Image:
        """Return the objects on the image's grid."""
        return self.onto.with_data(numbered(self.prisms, self.onto.label_shape))


def numbered(prisms: Sequence[Prism], shape: tuple[int, ...]) -> Any:
    """Return labels that count the prisms from 1."""
    return filled(prisms, shape, label_dtype(len(prisms)))


def filled(prisms: Sequence[Prism], shape: tuple[int, ...], dtype: Any = bool) -> Any:
    """Return where the pixels' centres lie in any of the prisms; as a dask array if it is large."""
    if np.prod(shape, dtype=float) <= _MOST_AT_ONCE:
        return _filled_box(prisms, [(0, length) for length in shape], dtype)

    def block(block_info: Any) -> Array:
        return _filled_box(prisms, block_info[None]["array-location"], dtype)

    chunks = da.core.normalize_chunks("auto", shape, limit=1 << 20, dtype=dtype)
    return da.map_blocks(block, chunks=chunks, meta=np.empty((), dtype), dtype=dtype)


def _prisms(layer: Shapes, kinds: Sequence[str], onto: Image) -> list[Prism]:
    """Return a layer's shapes of these kinds."""
    drawn, transform = LayerTransform.of(layer), onto.header
    # napari shows a layer with fewer axes on every slice of the others.
    n_missing = len(transform.scale) - layer.ndim
    everywhere = [at for at, axis in enumerate(transform.label_axes) if axis < n_missing]
    outlines = [
        _ellipse(vertices) if kind == "ellipse" else vertices
        for vertices, kind in zip(layer.data, layer.shape_type, strict=True)
        if kind in kinds
    ]
    return [_prism(transform.to_pixels(drawn.to_world(o)), everywhere, onto) for o in outlines]


def _filled_box(prisms: Sequence[Prism], box: Sequence[tuple[int, int]], dtype: Any) -> Array:
    starts, stops = np.transpose(box)
    mask = np.zeros(stops - starts, dtype)
    for number, prism in enumerate(prisms, 1):
        plane = list(prism.plane)
        key: list[Any] = [None] * mask.ndim
        for axis, span in prism.spans.items():
            key[axis] = slice(*np.subtract(span, starts[axis]).clip(0))
        rows, columns = np.transpose(prism.corners - starts[plane])
        key[plane[0]], key[plane[1]] = polygon(rows, columns, (stops - starts)[plane])
        mask[tuple(key)] = number
    return mask


def _ellipse(corners: Array) -> Array:
    """Return points on the ellipse that touches the sides of a rectangle."""
    half_sides = (corners[[1, 3]] - corners[0]) / 2
    circle = np.column_stack([np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)])
    return corners.mean(axis=0) + circle @ half_sides


def _prism(pixels: Array, everywhere: Sequence[int], onto: Image) -> Prism:
    """Return a shape in the plane that it spans most. Along other axes it fills its bounds."""
    spreads = np.ptp(pixels, axis=0)
    if onto.label_frame_axis is not None:
        spreads[onto.label_frame_axis] = -1
    plane = sorted(np.argsort(spreads, stable=True)[-2:].tolist())
    first, last = np.rint([pixels.min(axis=0), pixels.max(axis=0)]).astype(int).tolist()
    spans = {
        axis: (0, length) if axis in everywhere else (first[axis], last[axis] + 1)
        for axis, length in enumerate(onto.label_shape)
        if axis not in plane
    }
    return Prism(tuple(plane), pixels[:, plane].round(3).tolist(), spans)


def _boxes(rectangles: Sequence[Prism], frame_axis: int | None) -> Iterator[Prism]:
    """Fill the slices between two rectangles that lie one behind the other, with none between."""
    pairs = [pair for pair in combinations(rectangles, 2) if _are_in_line(*pair, frame_axis)]
    for one, other in pairs:
        [depth] = set(one.spans) - {frame_axis}
        near, far = sorted([one.spans[depth], other.spans[depth]])
        in_line = [each for pair in pairs if one in pair for each in pair]
        if not any(near < each.spans[depth] < far for each in in_line):
            both = np.array([*one.corners, *other.corners])
            (top, left), (bottom, right) = both.min(axis=0).tolist(), both.max(axis=0).tolist()
            corners = [[top, left], [top, right], [bottom, right], [bottom, left]]
            yield Prism(one.plane, corners, one.spans | {depth: (near[1], far[0])})


def _are_in_line(one: Prism, other: Prism, frame_axis: int | None) -> bool:
    if one.plane != other.plane:
        return False
    apart = {axis for axis, span in one.spans.items() if span != other.spans[axis]}
    low = np.maximum(np.min(one.corners, axis=0), np.min(other.corners, axis=0))
    high = np.minimum(np.max(one.corners, axis=0), np.max(other.corners, axis=0))
    return bool(apart) and frame_axis not in apart and bool((low < high).all())
