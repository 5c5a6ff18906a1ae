"""What cells grow over: where they may lie, and the walls between them."""

from dataclasses import dataclass

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.objects.grid import Grid
from napari_fuzzyseg.methods.watershed.objects.picture import Picture


@dataclass(frozen=True, eq=False)
class Terrain:
    """Images at the points of a grid. Lengths are in the frame's finest pixels."""

    grid: Grid
    seeds: Seeds
    walls: Picture
    """How clearly a boundary runs there. From 1 up, it is beyond doubt."""
    wall_width: float
    cover: Floats | None
    """Above 0 in cells and below in the background, or None if nothing tells them apart."""
    is_walled: bool
    """Whether all walls are boundaries of cells, and none is a mere change of brightness."""
