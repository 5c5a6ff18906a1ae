"""Shows tiles in napari's grid in place of the user's layers, until the user leaves."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QWidget

from napari_fuzzyseg.comparison.consensus import Region
from napari_fuzzyseg.widgets.compare.saved_view import SavedView
from napari_fuzzyseg.widgets.compare.tile import Tile, is_tile
from napari_fuzzyseg.widgets.compare.tile_contents import TileContent
from napari_fuzzyseg.widgets.inputs.selection import Selection

_GAP = 4  # screen pixels between tiles
_MARGIN = 0.02
_REGION_SHARE = 0.6  # of a tile, which leaves room to see what is around it
_SMALLEST_VIEW = 48  # image pixels
_BREATH_MS = 5  # between tiles, for the user's clicks
_WAITING = "…"


class TileGrid:
    """Changes one layer per turn of the event loop, so that the window stays alive.

    Tiles are reused from run to run. napari counts cells from the top of the layer list, so any
    other change to that list would tear them apart, and ends the display instead.
    """

    toggled = Signal()

    def __init__(self, viewer: Viewer, owner: QWidget) -> None:
        self._viewer = viewer
        self.tiles: list[Tile] = []
        self._source: Selection | None = None
        self._saved: SavedView | None = None
        self._hidden: list[Layer] = []
        self._waiting: dict[int, TileContent] = {}
        self._is_own_change = False
        self._drawing = QTimer(owner)
        self._drawing.setInterval(_BREATH_MS)
        self._drawing.timeout.connect(self._draw_next)
        self._leaving = QTimer(owner)  # not while napari is still changing the list
        self._leaving.timeout.connect(self.leave)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered):
            event.connect(self._on_outside_change)

    @property
    def is_shown(self) -> bool:
        return self._saved is not None

    @property
    def busy(self) -> bool:
        return self._drawing.isActive() or self._leaving.isActive()

    def show(self, source: Selection, contents: Sequence[TileContent | None]) -> None:
        """Make the tiles look like this. Room is kept for those that are None."""
        if self._leaving.isActive() or (self._source and not _same_image(self._source, source)):
            self.leave()
        with self._own_change():
            if not self.is_shown:
                self._enter(source)
            self._remove_tiles(keep=len(contents))
            self._arrange(source, len(contents))
        blanks = [TileContent(_WAITING * (index + 1)) for index in range(len(self.tiles))]
        self._waiting = dict(enumerate(blanks)) | {
            i: content for i, content in enumerate(contents) if content
        }
        self._free_captions()
        self._drawing.start()

    def leave(self) -> None:
        """Remove the tiles, and restore the user's layers and view."""
        self._drawing.stop()
        self._leaving.stop()
        if (saved := self._saved) is None:
            return
        self._saved = self._source = None
        viewer = self._viewer
        added = [x for x in viewer.layers if x not in self._hidden and not is_tile(x)]
        with self._own_change():
            viewer.canvas.grid.enabled = False
            for layer in self._hidden:
                layer.events.visible.disconnect(self._on_outside_change)
            self._remove_tiles(keep=0)
            saved.restore(viewer)
        if added:
            viewer.layers.selection.active = added[-1]
        self._hidden, self._waiting = [], {}
        self.toggled.emit()

    def look_at(self, region: Region) -> None:
        """Move all tiles to a region, and to its slice."""
        if self._source is None:
            return
        transform, dims = self._source.transform, self._viewer.dims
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
        camera = self._viewer.scene.camera
        camera.center = tuple((low + high) / 2)
        camera.zoom = min(self._viewer.canvas.viewbox_size(self._viewer.layers)) / extent

    def fit_view(self) -> None:
        """Fit the whole image into each tile."""
        if self.tiles:
            self._viewer.fit_to_view(layers=self.tiles[0].images, margin=_MARGIN)

    def _enter(self, source: Selection) -> None:
        self._saved, self._source = SavedView.of(self._viewer), source
        self._hidden = list(self._viewer.layers)
        self.tiles.append(Tile(source, 1, TileContent(_WAITING)))
        self._insert_next_layer()  # a grid with nothing to show would fall apart
        for layer in self._hidden:
            layer.visible = False
            layer.events.visible.connect(self._on_outside_change)
        self.toggled.emit()

    def _arrange(self, source: Selection, n_tiles: int) -> None:
        grid = self._viewer.canvas.grid
        extent = np.ptp(source.layer.extent.world[:, -2:], axis=0) + source.layer.extent.step[-2:]
        shape = grid_shape(n_tiles, self._viewer.canvas.size, extent)
        stride = -len(self.tiles[0].layers)
        if grid.enabled and grid.stride == stride and 0 <= math.prod(grid.shape) - n_tiles < 3:
            return  # keep the user's pan and zoom from run to run
        grid.stride, grid.shape, grid.spacing = stride, shape, _GAP
        grid.enabled = True
        self.fit_view()

    def _free_captions(self) -> None:
        """Take a caption off a tile if it moves to another, or napari would number it."""
        places = {content.caption: index for index, content in self._waiting.items()}
        for index, tile in enumerate(self.tiles):
            if places.get(tile.labels.name, index) != index:
                tile.labels.name = _WAITING * (index + 1)

    def _draw_next(self) -> None:
        if self._leaving.isActive() or self._source is None:
            self._drawing.stop()
            return
        with self._own_change():
            if self._insert_next_layer():
                return
            if not self._waiting:
                self._drawing.stop()
            elif (index := min(self._waiting)) < len(self.tiles):
                self.tiles[index].show(self._waiting.pop(index))
            else:
                self.tiles.append(Tile(self._source, index + 1, self._waiting.pop(index)))

    def _insert_next_layer(self) -> bool:
        """Put one more layer of the last tile into the viewer, if any is still missing."""
        layers = self._viewer.layers
        for height, layer in enumerate(self.tiles[-1].layers):
            if layer not in layers:
                layers.insert(len(self._hidden) + height, layer)
                if self.tiles[0].labels in layers:
                    layers.selection.active = self.tiles[0].labels
                return True
        return False

    def _remove_tiles(self, keep: int) -> None:
        layers = self._viewer.layers
        spare = [layer for tile in self.tiles[keep:] for layer in tile.layers if layer in layers]
        del self.tiles[keep:]
        if spare:
            layers.selection.clear()
            with layers.batched_update():  # or napari collects garbage after every layer
                for layer in spare:
                    layers.remove(layer)

    def _on_outside_change(self, _: Any) -> None:
        if self.is_shown and not self._is_own_change:
            self._leaving.start()

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        self._is_own_change = True
        try:
            yield
        finally:
            self._is_own_change = False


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
