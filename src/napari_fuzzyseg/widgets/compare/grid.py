"""Shows tiles in a grid in place of the user's canvas, until the user leaves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_fuzzyseg.comparison.consensus import Region
from napari_fuzzyseg.widgets.compare.stage import Stage
from napari_fuzzyseg.widgets.compare.tile import Tile
from napari_fuzzyseg.widgets.compare.tile_contents import TileContent
from napari_fuzzyseg.widgets.inputs.selection import Selection

_GAP = 4  # screen pixels between tiles
_MARGIN = 0.02
_REGION_SHARE = 0.6  # of a tile, which leaves room to see what is around it
_SMALLEST_VIEW = 48  # image pixels
_BREATH_MS = 5  # between tiles, for the user's clicks
_WAITING = "…"
_SIGNS_OF_USE = ("visible", "mode", "data")


class TileGrid:
    """Changes one layer per turn of the event loop, so that the window stays alive.

    Tiles are reused from run to run, and outlast leaving, because napari is slow to add and remove
    layers. A user who adds, shows or works on a layer wants to see it, so that leaves too.
    """

    toggled = Signal()

    def __init__(self, viewer: Viewer, owner: QWidget) -> None:
        self._viewer, self._owner = viewer, owner
        self.tiles: list[Tile] = []
        self.stage: Stage | None = None
        self.is_shown = False
        self._source: Selection | None = None
        self._waiting: dict[int, TileContent] = {}
        self._watched: list[Any] = []
        self._drawing = QTimer(owner)
        self._drawing.setInterval(_BREATH_MS)
        self._drawing.timeout.connect(self._draw_next)

    @property
    def busy(self) -> bool:
        return self._drawing.isActive()

    def show(self, source: Selection, contents: Sequence[TileContent | None]) -> None:
        """Make the tiles look like this. Room is kept for those that are None."""
        stage = self.stage = self.stage or Stage(self._viewer, self._owner)
        if self._source is None or not _same_image(self._source, source):
            self.leave()
            self._remove_tiles(stage, keep=0)
            self._source = source
            self.tiles.append(Tile(source, 1, TileContent(_WAITING)))
            self._insert_next_layer(stage)  # a grid with nothing to show would fall apart
            stage.orientation.update()
            stage.model.canvas.grid.enabled = False
        if not self.is_shown:
            self._enter(stage)
        self._remove_tiles(stage, keep=len(contents))
        self._arrange(stage, source, len(contents))
        blanks = [TileContent(_WAITING * (index + 1)) for index in range(len(self.tiles))]
        self._waiting = dict(enumerate(blanks)) | {
            i: content for i, content in enumerate(contents) if content
        }
        self._free_captions()
        self._drawing.start()

    def leave(self) -> None:
        """Bring back the user's canvas."""
        self._drawing.stop()
        if self.stage is None or not self.is_shown:
            return
        for event in self._watched:
            event.disconnect(self.leave)
        self.stage.hide()
        self.is_shown, self._watched, self._waiting = False, [], {}
        self.toggled.emit()

    def forget(self) -> None:
        """Leave, and let go of the tiles."""
        self.leave()
        if self.stage is not None:
            self.stage.close()
        self.stage, self._source, self.tiles = None, None, []

    def look_at(self, region: Region) -> None:
        """Move all tiles to a region, and to its slice."""
        if self._source is None or self.stage is None:
            return
        model = self.stage.model
        transform, dims = self._source.transform, model.dims
        ends = np.array([(part.start, part.stop) for part in region.window]).T - 0.5
        pixels = np.zeros((3, len(transform.scale)))
        pixels[:, transform.label_axes] = [region.point, *ends]
        world = np.tile(np.array(dims.point, float), (3, 1))
        world[:, -pixels.shape[1] :] = transform.to_world(pixels)
        dims.point = tuple(world[0])
        _, low, high = world[:, list(dims.displayed)]
        whole = np.ptp(self._source.layer.extent.world, axis=0).max()
        extent = min(np.abs(high - low).max() / _REGION_SHARE, whole)
        extent = max(extent, _SMALLEST_VIEW * min(self._source.layout.spacing[-2:]))
        camera = model.scene.camera
        camera.center = tuple((low + high) / 2)
        camera.zoom = min(model.canvas.viewbox_size(model.layers)) / extent

    def fit_view(self) -> None:
        """Fit the whole image into each tile."""
        if self.stage is not None:
            self.stage.model.fit_to_view(margin=_MARGIN)

    def _enter(self, stage: Stage) -> None:
        stage.show()
        layers = self._viewer.layers
        self._watched = [layer.events[name] for layer in layers for name in _SIGNS_OF_USE]
        self._watched.append(layers.events.inserted)
        for event in self._watched:
            event.connect(self.leave)
        self.is_shown = True
        self.toggled.emit()

    def _arrange(self, stage: Stage, source: Selection, n_tiles: int) -> None:
        grid = stage.model.canvas.grid
        if grid.enabled and 0 <= math.prod(grid.shape) - n_tiles < 3:
            return  # keep the user's pan and zoom from run to run
        extent = np.ptp(source.layer.extent.world[:, -2:], axis=0) + source.layer.extent.step[-2:]
        grid.shape = grid_shape(n_tiles, self._viewer.canvas.size, extent)
        grid.stride, grid.spacing, grid.enabled = len(self.tiles[0].layers), _GAP, True
        self.fit_view()

    def _free_captions(self) -> None:
        """Take a caption off a tile if it moves to another, or napari would number it."""
        places = {content.caption: index for index, content in self._waiting.items()}
        for index, tile in enumerate(self.tiles):
            if places.get(tile.labels.name, index) != index:
                tile.labels.name = _WAITING * (index + 1)

    def _draw_next(self) -> None:
        if self.stage is None or self._source is None or self._insert_next_layer(self.stage):
            return
        if not self._waiting:
            self._drawing.stop()
        elif (index := min(self._waiting)) < len(self.tiles):
            self.tiles[index].show(self._waiting.pop(index))
        else:
            self.tiles.append(Tile(self._source, index + 1, self._waiting.pop(index)))

    def _insert_next_layer(self, stage: Stage) -> bool:
        """Put one more layer of the last tile on the stage, if any is still missing."""
        layers = stage.model.layers
        for layer in self.tiles[-1].layers:
            if layer not in layers:
                layers.append(layer)
                layers.selection.clear()  # or keys would paint on it, or delete it
                return True
        return False

    def _remove_tiles(self, stage: Stage, keep: int) -> None:
        spare = [layer for tile in self.tiles[keep:] for layer in tile.layers]
        del self.tiles[keep:]
        stage.remove([layer for layer in spare if layer in stage.model.layers])


def grid_shape(n_tiles: int, canvas: Sequence[float], image: Any) -> tuple[int, int]:
    """Return the rows and columns that show the image largest. Sizes are (height, width)."""
    shapes = [(math.ceil(n_tiles / columns), columns) for columns in range(1, n_tiles + 1)]
    return max(shapes, key=lambda shape: (min(np.divide(canvas, shape) / image), -math.prod(shape)))


def _same_image(one: Selection, other: Selection) -> bool:
    placements = one.transform.layer_kwargs(), other.transform.layer_kwargs()
    return (
        (one.layers, one.layout.label_shape) == (other.layers, other.layout.label_shape)
        and all(a is b for a, b in zip(one.arrays, other.arrays, strict=True))
        and all(np.array_equal(value, placements[1][key]) for key, value in placements[0].items())
    )
