"""Letters at the canvas's edges that say which way the patient lies, and the channel's name."""

from weakref import ref

import numpy as np
from napari.components.overlays import TextOverlay
from napari.layers import Layer
from napari.viewer import Viewer

from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY, FileGrid

Order = tuple[int, ...]

_ENDS = ("IS", "AP", "RL")  # of the patient's z, y and x
_EDGES = ("top_center", "bottom_center", "middle_left", "middle_right")
_CHANNEL_CORNER = "top_right"
_AXIAL, _SAGITTAL, _CORONAL = (0, 1, 2), (2, 0, 1), (1, 0, 2)
# napari's roll lays the body on its side in these two steps. They give the next usual view instead.
_AFTER_ROLL: dict[tuple[Order, Order], Order] = {
    (_SAGITTAL, (1, 2, 0)): _CORONAL,
    (_CORONAL, (2, 1, 0)): _AXIAL,
}


class Orientation:
    """Follows the topmost scan in view, and turns sagittal and coronal views head up."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = ref(viewer)
        self._order: Order = _AXIAL
        self._is_turned = False
        self._texts = {place: TextOverlay(position=place) for place in (*_EDGES, _CHANNEL_CORNER)}
        for place, text in self._texts.items():
            viewer.canvas.overlays[_key(place)] = text
        layers, dims = viewer.layers.events, viewer.dims.events
        dims.order.connect(self._on_order_changed, position="last")
        for event in (layers.removed, layers.reordered, dims.ndisplay, dims.point):
            event.connect(self.update, position="last")
        viewer.scene.camera.events.orientation.connect(self.update)
        self.update()

    @staticmethod
    def is_installed(viewer: Viewer) -> bool:
        return _key(_CHANNEL_CORNER) in viewer.canvas.overlays

    def update(self) -> None:
        if (viewer := self._viewer()) is None:
            return
        for layer in viewer.layers:
            layer.events.visible.connect(self.update)
        texts = dict(zip(_EDGES, edge_letters(viewer), strict=True))
        texts[_CHANNEL_CORNER] = _channel_name(viewer)
        for place, text in texts.items():
            self._texts[place].update({"text": text, "visible": bool(text)})

    def _on_order_changed(self) -> None:
        if (viewer := self._viewer()) is None:
            return
        dims, camera, scan = viewer.dims, viewer.scene.camera, _scan(viewer)
        is_volume = scan is not None and len(scan.order) == 3
        first = dims.ndim - 3
        before, self._order = self._order, tuple(axis - first for axis in dims.order[-3:])
        if is_volume and (usual := _AFTER_ROLL.get((before, self._order))):
            self._order = usual
            dims.order = (*dims.order[:-3], *(axis + first for axis in usual))
        is_turned = is_volume and self._order[-2] == 0
        if is_turned != self._is_turned:
            self._is_turned = is_turned
            camera.orientation2d = ("up" if is_turned else "down", camera.orientation2d[1])
        self.update()


def edge_letters(viewer: Viewer) -> list[str]:
    """Return the patient's directions at the top, bottom, left and right, or four blanks."""
    dims, scan = viewer.dims, _scan(viewer)
    if scan is None or dims.ndisplay != 2:
        return [""] * 4
    axes = [axis - dims.ndim + 3 for axis in dims.displayed]
    if min(axes) < 3 - len(scan.order):
        return [""] * 4
    letters: list[str] = []
    for axis, runs in zip(axes, viewer.scene.camera.orientation2d, strict=True):
        direction = scan.to_file[:3, axis] * (1 if str(runs) in ("down", "right") else -1)
        nearest = np.abs(direction).argmax()
        letters += _ENDS[nearest][:: 1 if direction[nearest] > 0 else -1]
    return letters


def _key(place: str) -> str:
    return f"fuzzyseg_{place}"


def _with_files(viewer: Viewer) -> list[tuple[Layer, FileGrid]]:
    """Return the layers that this plugin placed, from the top down and the hidden ones last."""
    layers = sorted(viewer.layers, key=lambda layer: layer.visible)[::-1]
    grids = [(layer, layer.metadata.get(FILE_KEY)) for layer in layers]
    return [(layer, grid) for layer, grid in grids if grid is not None and grid.is_applied]


def _scan(viewer: Viewer) -> FileGrid | None:
    for layer, grid in _with_files(viewer):
        if grid.image.coordinates == "patient" and layer.ndim >= len(grid.order):
            return grid
    return None


def _channel_name(viewer: Viewer) -> str:
    for layer, grid in _with_files(viewer):
        names = grid.image.channel_names
        if layer.visible and layer.axis_labels[0] == "c" and len(names) == layer.data.shape[0]:
            index = round(layer.world_to_data(viewer.dims.point)[0])
            return names[index] if 0 <= index < len(names) else ""
    return ""
