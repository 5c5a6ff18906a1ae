"""Which pixels are painted, and which classes that makes."""

from collections.abc import Sequence

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.scribbles import scribbled_values

_MOST_PER_CLASS = 1 << 13  # pixels of one frame


def painted_classes(frames: Sequence[Frame]) -> tuple[int, ...]:
    """Return the classes, ascending. Beside a single one, the rest has the lowest free number."""
    numbers = tuple(scribbled_values(frames))
    return numbers if len(numbers) > 1 else (1, max(numbers[0], 2))


def thinned(positions: Array) -> Array:
    """Return few enough of a class's positions to learn from, evenly spread."""
    return positions[:: len(positions) // _MOST_PER_CLASS + 1]
