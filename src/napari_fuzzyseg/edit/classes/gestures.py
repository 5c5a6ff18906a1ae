"""The methods of `Editor` that correct classes."""

from collections.abc import Callable, Sequence
from typing import Any

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.canvas import Canvas, Point
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.classes import islands, outlines, slices
from napari_fuzzyseg.edit.classes.basins import assign_basins


class ClassGestures:
    """Each returns the number of pixels that it changed."""

    def assign(self, point: Point, number: int, *, basins: Any = None) -> int:
        """Give a class to the basin at a point: one of `basins`, or else one found in the image."""
        return self._count(assign_basins(*self._under([point]), number, basins))

    def assign_along(self, path: Sequence[Point], number: int, *, basins: Any = None) -> int:
        """Give a class to the basins that a polyline crosses."""
        return self._count(assign_basins(*self._under(path, may_leave=True), number, basins))

    def remove_island(self, point: Point) -> int:
        """Give the island of a class at a point to what surrounds it."""
        return self._click(islands.remove_island, point)

    def keep_island(self, point: Point) -> int:
        """Remove all the islands of a class but the one at a point."""
        return self._click(islands.keep_island, point)

    def fill_holes(
        self, point: Point, *, whole_class: bool = False, depth_axis: int | None = None
    ) -> int:
        """Fill the holes of the island at a point, or of its whole class.

        With a `depth_axis`, 0 to 2 for Z, Y, X, those of the point's slice count too.
        """
        return self._click(outlines.fill_holes, point, whole_class, depth_axis)

    def smooth(self, point: Point, *, whole_class: bool = False) -> int:
        """Smooth the outline of the island at a point, or of its whole class."""
        return self._click(outlines.smooth, point, whole_class)

    def fill_between(self, point: Point) -> int:
        """Fill the class at a point between the slices that it is painted on, along any axis."""
        return self._click(slices.fill_between, point)

    def apply(self, change: Change) -> Change:
        raise NotImplementedError

    def _under(self, points: Sequence[Point], *, may_leave: bool = False) -> tuple[Canvas, Array]:
        raise NotImplementedError

    def _click(self, gesture: Callable[..., Change], point: Point, *options: Any) -> int:
        canvas, (click,) = self._under([point])
        return self._count(gesture(canvas, click, *options))

    def _count(self, change: Change) -> int:
        return len(self.apply(change).positions)
